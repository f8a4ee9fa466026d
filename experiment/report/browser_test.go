package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay-eval/assay/experiment/report"
	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/strategy/replay"
)

const phone, desk = 390, 1280

// cutOff lists what reaches past the window's edge or scrolls sideways, and plots whose
// text is scaled too small to read.
const cutOff = `[
	...$$("html, .scroll, .heat, .cards > div, .chooser").filter(e => e.checkVisibility() &&
		(e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth)),
	...$$("svg").filter(e => e.checkVisibility() && e.getBoundingClientRect().width < 0.9 * e.viewBox.baseVal.width),
].map(e => e.tagName + " in " + e.closest("section")?.id)`

// strayLabels lists each text of a plot that covers another text or a point, or that is
// neither nearest to its own point nor joined to it by a short line.
const strayLabels = `$$("svg").filter(svg => svg.checkVisibility()).flatMap(svg => {
	const texts = [...svg.querySelectorAll("text")].map(text => [text, text.getBBox()]);
	const points = [...svg.querySelectorAll("circle")].map(c => ({x: c.cx.baseVal.value, y: c.cy.baseVal.value}));
	const away = (box, p) => Math.hypot(Math.max(box.x - p.x, 0, p.x - box.x - box.width), Math.max(box.y - p.y, 0, p.y - box.y - box.height));
	const overlap = (a, b) => a.x < b.x + b.width - 3 && b.x < a.x + a.width - 3 && a.y < b.y + b.height - 3 && b.y < a.y + a.height - 3;
	return texts.filter(([text, box]) => {
		if (texts.some(([other, its]) => other !== text && overlap(box, its))) return true;
		const own = points[text.dataset.mark];
		if (!own) return false;
		const joined = svg.querySelector('.leader[d^="M' + own.x.toFixed(2) * 1 + " " + own.y.toFixed(2) * 1 + 'L"]');
		const rivals = points.filter(p => Math.hypot(p.x - own.x, p.y - own.y) > 7);
		return points.some(p => away(box, p) < 3) || away(box, own) > 36 || !joined && rivals.some(p => away(box, p) < away(box, own));
	}).map(([text]) => text.textContent);
})`

// firstScreen lists the questions whose headline is in sight without scrolling.
const firstScreen = `$$(".cards .headline").filter(e => e.getBoundingClientRect().bottom + scrollY < 720).map(e => e.parentElement.id)`

// readable checks what every page must do, on a phone and on a desk.
func (b *browser) readable(page string) {
	b.t.Helper()
	b.open(page, phone)
	for _, width := range []int{phone, desk} {
		b.resize(width)
		b.want(firstScreen+".slice(0, 3)", "use,save,sure")
		b.want(cutOff, "")
		b.want(strayLabels, "")
	}
}

// smallRun has six tasks and three replicates. The dearest model is the weakest: it passes
// only the first try at t0, and never ran t5.
func smallRun(t *testing.T) []schema.Row {
	rows := slices.Concat(
		outcomes("gpt-5", 0.1, "PPP PPP PPP PPP PPP PPP"), outcomes("gpt-5.1", 0.4, "PPP PPP PPP PPP PPP PPP"), outcomes("gpt-10", 2, "PFC FFF FFF PPF PPP ..."),
	)
	evidence := runFolder(t, 1, strings.Repeat("a line\n", 200))[0]
	for i := range rows {
		r := &rows[i]
		r.Trajectory, r.Diff, r.Origin = evidence.Trajectory, evidence.Diff, evidence.Origin
		if r.Model.Name == "gpt-10" && r.Task.Name == "t0" && r.Replicate == 1 {
			r.ID = "one" // whose test output is stored
		}
	}
	return rows
}

