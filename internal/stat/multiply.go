package stat

import (
	"math"
	"math/bits"
	"slices"
)

// The kernel multiplies a tile of tileRows resamples and span tasks by a panel of
// tileColumns columns. A tile is drawn just before it is used, and fits the nearest
// cache however many tasks there are. A block of resamples shares each part of the
// panels while that is in the next.
const (
	tileRows    = 12
	tileColumns = 8
	span        = 192 // a multiple of weightsPerDraw and of signsPerDraw
	blockRows   = 8 * tileRows
)

// A tile holds span entries of each of its rows in turn.
type tile [tileRows * span]float64

// multiply calls visit with each row of the product of a random matrix and the columns.
func multiply(columns [][]float64, rows int, random randomMatrix, visit func(int, []float64)) {
	if len(columns) == 0 {
		return
	}
	tasks := len(columns[0])
	unique, places := distinct(columns)
	panels := pack(unique, random.mean)
	width := len(panels) * tileColumns
	share((rows+blockRows-1)/blockRows, func() func(int) {
		read, drawn := random.reader(tasks), new(tile)
		sums, row := make([]float64, blockRows*width), make([]float64, len(columns))
		return func(block int) {
			first := block * blockRows
			n := min(blockRows, rows-first)
			clear(sums)
			for from := 0; from < tasks; from += span {
				for r := 0; r < n; r += tileRows {
					drawn.addProduct(read, first+r, from, panels, sums[r*width:])
				}
			}
			for r := range n {
				own := sums[r*width:]
				for c, place := range places {
					row[c] = own[place]
				}
				visit(first+r, row)
			}
		}
	})
}

// addProduct reads the tile that starts at that row and task, and adds its product
// with the panels to the rows of sums.
func (t *tile) addProduct(read rowReader, first, from int, panels [][]float64, sums []float64) {
	tasks := min(span, len(panels[0])/tileColumns-from)
	for r := range tileRows {
		read(first+r, from, t[r*span:][:tasks])
	}
	part := func(p int) []float64 { return panels[p][from*tileColumns:][:tasks*tileColumns] }
	width := len(panels) * tileColumns
	for p := 0; p+1 < len(panels); p += 2 {
		addTwoTiles(t, part(p), part(p+1), sums[p*tileColumns:], width)
	}
	if last := len(panels) - 1; last%2 == 0 {
		addTile(t, part(last), sums[last*tileColumns:], width)
	}
}

// distinct returns the different columns, and the place of each column among them.
// Comparisons repeat a policy in pair after pair.
func distinct(columns [][]float64) (unique [][]float64, places []int) {
	seen := map[uint64]int{}
	for _, column := range columns {
		var hash uint64
		for _, x := range column {
			hash = Mix(hash + math.Float64bits(x) + 1)
		}
		place, ok := seen[hash]
		if !ok || !slices.Equal(unique[place], column) {
			place, seen[hash], unique = len(unique), len(unique), append(unique, column)
		}
		places = append(places, place)
	}
	return unique, places
}

// pack lays the columns out in panels, task by task. It rounds each column to a
// grid so coarse that every partial sum of a resample is exact. The order of
// additions and their fusing then cannot matter, and every kernel gives the
// same bits. Of 53 bits, 500 tasks keep 44 and a million keep 33, or 11 fewer
// under smooth weights.
func pack(columns [][]float64, mean int) [][]float64 {
	tasks := len(columns[0])
	panels := make([][]float64, (len(columns)+tileColumns-1)/tileColumns)
	for p := range panels {
		panels[p] = make([]float64, tasks*tileColumns)
	}
	for c, column := range columns {
		var largest float64
		for _, x := range column {
			largest = max(largest, math.Abs(x))
		}
		_, exponent := math.Frexp(largest)
		grid := math.Ldexp(1, max(exponent+bits.Len(uint(tasks*mean))-53, -1000))
		panel := panels[c/tileColumns]
		for t, x := range column {
			panel[t*tileColumns+c%tileColumns] = math.RoundToEven(x/grid) * grid
		}
	}
	return panels
}

// addTileGo adds the product of a tile and a panel of 1 to span tasks to sums, whose
// rows are width apart. Its sums are exact, so they may be fused.
func addTileGo(t *tile, panel, sums []float64, width int) {
	for r := range tileRows {
		s := (*[tileColumns]float64)(sums[r*width:])
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for task, c := range t[r*span:][:len(panel)/tileColumns] {
			x := (*[tileColumns]float64)(panel[task*tileColumns:])
			s0, s1, s2, s3 = s0+c*x[0], s1+c*x[1], s2+c*x[2], s3+c*x[3]
			s4, s5, s6, s7 = s4+c*x[4], s5+c*x[5], s6+c*x[6], s7+c*x[7]
		}
		*s = [...]float64{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}
