"use strict";

// Text goes into the page only through textContent, so it stays text.
function element(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].sort((first, second) => {
    const a = first.cells[header.cellIndex], b = second.cells[header.cellIndex];
    if (header.classList.contains("text")) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    // A missing figure is neither small nor large, so it goes last both ways.
    if (!a.dataset.key || !b.dataset.key) return !a.dataset.key - !b.dataset.key;
    return sign * (a.dataset.key - b.dataset.key);
  });
  body.append(...rows);
}

let attempts;

function openCell(button) {
  attempts ??= JSON.parse(document.getElementById("attempts").textContent);
  const dialog = document.querySelector("dialog"), list = dialog.querySelector("div");
  dialog.querySelector("h2").textContent = `${button.closest("[data-policy]").dataset.policy} on ${button.closest("[title]").title}`;
  list.replaceChildren();
  for (const attempt of attempts[button.dataset.cell]) {
    const details = element(list, "details");
    element(details, "summary", attempt.heading);
    if (attempt.note) element(details, "p", attempt.note);
    for (const [who, text] of attempt.turns ?? []) {
      element(details, "small", who);
      element(details, "pre", text);
    }
  }
  list.firstChild.open = true;
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-cell]")) openCell(target);
  else if (target.closest(".sortable th")) sortBy(target.closest("th"));
});

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("main details")) details.open = true;
});