func TestInBrowsers(t *testing.T) {
	t.Parallel()
	rows := smallRun(t)
	earlier := sampleOf(t, outcomes("gpt-5", 0.1, "PPP PPP PPP PPP PPP PPF"), outcomes("gpt-10", 1, "PPP PPP PPP PPP PPP PPP"))
	small := render(t, rows, report.Options{Earlier: earlier, Scoring: metrics.Options{Current: "gpt-5.1", Volume: 1000}})
	published := sync.OnceValues(func() (string, error) { return swebench(t) })
	crowded := sync.OnceValues(func() (string, error) { return crowd(t) })

	inEachBrowser(t, func(b *browser) {
		b.run("sort by policy", func() { b.sorts(small) })
		b.run("a phone shows all", func() { b.readable(small) })
		b.run("bars have their values", func() { b.showsValues(small) })
		b.run("a cell opens at a failure", func() { b.opensFailures(small) })
		b.run("one in three is not no attempt", func() { b.shadesCells(small) })
		b.run("a small run has no rank by strength", func() {
			b.open(small, desk)
			b.want(`$$("#capability tbody tr").map(row => row.cells[0].innerText + ": " + row.cells[1].innerText)`,
				"gpt-10: too few tasks,gpt-5: too few tasks,gpt-5.1: too few tasks")
			b.want(`/weakest|strongest/.test($("#capability").innerText)`, "false")
		})
		b.run("without scripts", func() {
			b.open(regexp.MustCompile(`(?s)<script>.*</script>`).ReplaceAllString(small, ""), phone)
			b.want(firstScreen+".slice(0, 3)", "use,save,sure")
			b.want(`$$("select, th button, .more").some(e => e.checkVisibility())`, "false")
			b.want(`$(".chooser").innerText.includes("A success of gpt-5 costs 0.25× as much as one of gpt-5.1")`, "true")
		})
		b.run("accessibility", func() {
			b.open(small, desk)
			b.eval(`$$("details").forEach(d => d.open = true)`)
			b.accessible(`document`)
			b.click(".heat .h1 button")
			b.accessible(`$("dialog")`)
		})
		b.run("text stays text", func() {
			b.readable(render(b.t, runFolder(b.t, 3, hostile), report.Options{Title: hostile, Audit: audited()}))
			b.click("tbody tr td:nth-child(3) [data-cell]")
			b.want(`$("dialog h2").textContent`, hostile+" on "+hostile+"0")
			b.want(`$$("dialog details[open] pre").at(-1).textContent`, hostile)
			b.want(`$$("img, iframe, body script").length`, "2") // our two
			b.want(`document.title`, hostile)
		})
		b.run("17 models on 500 tasks", func() {
			refdata.Path(b.t, swebenchFile) // skips without it
			page, err := published()
			check(b.t, err)
			b.readable(page)
			b.showsPublished()
			b.compares()
			b.accessible(`["header", "#pairs", "#frontier figure", ".heat thead", ".heat tbody tr:nth-child(-n+3)"]`)
		})
		b.run("16 models that all solve nearly every task", func() {
			b.readable(shallowSWE(b.t))
			b.want(`$$(".heat tbody td").length`, "288")
			b.labelsEveryPoint()
		})
		b.run("200 policies on 600 tasks", func() {
			page, err := crowded()
			check(b.t, err)
			b.readable(page)
			b.want(`$$("[data-pair]").length`, "199")
			b.want(`$$("#ranking tbody tr").filter(e => e.checkVisibility()).length <= 21 && $("#ranking .best").checkVisibility()`, "true")
			b.click("#ranking .more")
			b.want(`$$("#ranking tbody tr").filter(e => e.checkVisibility()).length`, "200")
		})
	})
}

func (b *browser) sorts(page string) {
	const order = `$$("#ranking tbody tr").map(row => row.cells[1].firstChild.textContent)`
	b.open(page, phone)
	b.click("#ranking th:nth-child(2) button")
	b.want(order, "gpt-5,gpt-5.1,gpt-10")
	b.press("#ranking th:nth-child(2) button", enter)
	b.want(order, "gpt-10,gpt-5.1,gpt-5")
	b.click("#ranking th:last-child button")
	b.want(order, "gpt-5,gpt-5.1,gpt-10") // $1.80, $7.20 and $30
}

func (b *browser) showsValues(page string) {
	const values = "passed: 6 failed: 8 used all its steps: 1"
	b.open(page, phone)
	b.want(`$$("#stops li").at(-1).querySelector(".legend").innerText.replaceAll("\n", " ")`, values)
	b.want(`$$("[title], svg title").length`, "0") // nothing is told by hovering alone
	b.setDark(true)
	b.want(`getComputedStyle(document.body).backgroundColor`, "rgb(20, 24, 29)")
	contains(b.t, b.onPaper(), values, "What will it save?", "Solved before") // the last is in a folded table
}

func (b *browser) opensFailures(page string) {
	const cell = ".heat tbody tr:has(.h1) .h1 button"
	b.open(page, phone)
	b.click(".heat .h4 button")
	b.want(`($("dialog").scrollTop = 900, $("dialog").scrollTop > 0)`, "true")
	b.press("dialog button", escape)
	b.press(cell, enter)
	b.want(`$("dialog").open && $("dialog h2").textContent`, "gpt-10 on t0")
	b.want(`$("dialog").scrollTop`, "0")
	b.want(`$$("dialog details").map(d => d.open + " " + d.firstChild.textContent.split(" (")[0])`, "true Failed,false Failed: it used all its steps,false Passed")
	b.want(`$$("dialog details[open] h3").map(h => h.textContent)`, "Submission 1 failed the tests (exit status 1).,What it changed,What it did")
	b.want(`$$("dialog details[open] pre").slice(0, 3).map(p => p.textContent)`, "rotates: 0%, weight 2,FAIL TestRotate,+fixed")
	b.click("dialog form button")
	b.want(`$("dialog").open`, "false")
}

func (b *browser) shadesCells(page string) {
	b.open(page, desk)
	const looks = `$$(".heat td:last-child").map(c => [c.innerText, getComputedStyle(c).backgroundColor])`
	b.want(looks+`.map(([text]) => text).sort()`, "0/3,0/3,1/3,2/3,3/3,–")
	const colours = `new Set(` + looks + `.map(([, colour]) => colour)).size`
	b.want(colours, "5")
	b.setDark(true)
	b.want(colours, "5")
}

