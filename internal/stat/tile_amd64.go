//go:build !purego

package stat

import "golang.org/x/sys/cpu"

func tile(counts, panel, sums []float64, tasks, width int) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		tileGo(counts, panel, sums, tasks, width)
		return
	}
	// The assembly checks no bounds, so check them here.
	_, _, _ = counts[tileRows*tasks-1], panel[tileColumns*tasks-1], sums[(tileRows-1)*width+tileColumns-1]
	tileFMA(&counts[0], &panel[0], &sums[0], tasks, width)
}

// tileFMA is tileGo for one task or more. Go does not vectorise loops, and every
// interval spends its time here: BenchmarkTile shows what the assembly earns.
//
//go:noescape
func tileFMA(counts, panel, sums *float64, tasks, width int)
