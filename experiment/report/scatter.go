package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
)

// A scatter plots a rate against an amount, such as a cost.
type scatter struct {
	XName, YName string
	Lines        []line // for the legend
	Drawings     []*drawing
	Key          []numbered // each point's figures
}

// A drawing is the plot at one size.
type drawing struct {
	Class                    string
	Width, Height            float64
	Left, Right, Top, Bottom float64 // the edges of the area that holds the data

	XTicks, YTicks []tick
	Lines          []line
	Marks          []mark
	Labels         []label
}

const (
	maxLabelled    = 40 // points; of more, only those that stand out get a label
	maxNarrowNames = 6  // a phone shows more points by number
	tickRoom       = 56 // the width that an amount on the axis needs
)

type tick struct {
	At   float64
	Text string
}

type line struct{ Class, Points, Name string }

// A mark is a point, with the ends of its intervals.
type mark struct {
	X, Y, Top, Bottom float64
	Left, Right       float64
	Class             string
}

// A datum is a mark before it is placed. One with no name gets no label.
type datum struct {
	x, left, right  float64 // right is zero if x has no interval
	rate, low, high float64
	name            string
	class, title    string // the title goes in the key
}

// A logScale maps amounts to 0..1. Zero has no logarithm, and sits at the left.
type logScale struct{ low, high float64 }

func newLogScale(values []float64, margin float64) logScale {
	s := logScale{math.Inf(1), 0}
	for _, v := range values {
		if v > 0 && !math.IsInf(v, 0) {
			s.low, s.high = min(s.low, v), max(s.high, v)
		}
	}
	if s.high == 0 {
		s = logScale{1, 1}
	}
	return logScale{s.low / margin, s.high * margin}
}

func (s logScale) at(x float64) float64 {
	return stat.Log(min(max(x, s.low), s.high)/s.low) / stat.Log(s.high/s.low)
}

func (s logScale) ticks() (values []float64) {
	steps := []float64{1, 2, 5}
	if s.high/s.low > 2000 {
		steps = steps[:1]
	}
	for exponent := -9; exponent < 10; exponent++ {
		for _, step := range steps {
			if v := step * math.Pow10(exponent); v >= s.low && v <= s.high {
				values = append(values, v)
			}
		}
	}
	return values
}

// axes names what a plot shows. The unit stands before each amount.
type axes struct{ x, y, unit string }

// A trace is a line through the frontier of some data.
type trace struct {
	data        []datum
	class, name string
}

// frontierOf returns the data that nothing cheaper matches, cheapest first.
func frontierOf(data []datum) (front []datum) {
	data = slices.SortedStableFunc(slices.Values(data), func(a, b datum) int {
		return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(b.rate, a.rate))
	})
	for _, d := range data {
		if len(front) == 0 || d.rate > front[len(front)-1].rate {
			front = append(front, d)
		}
	}
	return front
}

func newScatter(data []datum, a axes, traces ...trace) *scatter {
	s, data, front := &scatter{XName: a.x, YName: a.y}, slices.Clone(data), frontierOf(data)
	var unlabelled []numbered // they end the key, which the page may clip
	for i, d := range data {
		if len(data) > maxLabelled && d.class == "single" && !slices.Contains(front, d) {
			data[i].name, unlabelled = "", append(unlabelled, numbered{i + 1, d.title})
		} else {
			s.Key = append(s.Key, numbered{i + 1, d.title})
		}
	}
	named := len(s.Key)
	s.Key = append(s.Key, unlabelled...)
	s.Drawings = []*drawing{
		{Class: "wide", Width: 1000, Height: 560, Left: 44, Right: 984, Top: 24, Bottom: 512},
		{Class: "narrow", Width: 358, Height: 440, Left: 40, Right: 350, Top: 24, Bottom: 392},
	}
	for _, d := range s.Drawings {
		newPlot(d, data, traces).draw(data, a.unit, traces)
		d.label(data, d.Class == "wide" || named <= maxNarrowNames)
	}
	s.Lines = s.Drawings[0].Lines
	return s
}

// A plot places data on a drawing's two axes.
type plot struct {
	*drawing
	scale     logScale
	low, high float64 // of the rate
}

func newPlot(d *drawing, data []datum, traces []trace) plot {
	p := plot{drawing: d, low: 1}
	for _, t := range traces {
		data = slices.Concat(data, t.data)
	}
	var amounts []float64
	for _, d := range data {
		amounts, p.low, p.high = append(amounts, d.x, d.left, d.right), min(p.low, d.low), max(p.high, d.high)
	}
	// The room above the top is for the labels of the best policies.
	pad := 0.02 + float64(0.06*(p.high-p.low))
	p.scale, p.low, p.high = newLogScale(amounts, 1.5), p.low-pad/2, p.high+pad
	return p
}

func (p plot) x(amount float64) float64 {
	return hundredths(p.Left + float64(p.scale.at(amount)*(p.Right-p.Left)))
}

func (p plot) y(rate float64) float64 {
	return hundredths(p.Bottom - float64((rate-p.low)/(p.high-p.low)*(p.Bottom-p.Top)))
}

func tickText(amount float64, unit string) string {
	digits := -1
	if unit == "$" && amount >= 0.1 && amount < 1 {
		digits = 2
	}
	return unit + strconv.FormatFloat(math.Round(amount*1e9)/1e9, 'f', digits, 64)
}

func (p plot) draw(data []datum, unit string, traces []trace) {
	for _, v := range p.scale.ticks() {
		if n, x := len(p.XTicks), p.x(v); (n == 0 || x-p.XTicks[n-1].At >= tickRoom) && x <= p.Width-tickRoom/2 {
			p.XTicks = append(p.XTicks, tick{x, tickText(v, unit)})
		}
	}
	step := 10
	if p.high-p.low < 0.35 {
		step = 5
	}
	for percent := 0; percent <= 100; percent += step {
		if rate := float64(percent) / 100; rate >= p.low && rate <= p.high {
			p.YTicks = append(p.YTicks, tick{p.y(rate), words.Percent(rate)})
		}
	}
	for _, t := range traces {
		var path []string
		for _, d := range frontierOf(t.data) {
			path = append(path, fmt.Sprintf("%g,%g", p.x(d.x), p.y(d.rate)))
		}
		if len(path) > 0 {
			p.Lines = append(p.Lines, line{t.class, strings.Join(slices.Compact(path), " "), t.name})
		}
	}
	for _, d := range data {
		m := mark{X: p.x(d.x), Y: p.y(d.rate), Top: p.y(d.high), Bottom: p.y(d.low), Class: d.class}
		if d.right > 0 {
			m.Left, m.Right = p.x(d.left), p.x(d.right)
		}
		p.Marks = append(p.Marks, m)
	}
}
