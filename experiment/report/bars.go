package report

import "fmt"

// colours is how many series the style sheet can tell apart.
const colours = 8

// bars is a chart of stacked horizontal bars.
type bars struct {
	Legend []series
	Rows   []bar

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
	Title  string
}

func newBars(format func(float64) string, names ...string) *bars {
	b := &bars{format: format}
	for i, name := range names {
		b.Legend = append(b.Legend, series{name, i % colours})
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
				b.Rows[i].Parts = append(b.Rows[i].Parts, part{s.Colour, hundredths(100 * v / longest), fmt.Sprintf("%s: %s", s.Name, b.format(v))})
			}
		}
	}
	if len(b.Rows) == 0 {
		return nil
	}
	return b
}
