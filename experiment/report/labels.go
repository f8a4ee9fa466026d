package report

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// A label is drawn at exactly its width, so no font can make two collide.
type label struct {
	Mark        int // its place among the drawing's marks
	X, Y, Width float64
	Text        string

	// A label that is not plainly beside its own mark has a line from that mark.
	Far                    bool
	FromX, FromY, ToX, ToY float64

	box rect
}

const (
	letterWidth, lineHeight = 6.6, 14.0
	markRadius              = 5.0
	longestLabel            = 34 // letters
	numberingTries          = 8
)

type rect struct{ left, top, right, bottom float64 }

func (r rect) overlaps(s rect) bool {
	return r.left < s.right && s.left < r.right && r.top < s.bottom && s.top < r.bottom
}

func (r rect) nearest(m mark) (x, y float64) {
	return min(max(m.X, r.left), r.right), min(max(m.Y, r.top), r.bottom)
}

func (r rect) distance(m mark) float64 {
	x, y := r.nearest(m)
	return math.Sqrt(float64((x-m.X)*(x-m.X)) + float64((y-m.Y)*(y-m.Y)))
}

// leader returns the room that the line from the mark takes, if there is one.
func (l label) leader() rect {
	if !l.Far {
		return rect{}
	}
	return rect{min(l.FromX, l.ToX), min(l.FromY, l.ToY), max(l.FromX, l.ToX), max(l.FromY, l.ToY)}
}

// A labeller holds the labels placed so far, by mark. One with no text is not placed.
type labeller struct {
	*drawing
	placed []label
}

// label first gives each named datum its number in the key, so that long names cannot
// crowd a point out. If names is set, each number then grows into a name where there is room.
func (d *drawing) label(data []datum, names bool) {
	l := labeller{d, make([]label, len(data))}
	var named []int
	for i, point := range data {
		if point.name != "" {
			named = append(named, i)
		}
	}
	l.number(slices.Clone(named))
	for round := 0; names && round < 2; round++ { // a label that moves may leave room for an earlier one
		for _, i := range named {
			l.place(i, shorten(data[i].name, longestLabel))
		}
	}
	for _, placed := range l.placed {
		if placed.Text != "" {
			d.Labels = append(d.Labels, placed)
		}
	}
}

// number places the numbers of those marks. If some find no room, it starts again with
// them first, and in the end keeps the try that left out the fewest.
func (l labeller) number(order []int) {
	var best []label
	for try, fewest := 0, len(order)+1; try < numberingTries && fewest > 0; try++ {
		clear(l.placed)
		var left, placed []int
		for _, i := range order {
			if l.place(i, strconv.Itoa(i+1)); l.placed[i].Text == "" {
				left = append(left, i)
			} else {
				placed = append(placed, i)
			}
		}
		if order = append(left, placed...); len(left) < fewest {
			best, fewest = slices.Clone(l.placed), len(left)
		}
	}
	copy(l.placed, best)
}

// place gives a mark that text in the nearest free place, or else leaves it as it is.
func (l labeller) place(i int, text string) {
	m, width := l.Marks[i], float64(letterWidth*float64(utf8.RuneCountInString(text)))
	for _, gap := range []float64{markRadius + 1, 14, 22, 30} {
		for _, box := range around(m, width+2, gap) {
			x, y := box.nearest(m)
			c := label{
				Mark: i, X: hundredths(box.left + 1), Y: hundredths(box.bottom - 3.5), Width: hundredths(width), Text: text, box: box,
				Far: gap > markRadius+1, FromX: m.X, FromY: m.Y, ToX: hundredths(x), ToY: hundredths(y),
			}
			if l.fits(c) {
				l.placed[i] = c
				return
			}
		}
	}
}

// around returns the places at a gap from a mark: beside it, above and below, at its
// corners, and last above and below but running off to one side.
func around(m mark, width, gap float64) (boxes []rect) {
	slant := float64(0.75 * gap)
	for _, at := range [][2]float64{
		{gap, -lineHeight / 2}, {-gap - width, -lineHeight / 2}, {-width / 2, -gap - lineHeight}, {-width / 2, gap},
		{slant, slant}, {-slant - width, -slant - lineHeight}, {slant, -slant - lineHeight}, {-slant - width, slant},
		{-markRadius, -gap - lineHeight}, {markRadius - width, -gap - lineHeight}, {-markRadius, gap}, {markRadius - width, gap},
	} {
		boxes = append(boxes, rect{m.X + at[0], m.Y + at[1], m.X + at[0] + width, m.Y + at[1] + lineHeight})
	}
	return boxes
}

// fits reports whether a label covers nothing, and cannot be taken for another mark's.
func (l labeller) fits(c label) bool {
	if c.box.left < l.Left || c.box.right > l.Width || c.box.top < l.Top || c.box.bottom > l.Bottom {
		return false
	}
	own, room := l.Marks[c.Mark], markRadius+4
	switch {
	case c.Far:
		room = markRadius + 1
	case c.Width > 3*letterWidth: // a name is long enough to pass by several marks
		room = markRadius + 9
	}
	spaced := rect{c.box.left - letterWidth, c.box.top, c.box.right + letterWidth, c.box.bottom} // or two numbers would read as one
	for i, m := range l.Marks {
		if i == c.Mark {
			continue
		}
		// Marks that touch are one spot to the eye, and a label beside it belongs to either.
		touching := math.Abs(m.X-own.X) < markRadius && math.Abs(m.Y-own.Y) < markRadius
		if d := c.box.distance(m); d < markRadius || !touching && (d < room || c.Far && c.leader().distance(m) < markRadius-1) {
			return false
		}
		if other := l.placed[i]; other.box.overlaps(spaced) || other.leader().overlaps(c.box) || other.box.overlaps(c.leader()) {
			return false
		}
	}
	return true
}

// shorten keeps both ends of a long text, where names tend to differ.
func shorten(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most/2]) + "…" + string(runes[len(runes)-(most-most/2-1):])
	}
	return s
}
