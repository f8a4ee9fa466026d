//go:build !purego

package stat

import "golang.org/x/sys/cpu"

// Go does not vectorise loops, and every interval spends its time in these:
// BenchmarkTile shows what the assembly earns. It checks no bounds, so its callers do.

func addTile(t *tile, panel, sums []float64, width int) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		addTileGo(t, panel, sums, width)
		return
	}
	const half = tileRows / 2
	tasks := len(panel) / tileColumns
	_, _ = t[(tileRows-1)*span+tasks-1], sums[(tileRows-1)*width+tileColumns-1]
	addRowsAVX2(&t[0], &panel[0], &sums[0], tasks, width)
	addRowsAVX2(&t[half*span], &panel[0], &sums[half*width], tasks, width)
}

// addTwoTiles is addTile for two panels whose sums lie side by side.
func addTwoTiles(t *tile, left, right, sums []float64, width int) {
	if !cpu.X86.HasAVX512F {
		addTile(t, left, sums, width)
		addTile(t, right, sums[tileColumns:], width)
		return
	}
	tasks := len(left) / tileColumns
	_, _, _ = t[(tileRows-1)*span+tasks-1], right[len(left)-1], sums[(tileRows-1)*width+2*tileColumns-1]
	addRowsAVX512(&t[0], &left[0], &right[0], &sums[0], tasks, width)
}

func widen(to []float64, from []uint8) {
	if n := len(to) &^ 3; n > 0 && cpu.X86.HasAVX2 {
		widenAVX2(&to[0], &from[:n][0], n)
		to, from = to[n:], from[n:]
	}
	widenGo(to, from)
}

// addRowsAVX512 is addTwoTiles.
//
//go:noescape
func addRowsAVX512(rows, left, right, sums *float64, tasks, width int)

// addRowsAVX2 is addTileGo for six rows.
//
//go:noescape
func addRowsAVX2(rows, panel, sums *float64, tasks, width int)

// widenAVX2 is widenGo for a positive multiple of four entries.
//
//go:noescape
func widenAVX2(to *float64, from *uint8, n int)
