package metrics

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// byReplicate is the order of a cell's attempts, whatever order the rows had.
func byReplicate(a, b *attempt) int {
	if c := byNumber(a, b); c != 0 {
		return c
	}
	return cmp.Compare(a.facts(), b.facts())
}

// byNumber is byReplicate as far as it goes without hashing.
func byNumber(a, b *attempt) int {
	if a.replicate != b.replicate {
		return cmp.Compare(a.replicate, b.replicate)
	}
	return cmp.Or(cmp.Compare(a.rerun, b.rerun), cmp.Compare(a.when, b.when))
}

// sortByReplicate hashes only the attempts that tie, and each of them once.
func sortByReplicate(attempts []*attempt) {
	type hashed struct {
		facts uint64
		*attempt
	}
	slices.SortFunc(attempts, byNumber)
	for tied := range runs(attempts, func(a, b *attempt) bool { return byNumber(a, b) == 0 }) {
		if len(tied) == 1 {
			continue
		}
		all := mapped(tied, func(a *attempt) hashed { return hashed{a.facts(), a} })
		slices.SortFunc(all, func(a, b hashed) int { return cmp.Compare(a.facts, b.facts) })
		for i := range all {
			tied[i] = all[i].attempt
		}
	}
}

// repeats reports whether the two are one attempt that was read twice. Rows built in
// code often leave the replicate at 0 and may well be alike. Rows from files that
// agree to the nanodollar are not alike by chance.
func (a *attempt) repeats(b *attempt) bool {
	if byNumber(a, b) != 0 {
		return false
	}
	paid := !a.list.orZero().IsZero() || !a.recorded.orZero().IsZero()
	return (a.rowID != "" || a.when != 0 || a.file != "" && paid) && a.facts() == b.facts()
}

// facts is a hash of all that the row observed. It orders attempts that nothing else
// does, and so the terms of sums: a change to it moves the last digits of stored results.
func (a *attempt) facts() uint64 {
	var h uint64
	add := func(values ...int64) {
		for _, v := range values {
			h = stat.Mix(h+1) ^ uint64(v)
		}
	}
	addFloats := func(values ...float64) {
		for _, v := range values {
			add(int64(math.Float64bits(v)))
		}
	}
	for _, text := range [...]string{a.rowID, a.run, a.phase, a.cohort, string(a.stop), a.void, string(a.outcome)} {
		add(int64(len(text)))
		for ; text != ""; text = text[min(8, len(text)):] {
			var word [8]byte
			copy(word[:], text)
			add(int64(binary.LittleEndian.Uint64(word[:])))
		}
	}
	add(int64(a.replicate), int64(a.rerun), a.when, a.judge.Nanos(), a.unsettled.Nanos(), a.overrun.Nanos())
	for _, x := range [...]amount{a.list, a.recorded, a.gateway} {
		add(x.opt().Or(schema.Nanos(-1)).Nanos())
	}
	if u, ok := a.usage.Get(); ok {
		add(u.Input, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Output, u.Reasoning.Or(-1))
	}
	if passed, ok := a.firstPassed.Get(); ok {
		addFloats(indicator(passed))
	}
	if a.rubric != nil {
		addFloats(a.rubric.capped, a.rubric.zeroed, indicator(a.rubric.gateFailed))
	}
	addFloats(a.credit)
	addFloats(a.effort[:]...)
	return h
}

// taskOrder places the tasks of one reader's attempts in order of name.
type taskOrder struct {
	names  []string
	places []int // by taskID
}

func orderTasks[T any](items []T, of func(T) *setting) (o taskOrder) {
	var found []*setting
	for _, item := range items {
		s := of(item)
		for len(o.places) <= s.taskID {
			o.places = append(o.places, -1)
		}
		if o.places[s.taskID] < 0 {
			o.places[s.taskID], found = 0, append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b *setting) int { return strings.Compare(a.task.Name, b.task.Name) })
	for place, s := range found {
		o.places[s.taskID], o.names = place, append(o.names, s.task.Name)
	}
	return o
}

func (o taskOrder) of(s *setting) int { return o.places[s.taskID] }

// sortedByKey is a stable sort, in linear time, by a key that is below keys.
func sortedByKey[T any](items []T, keys int, key func(T) int) []T {
	starts, known := make([]int, keys+1), make([]int32, len(items))
	for i, item := range items {
		known[i] = int32(key(item))
		starts[known[i]+1]++
	}
	for k := range keys {
		starts[k+1] += starts[k]
	}
	sorted := make([]T, len(items))
	for i, k := range known {
		sorted[starts[k]] = items[i]
		starts[k]++
	}
	return sorted
}

// runs yields the stretches of items that are alike.
func runs[T any](items []T, alike func(first, later T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for start := 0; start < len(items); {
			end := start + 1
			for end < len(items) && alike(items[start], items[end]) {
				end++
			}
			if !yield(items[start:end:end]) {
				return
			}
			start = end
		}
	}
}

// cached returns f with its answers remembered.
func cached[K comparable, V any](f func(K) V) func(K) V {
	known := map[K]V{}
	return func(key K) V {
		v, ok := known[key]
		if !ok {
			v = f(key)
			known[key] = v
		}
		return v
	}
}
