package report

import "fmt"

// colours is how many series the style sheet can tell apart.
const colours = 8

// red is the colour among those for a series that is bad news.
const red = 4

// bars is a chart of stacked horizontal bars. Every value is also written out.
type bars struct {
	Legend []series
	Rows   []bar
	Bare   bool // its one series needs no name

	format func(float64) string
}

type series struct {
	Name   string
	Colour int
}

type bar struct {
	Name, Total string
	Parts       []part

	values []float64
	sum    float64
}

type part struct {
	Colour int
	Width  float64 // in percent
	Text   string
}

func newBars(format func(float64) string, names ...string) *bars {
	b := &bars{format: format}
	for i, name := range names {
		b.Legend = append(b.Legend, series{name, i % colours})
	}
	return b
}

// newCounts is for a chart of one count in each bar.
func newCounts() *bars {
	b := newBars(plain, "")
	b.Bare = true
	return b
}

// asShares is for series that lie in order on one scale, and make up a whole. They
// get the style sheet's seven graded colours.
func (b *bars) asShares() *bars {
	for i := range b.Legend {
		b.Legend[i].Colour = colours + i
	}
	return b
}

// add takes one value for each series.
func (b *bars) add(name string, values ...float64) *bar {
	row := bar{Name: name, values: values}
	for _, v := range values {
		row.sum += v
	}
	row.Total = b.format(row.sum)
	b.Rows = append(b.Rows, row)
	return &b.Rows[len(b.Rows)-1]
}

// laidOut scales the bars to the longest. It returns nil if there are none.
func (b *bars) laidOut() *bars {
	var longest float64
	for _, row := range b.Rows {
		longest = max(longest, row.sum)
	}
	for i, row := range b.Rows {
		for j, v := range row.values {
			if v > 0 {
				s := b.Legend[j]
				p := part{Colour: s.Colour, Width: hundredths(100 * v / longest), Text: fmt.Sprintf("%s: %s", s.Name, b.format(v))}
				b.Rows[i].Parts = append(b.Rows[i].Parts, p)
			}
		}
	}
	if len(b.Rows) == 0 {
		return nil
	}
	return b
}
