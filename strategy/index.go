package strategy

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	// exactWork is the most multiplications that a search spends on comparing a
	// query with every stored vector.
	exactWork = 400_000

	// Beyond that, a cheaper measure shortlists this many candidates for each
	// neighbour wanted, and only those are compared exactly.
	shortlistFactor = 6

	// maxSketchBits keeps the shortlist as quick for long vectors as for short.
	maxSketchBits = 768
)

// index finds the stored vectors with the highest cosine to a query.
type index struct {
	dims    int
	vectors []vector

	// Sparse vectors are listed under each dimension that they use.
	postings [][]neighbour

	// Dense ones are sketched: one bit a dimension, set when above the mean. In a
	// long vector several dimensions are summed into each bit.
	mean     []float32
	sketches []uint64
}

func newIndex(dims int, vectors []vector) *index {
	x := &index{dims: dims, vectors: vectors}
	filled := 0
	for _, v := range vectors {
		filled += len(v.values)
	}
	if 2*filled <= dims*len(vectors) {
		x.post(filled)
	} else if filled > exactWork {
		x.sketchAll()
	}
	return x
}

func (x *index) post(filled int) {
	counts := make([]int, x.dims)
	for _, v := range x.vectors {
		for i := range v.values {
			counts[v.dim(i)]++
		}
	}
	x.postings = make([][]neighbour, x.dims)
	all := make([]neighbour, filled)
	for d, count := range counts {
		x.postings[d], all = all[:0:count], all[count:]
	}
	for task, v := range x.vectors {
		for i, value := range v.values {
			x.postings[v.dim(i)] = append(x.postings[v.dim(i)], neighbour{int32(task), value})
		}
	}
}

func (x *index) sketchAll() {
	x.mean = make([]float32, x.dims)
	for _, v := range x.vectors {
		for i, value := range v.values {
			x.mean[v.dim(i)] += value / float32(len(x.vectors))
		}
	}
	for _, v := range x.vectors {
		x.sketches = append(x.sketches, x.sketch(v.dense(x.dims))...)
	}
}

func (x *index) sketch(full []float32) []uint64 {
	var sums [maxSketchBits]float32
	for d, value := range full {
		sums[d%maxSketchBits] += value - x.mean[d]
	}
	words := make([]uint64, (min(x.dims, maxSketchBits)+63)/64)
	for d, sum := range sums {
		if sum > 0 {
			words[d/64] |= 1 << (d % 64)
		}
	}
	return words
}

// nearest returns up to k neighbours whose cosine, their weight, is positive.
func (x *index) nearest(query vector, k int) []neighbour {
	k = min(k, len(x.vectors))
	scores := make([]float32, len(x.vectors))
	exact := false
	switch {
	case x.postings != nil:
		exact = x.scorePostings(query, scores)
	case x.sketches != nil:
		x.scoreSketches(query, scores)
	default:
		full := query.dense(x.dims)
		for task, v := range x.vectors {
			scores[task] = v.dot(full)
		}
		exact = true
	}
	if exact {
		return highest(scores, k)
	}
	full := query.dense(x.dims)
	shortlist := highest(scores, shortlistFactor*k)
	clear(scores)
	for _, n := range shortlist {
		scores[n.task] = x.vectors[n.task].dot(full)
	}
	return highest(scores, k)
}

// scorePostings works from the rarest dimension, which tells most, to the
// commonest. It reports whether it reached the end within exactWork.
func (x *index) scorePostings(query vector, scores []float32) bool {
	order := make([]int, len(query.values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(len(x.postings[query.dim(a)])-len(x.postings[query.dim(b)]), a-b)
	})
	work := 0
	for _, i := range order {
		if work > exactWork {
			return false
		}
		list, value := x.postings[query.dim(i)], query.values[i]
		for _, n := range list {
			scores[n.task] += float32(value * n.weight)
		}
		work += len(list)
	}
	return true
}

// scoreSketches counts the bits on which the sketches agree.
func (x *index) scoreSketches(query vector, scores []float32) {
	want := x.sketch(query.dense(x.dims))
	for task := range scores {
		a, b := want, x.sketches[task*len(want):][:len(want)]
		differ := 0
		for len(a) >= 4 && len(b) >= 4 {
			differ += bits.OnesCount64(a[0]^b[0]) + bits.OnesCount64(a[1]^b[1]) +
				bits.OnesCount64(a[2]^b[2]) + bits.OnesCount64(a[3]^b[3])
			a, b = a[4:], b[4:]
		}
		for i := range a {
			differ += bits.OnesCount64(a[i] ^ b[i])
		}
		scores[task] = float32(x.dims - differ + 1)
	}
}

// highest returns the k highest positive scores in descending order. A tie goes
// to the earlier task.
func highest(scores []float32, k int) []neighbour {
	top := make([]neighbour, 0, k)
	var floor float32
	for task, score := range scores {
		if score <= floor {
			continue
		}
		if len(top) < k {
			top = append(top, neighbour{})
		}
		at := len(top) - 1
		for ; at > 0 && top[at-1].weight < score; at-- {
			top[at] = top[at-1]
		}
		top[at] = neighbour{int32(task), score}
		if len(top) == k {
			floor = top[k-1].weight
		}
	}
	return top
}
