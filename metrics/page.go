package metrics

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// Format is a way of writing a result. For JSON, marshal the result itself.
type Format string

// The formats. Text and Markdown are for people, and their layout may change.
// CSV is one table at full precision, whose columns keep their names.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	CSV      Format = "csv"
)

// write writes the page that prose makes, or the table that sheet makes.
func write(w io.Writer, f Format, prose func(*table.Page), sheet func() *table.Table) error {
	switch f {
	case CSV:
		return sheet().WriteCSV(w)
	case Text, Markdown:
		_, err := io.WriteString(w, render(f, prose))
		return err
	}
	return fmt.Errorf("unknown format %q: use text, markdown or csv", f)
}

func render(f Format, prose func(*table.Page)) string {
	p := table.Page{Markdown: f == Markdown}
	prose(&p)
	return p.String()
}

// footer says how the figures were made. A Markdown page travels without the
// standard error that warnings go to, so it carries them itself.
func (a Analysis) footer(p *table.Page, more ...string) {
	method := fmt.Sprintf("Protocol %s; %s; basket: %s", a.Protocol, basisName(a.CostBasis), a.Basket)
	if a.Interval == Sequential {
		method += "; the race's own intervals, which hold whenever it stops"
	} else if a.Interval != NoIntervals {
		method += fmt.Sprintf("; %s %s intervals from %d task resamples, seed %d", a.Confidence(), a.Interval, a.Resamples, a.Seed)
	}
	lines := append(append([]string{a.Progress.qualify(method + ".")}, more...), a.Notes...)
	if p.Markdown {
		lines = append(lines, mapped(a.Warnings, func(w string) string { return "Warning: " + w + "." })...)
	}
	p.Say(lines...)
}

// absent fills a cell that has no value.
const absent = "-"

func show[T any](o schema.Opt[T], format func(T) string) string {
	if v, ok := o.Get(); ok {
		return format(v)
	}
	return absent
}

func showEstimate(o schema.Opt[Estimate], format func(float64) string) string {
	return show(o, func(e Estimate) string { return format(e.Value) + " (" + words.Span(e.Low, e.High, format) + ")" })
}

func showUSD(o schema.Opt[schema.USD]) string {
	return show(o, func(usd schema.USD) string { return words.Dollars(usd.Dollars()) })
}

// points writes a difference of rates or scores in percentage points.
func points(x float64) string { return fmt.Sprintf("%+.1f", 100*x) }

// times writes a ratio.
func times(x float64) string { return fmt.Sprintf("%.3g", x) }

func plain(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) }

func (v Variant) title() string { return strings.ReplaceAll(string(v), "_", "-") }

// exact is a CSV cell: blank if missing or infinite.
func exact(o schema.Opt[float64]) string {
	if x, ok := o.Get(); ok && optional(x).OK() {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return ""
}

func exactUSD(o schema.Opt[schema.USD]) string {
	if usd, ok := o.Get(); ok {
		return strings.TrimPrefix(usd.String(), "$")
	}
	return ""
}

// exactEstimate is three CSV cells, whose names estimateColumns gives.
func exactEstimate(o schema.Opt[Estimate]) []any {
	if e, ok := o.Get(); ok {
		return []any{exact(schema.Some(e.Value)), exact(schema.Some(e.Low)), exact(schema.Some(e.High))}
	}
	return []any{"", "", ""}
}

func estimateColumns(names ...string) (columns []string) {
	for _, name := range names {
		columns = append(columns, name, name+"_low", name+"_high")
	}
	return columns
}

// mostChoices is how many names a message spells out when the user needs them all.
const mostChoices = 40

// quoted lists the names that a user may choose from.
func quoted(names []string) string { return words.ListUpTo(mapped(names, strconv.Quote), mostChoices) }

// counts lists the keys of m with their counts, as in "1: 12, 2: 3".
func counts(m map[int]int) string {
	return strings.Join(mapped(sortedKeys(m), func(k int) string { return fmt.Sprintf("%d: %d", k, m[k]) }), ", ")
}

// stopCounts lists stop reasons in plain words, as in "1 failed, 2 used all their steps". A
// cause that is no stop reason, such as why a row is void, follows its count after a colon.
func stopCounts[K ~string](m map[K]int) string {
	return strings.Join(mapped(sortedKeys(m), func(k K) string {
		stop, n := schema.Stop(k), m[k]
		switch {
		case stop.Kind() == schema.KindUnknown:
			return fmt.Sprintf("%d: %s", n, k)
		case n == 1:
			return "1 " + stop.Words()
		}
		return fmt.Sprintf("%d %s", n, plural.Replace(stop.Words()))
	}), ", ")
}

var plural = strings.NewReplacer(" its ", " their ", "was ", "were ")
