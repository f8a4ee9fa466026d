"use strict";

// Text goes into the page only through textContent, so it stays text.
function element(tag, text = "") {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

const names = new Intl.Collator("en", { numeric: true });

// A cell's name is its own text, without the remark in small print below it.
const nameIn = cell => cell.firstChild?.nodeValue ?? "";

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].sort((first, second) => {
    const a = first.cells[header.cellIndex], b = second.cells[header.cellIndex];
    if (header.classList.contains("text")) return sign * names.compare(nameIn(a), nameIn(b));
    // A missing figure is neither small nor large, so it goes last both ways.
    if (!a.dataset.key || !b.dataset.key) return !a.dataset.key - !b.dataset.key;
    return sign * (a.dataset.key - b.dataset.key);
  });
  body.append(...rows);
}

for (const header of document.querySelectorAll(".sortable th")) {
  header.replaceChildren(element("button", header.textContent));
  header.addEventListener("click", () => sortBy(header));
}

// The style sheet shows the first 20 of a clipped list.
for (const list of document.querySelectorAll(".long")) {
  if (list.children.length <= 25) continue;
  const more = element("button", `Show all ${list.children.length}`);
  more.className = "more";
  more.addEventListener("click", () => {
    more.textContent = list.classList.toggle("clipped") ? `Show all ${list.children.length}` : "Show fewer";
  });
  list.classList.add("clipped");
  (list.closest(".scroll, table") ?? list).after(more);
}

// The chooser decides nothing: it copies the pair's statement from the list of all.
for (const form of document.querySelectorAll(".chooser form")) {
  form.hidden = false;
  form.addEventListener("change", () => {
    const key = [...form.elements].map(menu => menu.value).sort((a, b) => a - b).join(" ");
    const pair = document.querySelector(`[data-pair="${key}"]`);
    form.nextElementSibling.replaceChildren(...(pair?.cloneNode(true).children ?? [element("p", "Choose two different policies.")]));
  });
}

let attempts;

function openCell(button) {
  attempts ??= JSON.parse(document.getElementById("attempts").textContent);
  const dialog = document.querySelector("dialog"), list = dialog.querySelector("div"), cell = button.parentElement;
  const { policy } = cell.closest("table").tHead.rows[0].cells[cell.cellIndex].dataset;
  dialog.querySelector("h2").textContent = `${policy} on ${cell.parentElement.cells[0].textContent}`;
  list.replaceChildren();
  for (const attempt of attempts[button.dataset.cell]) {
    const details = list.appendChild(element("details"));
    details.append(element("summary", attempt.heading));
    if (attempt.note) details.append(element("p", attempt.note));
    for (const part of attempt.parts ?? []) {
      details.append(element("h3", part.heading));
      for (const [label, text] of part.turns ?? []) {
        if (label) details.append(element("small", label));
        details.append(element("pre", text));
      }
    }
  }
  list.firstChild.open = true; // failures come first
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-cell]")) openCell(target);
});
