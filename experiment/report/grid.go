package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
)

const absent = "–"

// A grid is a table. Readers can sort it by any column, unless it is a matrix.
type grid struct {
	Head   []string
	Rows   [][]cell
	Matrix bool
}

// A cell is text, with smaller text below it. One with a Key sorts by that number.
type cell struct {
	Text, Sub  string
	Key, Class string
	Range      *whisker
}

// A whisker draws an estimate and its interval, in percent of the cell's width.
type whisker struct{ Low, Width, Value float64 }

func newGrid(head ...string) *grid { return &grid{Head: head} }

func (g *grid) add(cells ...cell) { g.Rows = append(g.Rows, cells) }

func text(s string) cell { return cell{Text: s, Class: "text"} }

func missing(why string) cell { return cell{Text: absent, Sub: why} }

func number(x float64, format func(float64) string) cell {
	return cell{Text: format(x), Key: strconv.FormatFloat(x, 'g', 9, 64)}
}

func whole(n int) cell { return number(float64(n), plain) }

func outOf(n, of int) cell { return cell{Text: fmt.Sprintf("%d/%d", n, of), Key: strconv.Itoa(n)} }

func optional(x schema.Opt[float64], format func(float64) string) cell {
	if v, ok := x.Get(); ok {
		return number(v, format)
	}
	return missing("")
}

func money(x schema.Opt[schema.USD]) cell {
	if v, ok := x.Get(); ok {
		return number(v.Dollars(), words.Dollars)
	}
	return missing("")
}

func estimate(x schema.Opt[metrics.Estimate], format func(float64) string) cell {
	e, ok := x.Get()
	if !ok {
		return missing("")
	}
	c := number(e.Value, format)
	c.Sub = words.Span(e.Low, e.High, format)
	return c
}

// plain shows a whole number as such, and any other to one decimal.
func plain(x float64) string { return strconv.FormatFloat(math.Round(10*x)/10, 'f', -1, 64) }

// compact shows a large count in thousands or millions.
func compact(x float64) string {
	switch {
	case x >= 1e6:
		return plain(x/1e6) + "M"
	case x >= 1e3:
		return plain(x/1e3) + "k"
	}
	return plain(x)
}

func points(x float64) string { return fmt.Sprintf("%+.1f", 100*x) }

func signedPercent(x float64) string { return points(x) + "%" }

func times(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f×", x)
	}
	// A bound near 1 must show which side it is on, since that settles a comparison.
	digits := 3
	for digits < 6 && fmt.Sprintf("%.*g", digits, x) == "1" {
		digits++
	}
	return fmt.Sprintf("%.*g×", digits, x)
}

// hundredths rounds a coordinate, which keeps the page small and the same on
// every processor.
func hundredths(x float64) float64 { return math.Round(100*x) / 100 }

// IsText reports whether a column holds names rather than figures.
func (g *grid) IsText(column int) bool {
	return len(g.Rows) > 0 && strings.HasPrefix(g.Rows[0][column].Class, "text")
}
