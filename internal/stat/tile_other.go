//go:build !amd64 || purego

package stat

func tile(counts, panel, sums []float64, tasks, width int) {
	tileGo(counts, panel, sums, tasks, width)
}
