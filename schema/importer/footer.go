package importer

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/assay-eval/assay/schema"
)

// errNoAttempt is a layout's error for a record that is sound, but is no attempt.
var errNoAttempt = errors.New("not an attempt")

// Spreadsheets and data frames call their summary rows by these names. All but the
// totals are also likely names for a programming task.
var (
	totalWords   = strings.Fields("total totals subtotal overall gesamt summe totale totaal итого 合計 合计 总计")
	summaryWords = slices.Concat(totalWords, strings.Fields("sum average avg mean median all mittelwert moyenne promedio 平均"))
)

func isOneOf(words []string, text string) bool {
	text = strings.Trim(text, " :*=-()")
	return slices.Contains(words, strings.ToLower(text))
}

func isSummaryWord(name string) bool {
	return isOneOf(summaryWords, name) || strings.EqualFold(name, "grand total")
}

// hasSummaryWord also knows "small Total" and "Average (4 tasks)".
func hasSummaryWord(name string) bool {
	first, rest, more := strings.Cut(name, " ")
	return isOneOf(summaryWords, first) || more && isOneOf(summaryWords, rest[strings.LastIndexByte(rest, ' ')+1:])
}

// A tally adds up the costs above a row.
type tally struct {
	sum     float64
	n, paid int  // all, and those above zero
	summary bool // they are of a model with a name such as "Average"
}

func (t *tally) add(cost float64) {
	if t.sum, t.n = t.sum+cost, t.n+1; cost > 0 {
		t.paid++
	}
}

// totals reports whether a cost is their exact sum, and unlikely to be so by chance.
func (t *tally) totals(cost float64) bool { return t.paid > 3 && math.Abs(cost-t.sum) < 1e-9*t.sum }

// gives reports whether a cost is their sum or mean, as a spreadsheet would round it.
func (t *tally) gives(cost float64) bool {
	near := func(want float64) bool { return math.Abs(cost-want) <= 0.01*want }
	return t.sum > 0 && (near(t.sum) || near(t.sum/float64(t.n)))
}

// checkFooter keeps a summary of the rows above from counting as a task. Its name
// and its figures must both show it to be one; where only one does, the user decides.
func (p *plain) checkFooter(row *schema.Row) {
	all, own, name := &p.aboveAll, p.above[row.Model.Name], row.Task.Name
	if own == nil {
		own = &tally{summary: p.bound["model"] != nil && isSummaryWord(row.Model.Name)}
		p.above[strings.Clone(row.Model.Name)] = own
	}
	if name == "" {
		name = cmp.Or(p.c.cells...)
	} else if own.summary && !isSummaryWord(name) {
		name = row.Model.Name
	}
	cost, costed := row.Cost.Recorded.Get()
	if name != p.lastOrdinary && hasSummaryWord(name) {
		plainly := isSummaryWord(name) && (isOneOf(totalWords, name) || strings.ContainsFunc(name, unicode.IsUpper))
		adds := costed && (plainly || all.n > 1) && (all.gives(cost.Dollars()) || own.gives(cost.Dollars()))
		switch {
		case errors.Is(p.c.err, errNoAttempt):
		case p.chosen["task"] != "" && p.c.err == nil && (!plainly || !adds): // the user vouches for it
		case plainly && (adds || p.c.err != nil), row.Task.Name == "" && adds:
			p.warn("summary_row", "%s: the row %q sums up others, and is left out", p.c.origin, name)
			p.c.err = errNoAttempt
		case plainly || adds:
			p.c.fail(`the row %q may sum up others: remove it, or if it is a task, set Options.Columns["task"] = %q`, name, p.get(&p.of.task).column())
		}
	} else if p.lastOrdinary = name; costed && own.totals(cost.Dollars()) {
		p.warn("possible_summary_row", "%s: the row %q costs as much as all those above it; if it is their total, remove it", p.c.origin, name)
	}
	if costed && p.c.err == nil {
		all.add(cost.Dollars())
		own.add(cost.Dollars())
	}
}
