package stat

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

// The sums must be exact, for then no kernel or processor can round them otherwise.
// Each is worked out again from its whole row, backwards and unfused.
func TestProductsAreExact(t *testing.T) {
	const seed, rows = 9, blockRows + tileRows + 1
	counts := func(s stream, row []float64) {
		drawn := make([]int32, len(row))
		drawCounts(s, drawn)
		for task, n := range drawn {
			row[task] = float64(n)
		}
	}
	for name, c := range map[string]struct {
		matrix randomMatrix
		whole  func(stream, []float64)
	}{"counts": {countMatrix(seed), counts}, "weights": {weightMatrix(seed), drawWeights}, "signs": {signMatrix(seed), drawSigns}} {
		for _, tasks := range []int{0, 1, 3, span, span + 1, 511} {
			columns := randomColumns(rand.New(rand.NewPCG(2, uint64(tasks))), 2*tileColumns+3, tasks)
			columns = slices.Concat(slices.Insert(columns, 4, columns[1]), passColumns(tasks))
			got := make([][]float64, rows)
			multiply(columns, rows, c.matrix, func(i int, sums []float64) { got[i] = slices.Clone(sums) })
			panels, row := pack(columns, bits.Len(uint(tasks*c.matrix.mean))), make([]float64, tasks)
			for i := range rows {
				c.whole(newStream(seed, i), row)
				want := make([]float64, len(columns))
				for k := range want {
					for task, x := range slices.Backward(row) {
						want[k] += float64(x * panels[k/tileColumns][task*tileColumns+k%tileColumns])
					}
				}
				if !slices.Equal(got[i], want) {
					t.Fatalf("%s of %d tasks, row %d:\n got %v\nwant %v", name, tasks, i, got[i], want)
				}
			}
		}
	}
}

// passColumns hold one value or zero. They fill more than a float64's lanes, and
// include ones that are full, empty, negative, or on the same tasks as another.
func passColumns(tasks int) (columns [][]float64) {
	for every := 1; every <= 30; every++ {
		for _, value := range []float64{1.0 / 3, 7e-200 * float64(every%4-1)} {
			column := make([]float64, tasks)
			for task := every / 3; task < tasks; task += every {
				column[task] = value
			}
			columns = append(columns, column)
		}
	}
	return columns
}
