package report

import (
	"math"
	"slices"
	"unicode/utf8"
)

// A label is drawn at exactly its width, so no font can make two collide.
type label struct {
	X, Y, Width float64
	Text        string

	// The leader line, from the mark to the label's nearest point.
	FromX, FromY, ToX, ToY float64
}

const letterWidth, lineHeight, markRadius, longestLabel = 6.6, 15.0, 6.0, 34

type rect struct{ left, top, right, bottom float64 }

func (r rect) overlaps(s rect) bool {
	return r.left < s.right && s.left < r.right && r.top < s.bottom && s.top < r.bottom
}

func (r rect) nearest(m mark) (x, y float64) {
	return min(max(m.X, r.left), r.right), min(max(m.Y, r.top), r.bottom)
}

// leader returns the room that the line from a mark to its label takes.
func leader(m mark, r rect) rect {
	x, y := r.nearest(m)
	return rect{min(m.X, x) - 1, min(m.Y, y), max(m.X, x) + 1, max(m.Y, y)}
}

// placeLabels gives each named datum, in order, the nearest free place. One that
// finds none falls back to its short name, and then to its tooltip.
func placeLabels(data []datum, marks []mark) (labels []label) {
	var taken, texts, leaders []rect
	for _, m := range marks {
		taken = append(taken, rect{m.X - markRadius, m.Y - markRadius, m.X + markRadius, m.Y + markRadius})
	}
	for i, d := range data {
		for _, name := range []string{shorten(d.name, longestLabel), d.short} {
			width, m := letterWidth*float64(utf8.RuneCountInString(name)), marks[i]
			r, found := freePlace(m, width+4, slices.Concat(taken, leaders), texts)
			if !found { // a line behind some text is better than no name
				r, found = freePlace(m, width+4, taken, nil)
			}
			if name == "" || !found {
				continue
			}
			x, y := r.nearest(m)
			taken, texts, leaders = append(taken, r), append(texts, r), append(leaders, leader(m, r))
			labels = append(labels, label{
				X: hundredths(r.left + 2), Y: hundredths(r.bottom - 4), Width: hundredths(width), Text: name,
				FromX: m.X, FromY: m.Y, ToX: hundredths(x), ToY: hundredths(y),
			})
			break
		}
	}
	return labels
}

// freePlace finds room that is not taken, and whose leader crosses no text.
func freePlace(m mark, width float64, taken, texts []rect) (rect, bool) {
	for step := range 21 {
		rise := lineHeight * math.Ceil(float64(step)/2) * float64(1-2*(step%2)) // 0, up, down, further up
		lefts := []float64{m.X + markRadius + 1, m.X - markRadius - 1 - width}
		if step > 0 {
			lefts = []float64{m.X - width/2, m.X - 2, m.X + 2 - width}
		}
		for _, left := range lefts {
			r := rect{left, m.Y + rise - lineHeight/2, left + width, m.Y + rise + lineHeight/2}
			inside := r.left >= plotLeft && r.right <= plotRight && r.top >= 0 && r.bottom <= plotBottom
			if inside && !slices.ContainsFunc(taken, r.overlaps) && !slices.ContainsFunc(texts, leader(m, r).overlaps) {
				return r, true
			}
		}
	}
	return rect{}, false
}

// shorten keeps both ends of a long text, where names tend to differ.
func shorten(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most/2]) + "…" + string(runes[len(runes)-(most-most/2-1):])
	}
	return s
}
