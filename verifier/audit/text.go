package audit

import (
	"fmt"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/schema"
)

// String returns the report for people: a table, the findings, and a summary.
func (r *Report) String() string {
	if r.HarnessFault != "" {
		return r.HarnessFault + "\n"
	}
	tasks := table.New("task", "status", "trials", "evidence")
	counts := map[Status]int{}
	var faults, warnings, unchecked notes
	var harmless schema.Warnings
	for _, t := range r.Tasks {
		counts[t.Status]++
		tasks.Add(t.Name, t.Status, len(t.Trials), map[bool]string{true: "cached", false: "fresh"}[t.Cached])
		for _, f := range t.Findings {
			switch code, text := schema.WarningCode(f.Kind), fmt.Sprintf("%s: %s", f.Kind, f.Message); {
			case !f.Warning:
				faults.add(t.Name, text)
			case code.NeedsAction():
				warnings.add(t.Name, text)
			default:
				harmless = append(harmless, schema.Warningf(code, "%s: in %s, %s", f.Kind, t.Name, f.Message))
			}
		}
		for _, what := range t.Unchecked {
			unchecked.add(t.Name, what)
		}
	}
	var b strings.Builder
	b.WriteString(tasks.Text())
	r.writeRequested(&b)
	faults.write(&b, "Faults", len(r.Tasks))
	warnings.write(&b, "Warnings", 3)
	if len(harmless) > 0 {
		b.WriteString("\nNotes:\n")
	}
	for _, note := range harmless.Fold() {
		fmt.Fprintf(&b, "  %s\n", table.Plain(note.Text))
	}
	unchecked.write(&b, "Not checked", 3)
	var skipped notes
	left := ""
	for _, s := range r.Skipped {
		skipped.add(s.Name, s.Reason)
		left = fmt.Sprintf(" %d skipped,", len(r.Skipped))
	}
	skipped.write(&b, "Skipped", len(r.Skipped))
	fmt.Fprintf(&b, "\n%d sound, %d broken, %d flaky,%s in %.1f s.\n", counts[Sound], counts[Broken], counts[Flaky], left, r.Seconds)
	if f := r.Funnel; f.Considered > 0 {
		var fallen []string
		for _, stage := range stages {
			fallen = append(fallen, fmt.Sprintf("%s %d", stage, f.Rejected[stage]))
		}
		fmt.Fprintf(&b, "Funnel: %d considered, %d authored; rejected at %s; %d accepted, %d of them unreviewed.\n",
			f.Considered, f.Authored, strings.Join(fallen, ", "), f.Accepted, f.Unreviewed)
	}
	return b.String()
}

// notes gathers messages, so that one that many tasks share is printed once.
type notes struct {
	order []string
	tasks map[string][]string
}

func (n *notes) add(task, message string) {
	if n.tasks == nil {
		n.tasks = map[string][]string{}
	}
	if n.tasks[message] == nil {
		n.order = append(n.order, message)
	}
	n.tasks[message] = append(n.tasks[message], task)
}

// write names each set of tasks once, up to most of them, above the messages that they share.
func (n *notes) write(b *strings.Builder, title string, most int) {
	if len(n.order) > 0 {
		fmt.Fprintf(b, "\n%s:\n", title)
	}
	var sets []string
	texts := map[string]string{}
	for _, message := range n.order {
		names := n.tasks[message]
		set := strings.Join(names, "\x00")
		if texts[set] == "" {
			who := strings.Join(names[:min(most, len(names))], ", ")
			if len(names) > most {
				who += fmt.Sprintf(" and %d more", len(names)-most)
			}
			sets, texts[set] = append(sets, set), "  "+table.Plain(who)+"\n"
		}
		texts[set] += "    " + table.Plain(message) + "\n"
	}
	for _, set := range sets {
		b.WriteString(texts[set])
	}
}
