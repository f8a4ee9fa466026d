package stat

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
	layout := newLayout(columns, random.mean)
	panels := pack(layout.summed, layout.growth)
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
				layout.read(row, sums[r*width:])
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
