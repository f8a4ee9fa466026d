package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// tally draws a count of each policy by cause, with first's series first.
func (f *findings) tally(first string, of func(metrics.Policy) map[string]int) *bars {
	seen := map[string]int{}
	for _, p := range f.score.Policies {
		maps.Copy(seen, of(p))
	}
	causes := slices.Sorted(maps.Keys(seen))
	if i := slices.Index(causes, first); i > 0 {
		causes = slices.Insert(slices.Delete(causes, i, i+1), 0, first)
	}
	b := newBars(plain, causes...)
	for _, p := range f.score.Policies {
		if counts := of(p); len(counts) > 0 {
			values := make([]float64, len(causes))
			for i, cause := range causes {
				values[i] = float64(counts[cause])
			}
			b.add(p.Name, values...)
		}
	}
	return b.laidOut()
}

func (f *findings) stops() section {
	s := section{ID: "stops", Title: "Why attempts ended"}
	s.add(block{Text: "What each policy's scored attempts did in the end.",
		Bars: f.tally(schema.StopPassed.Words(), func(p metrics.Policy) map[string]int { return inWords(p.Diagnostics.Stops) })})
	if b := f.tally("", func(p metrics.Policy) map[string]int { return inWords(p.Exclusions) }); b != nil {
		s.add(block{Heading: "Excluded", Text: "These attempts count neither way.", Bars: b})
	} else {
		s.say("No attempt was excluded.")
	}
	return s
}

// inWords renames the causes that are stop reasons.
func inWords[Cause ~string](counts map[Cause]int) map[string]int {
	renamed := map[string]int{}
	for cause, n := range counts {
		renamed[schema.Stop(cause).Words()] += n
	}
	return renamed
}

func quantiles(s *metrics.Summary, format func(float64) string) cell {
	if s == nil {
		return missing("")
	}
	c := number(s.Median, format)
	c.Sub = fmt.Sprintf("%s to %s; %s", format(s.P25), format(s.P75), format(s.P95))
	return c
}

func (f *findings) effort() section {
	s := section{ID: "effort", Title: "Submissions and steps"}
	if b := f.tally("", successesAt); b != nil {
		s.add(block{Text: "Successes, by the submission that passed.", Bars: b})
	}
	type column struct {
		name string
		of   func(metrics.Diagnostics) cell
	}
	columns := slices.DeleteFunc([]column{
		{"Passed at first submission", func(d metrics.Diagnostics) cell { return estimate(d.FirstSubmit, words.Percent) }},
		{"Submissions", func(d metrics.Diagnostics) cell { return quantiles(d.Submissions, plain) }},
		{"Steps", func(d metrics.Diagnostics) cell { return quantiles(d.Steps, plain) }},
		{"Steps and score, r", func(d metrics.Diagnostics) cell { return optional(d.StepsAndScore, correlation) }},
		{"Peak context", func(d metrics.Diagnostics) cell { return quantiles(d.PeakContext, compact) }},
		{"Seconds", func(d metrics.Diagnostics) cell { return quantiles(d.Seconds, plain) }},
		{"Timed", func(d metrics.Diagnostics) cell {
			return cell{Text: d.Timed.String(), Key: strings.ReplaceAll(d.Timed.To, "-", "")}
		}},
	}, func(c column) bool {
		return !f.some(func(p metrics.Policy) bool { return c.of(p.Diagnostics).Key != "" })
	})
	if len(columns) == 0 {
		return s
	}
	g := newGrid("Policy")
	for _, c := range columns {
		g.Head = append(g.Head, c.name)
	}
	for _, p := range f.score.Policies {
		row := []cell{text(p.Name)}
		for _, c := range columns {
			row = append(row, c.of(p.Diagnostics))
		}
		g.add(row...)
	}
	s.add(block{Table: g, Text: "Medians for one attempt. Below each are the quartiles and the 95th percentile."})
	if b, ok := f.stepsAndScore(); ok {
		s.add(b)
	}
	return s
}

func successesAt(p metrics.Policy) map[string]int {
	const last = 5
	counts := map[string]int{}
	for submission, n := range p.Diagnostics.SuccessesAt {
		if submission >= last {
			counts[fmt.Sprint("submission ", last, " or later")] += n
		} else {
			counts[fmt.Sprint("submission ", submission)] = n
		}
	}
	return counts
}

func (f *findings) tokens() section {
	s := section{ID: "tokens", Title: "Tokens and charges"}
	b, lead := newBars(compact, "fresh input", "cache read", "cache write", "output"), "Tokens in the mean attempt, by billing class."
	for _, p := range f.score.Policies {
		if u, ok := p.Diagnostics.Tokens.Get(); ok && p.Attempts > 0 {
			n := float64(p.Attempts)
			b.add(p.Name, float64(u.Input)/n, float64(u.CacheRead)/n, float64(u.CacheWrite+u.CacheWriteLong)/n, float64(u.Output)/n)
		}
	}
	if f.some(func(p metrics.Policy) bool { return p.Diagnostics.Tokens.Or(schema.Usage{}).CacheUnknown }) {
		lead += " Where a source does not say what was cached, all of it shows as fresh."
	}
	if b.laidOut() != nil {
		s.add(block{Text: lead, Bars: b})
	}
	r, err := f.reconcile()
	if err != nil || len(r.Policies) == 0 {
		return s
	}
	g := newGrid("Policy", "Attempts", "List price", "Gateway's charge", "Gap")
	for _, gap := range r.Policies {
		share := optional(gap.Share, signedPercent)
		if gap.Beyond {
			share.Class, share.Sub = "h1", "beyond tolerance"
		}
		g.add(text(gap.Name), whole(gap.Rows), money(schema.Some(gap.Computed)), money(schema.Some(gap.Charged)), share)
	}
	s.add(block{Heading: "Reconciliation", Table: g,
		Text: "List prices against what the gateway says it charged. The tolerance is " + words.Percent(r.Tolerance) + "."})
	return s
}

// reconcile stands one row, of their totals, for each policy's rows that have both amounts.
func (f *findings) reconcile() (pricing.Reconciliation, error) {
	totals, counts := map[string]schema.Cost{}, map[string]int{}
	for r := range f.sample.Kept() {
		if r.List.OK() && r.Gateway.OK() {
			if before, ok := totals[r.Label]; ok {
				r.List, r.Gateway = schema.Sum(before.List, r.List), schema.Sum(before.Gateway, r.Gateway)
			}
			totals[r.Label] = schema.Cost{List: r.List, Gateway: r.Gateway}
			counts[r.Label]++
		}
	}
	var rows []schema.Row
	for label, cost := range totals {
		rows = append(rows, schema.Row{Policy: label, Cost: cost})
	}
	r, err := pricing.Reconcile(rows, pricing.ReconcileOptions{})
	for i, gap := range r.Policies {
		r.Policies[i].Rows = counts[gap.Name]
	}
	return r, err
}
