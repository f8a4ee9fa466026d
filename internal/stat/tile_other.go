//go:build !amd64 || purego

package stat

func addTile(t *tile, panel, sums []float64, width int) { addTileGo(t, panel, sums, width) }

func addTwoTiles(t *tile, left, right, sums []float64, width int) {
	addTileGo(t, left, sums, width)
	addTileGo(t, right, sums[tileColumns:], width)
}

func widen(to []float64, from []uint8) { widenGo(to, from) }
