package stat

import (
	"math"
	"math/bits"
	"slices"
)

// A layout gets the sums of some columns from those of fewer.
//
// Comparisons repeat a policy in pair after pair, so equal columns are summed once.
// And a column of passes holds one value or zero, so its sum is that value times a
// small whole number. Several such numbers fit side by side in one float64, each in
// a lane of its bits.
type layout struct {
	summed [][]float64
	growth int // a sum is under 2^growth times its column's largest value

	whole   []wholeColumn
	counted []countedColumn
	bias    int64 // raises every lane to zero or more, so that none borrows from the next
}

// A wholeColumn's sum is that of summed[place].
type wholeColumn struct{ column, place int }

// A countedColumn's sum is its value times the number in a lane.
type countedColumn struct {
	lane
	column int
	value  float64
}

type lane struct{ place, shift int }

// newLayout is for a matrix whose rows' absolute values average at most mean.
func newLayout(columns [][]float64, mean int) *layout {
	l := &layout{growth: bits.Len(uint(len(columns[0]) * mean))}
	width := l.growth + 1 // a sum may be negative
	for shift := 0; shift+width <= mantissa; shift += width {
		l.bias |= 1 << (shift + l.growth)
	}
	places, lanes, free := map[uint64]int{}, map[string]lane{}, lane{shift: mantissa}
	for c, column := range columns {
		value, tasks := onlyValue(column)
		if value == 0 {
			l.whole = append(l.whole, wholeColumn{c, l.place(column, places)})
			continue
		}
		own, ok := lanes[tasks]
		if !ok {
			if free.shift+width > mantissa {
				free, l.summed = lane{len(l.summed), 0}, append(l.summed, make([]float64, len(column)))
			}
			own, lanes[tasks], free.shift = free, free, free.shift+width
			for t, x := range column {
				l.summed[own.place][t] += float64(x / value * float64(int64(1)<<own.shift))
			}
		}
		l.counted = append(l.counted, countedColumn{own, c, roundTo(value, grid(value, l.growth))})
	}
	return l
}

// onlyValue returns the positive value that a column holds wherever it is not zero,
// with a key for the tasks that have it. If there is no such value, it returns zero.
func onlyValue(column []float64) (value float64, tasks string) {
	set := make([]byte, (len(column)+7)/8)
	for t, x := range column {
		if x == 0 {
			continue
		}
		if x < 0 || value != 0 && x != value {
			return 0, ""
		}
		value = x
		set[t/8] |= 1 << (t % 8)
	}
	return value, string(set)
}

// place finds a column among the summed ones, by its hash, or else adds it.
func (l *layout) place(column []float64, seen map[uint64]int) int {
	var hash uint64
	for _, x := range column {
		hash = Mix(hash + math.Float64bits(x) + 1)
	}
	place, ok := seen[hash]
	if !ok || !slices.Equal(l.summed[place], column) {
		place, seen[hash], l.summed = len(l.summed), len(l.summed), append(l.summed, column)
	}
	return place
}

// read sets each column's sum in row, from the sums of the summed ones.
func (l *layout) read(row, sums []float64) {
	for _, c := range l.whole {
		row[c.column] = sums[c.place]
	}
	half := int64(1) << l.growth
	for _, c := range l.counted {
		count := (int64(sums[c.place])+l.bias)>>(c.shift&63)&(2*half-1) - half
		row[c.column] = float64(count) * c.value
	}
}

const mantissa = 53 // the bits of a float64

// grid returns a step so coarse that, on its multiples, every partial sum of a
// resample is exact. The order of additions and their fusing then cannot matter, and
// every kernel gives the same bits. Of 53 bits, 500 tasks keep 44 and a million keep
// 33, or 11 fewer under smooth weights.
func grid(largest float64, growth int) float64 {
	_, exponent := math.Frexp(largest)
	return math.Ldexp(1, max(exponent+growth-mantissa, -1000))
}

func roundTo(x, step float64) float64 { return math.RoundToEven(x/step) * step }

// pack lays the columns out in panels, task by task, each rounded to its grid.
func pack(columns [][]float64, growth int) [][]float64 {
	panels := make([][]float64, (len(columns)+tileColumns-1)/tileColumns)
	for p := range panels {
		panels[p] = make([]float64, len(columns[0])*tileColumns)
	}
	for c, column := range columns {
		var largest float64
		for _, x := range column {
			largest = max(largest, math.Abs(x))
		}
		step, panel := grid(largest, growth), panels[c/tileColumns]
		for t, x := range column {
			panel[t*tileColumns+c%tileColumns] = roundTo(x, step)
		}
	}
	return panels
}