// accessible runs axe-core on a part of the open page, with its default rules and those of
// WCAG 2.2: on a phone and on a desk, in light and in dark.
func (b *browser) accessible(part string) {
	b.t.Helper()
	axe, err := os.ReadFile(filepath.Join(os.Getenv("ASSAY_AXE"), "axe.min.js"))
	if err != nil {
		b.t.Fatalf("set ASSAY_AXE to the folder of the npm package axe-core, as .ci/install does: %v", err)
	}
	b.evaluate(string(axe) + "; 0")
	for _, width := range []int{phone, desk} {
		b.resize(width)
		for _, dark := range []bool{true, false} {
			b.setDark(dark)
			b.want(`(await axe.run(`+part+`, {rules: {"target-size": {enabled: true}}, resultTypes: ["violations"]})).violations.map(v =>
				v.id + " at " + v.nodes[0].target + ", " + innerWidth + " wide, on " + getComputedStyle(document.body).backgroundColor)`, "")
		}
	}
}

const swebenchFile = "swebench/bash-only.csv"

func swebench(t *testing.T) (string, error) {
	rows, err := importer.Read(importer.Options{}, refdata.Path(t, swebenchFile))
	if err != nil {
		return "", err
	}
	var page strings.Builder
	err = report.Write(t.Context(), &page, rows, schema.RepairLoop(), report.Options{Scoring: metrics.Options{Resamples: 500}})
	return page.String(), err
}

func shallowSWE(t *testing.T) string {
	rows, err := importer.Read(importer.Options{}, refdata.Path(t, "shallowswe/site/rollouts.json"))
	check(t, err)
	sheet, err := pricing.Load(refdata.Path(t, "shallowswe/site/prices-openrouter-2026-07-18-site-plus-inkling-preview.json"))
	check(t, err)
	rows, err = pricing.Reprice(rows, sheet)
	check(t, err)
	return render(t, rows, report.Options{})
}

func (b *browser) labelsEveryPoint() {
	b.want(`$$("#frontier svg").map(svg => svg.querySelectorAll("circle").length - svg.querySelectorAll(".label").length)`, "0,0")
}

func (b *browser) showsPublished() {
	b.labelsEveryPoint()
	b.want(`$$("#frontier svg.wide .label").filter(e => /^\d+$/.test(e.textContent)).length`, "0") // on a desk, each has its name
	for _, width := range []int{phone, desk} {
		b.resize(width)
		b.want(`$$(".heat tbody tr:first-child td").every(cell => cell.offsetWidth >= 20)`, "true")
	}
	b.want(`$$(".heat tbody td").length`, "8500")
	// The leaderboard has it first, at 74.4%.
	b.want(`[...$("#capability tbody tr").cells].slice(0, 3).map(c => c.innerText)`, "claude-opus-4-5-20251101,1,372/500")
}

func (b *browser) compares() {
	choose := func(a, z string) {
		b.eval(fmt.Sprintf(`$$(".chooser select").forEach((menu, i) => menu.selectedIndex = [...menu.options].findIndex(o => o.text === [%q, %q][i]) - i)`, a, z))
		b.press(".chooser label:last-child select", down)
	}
	// gpt-5-mini solves 59.8% for $0.04 a task, and claude-opus-4-5 74.4% for $0.72.
	choose("gpt-5-mini", "claude-opus-4-5-20251101")
	b.want(`$$(".chooser .headline").map(e => e.innerText)`, "Settled: gpt-5-mini is cheaper per success, and claude-opus-4-5-20251101 solves more.")
	b.want(`/Holm|\bp [=<0]/.test($("#pairs").textContent)`, "false")
	// In every pair, the statement, the interval and the shading agree.
	b.want(`$$("[data-pair]").length`, "136")
	b.want(`$$("[data-pair]").filter(pair => {
		const [row, column] = pair.dataset.pair.split(" ").map(Number), rows = $(".matrix tbody").rows;
		const said = !/cannot tell which.* is cheaper/.test(pair.children[0].textContent);
		const high = parseFloat(pair.children[1].textContent.match(/ to ([\d.]+)×\)/)?.[1] ?? Infinity);
		return said !== !!rows[row].cells[column + 1].className || said !== !!rows[column].cells[row + 1].className || said !== high < 1;
	}).map(pair => pair.textContent)`, "")
}

// crowd is a page of 200 policies, each dearer and mostly better than the last.
func crowd(t *testing.T) (string, error) {
	var rows []schema.Row
	for p := range 200 {
		for task := range 600 {
			passed := (task*37+p*11)%100 < 30+p/3+p%7
			rows = append(rows, graded(fmt.Sprint("model-", p), task, map[bool]float64{true: 1}[passed], 0.01*float64(1+p)))
		}
	}
	var page strings.Builder
	err := report.Write(t.Context(), &page, rows, schema.RepairLoop(), report.Options{
		Scoring: metrics.Options{Resamples: 200}, Routing: replay.Options{Only: []string{"always-cheap"}},
	})
	if page.Len() > 3e6 {
		t.Errorf("the page has %d bytes", page.Len())
	}
	return page.String(), err
}
