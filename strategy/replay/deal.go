package replay

import (
	"cmp"
	"hash/fnv"
	"slices"
	"sync"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/strategy/internal/chance"
)

// A deal is what the folds of one split share.
type deal struct {
	seed  uint64
	folds []int           // by task
	draws func() []uint64 // by task
}

// A dealer keeps the latest deal, since the folds of a split are fitted one after another.
type dealer struct {
	study *study

	mu     sync.Mutex
	latest deal
}

func (d *dealer) deal(split int) deal {
	s := d.study
	seed := stat.Mix(stat.Mix(s.opts.Seed) + uint64(split))
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest.folds == nil || d.latest.seed != seed {
		d.latest = deal{seed, s.folds(seed), sync.OnceValue(func() []uint64 { return s.draws(seed) })}
	}
	return d.latest
}

func (s *study) draws(seed uint64) []uint64 {
	draws := make([]uint64, len(s.tasks))
	for t := range s.tasks {
		draws[t] = chance.Draw(seed, s.tasks[t].Name)
	}
	return draws
}

// folds returns each task's fold. It reads only names, so no outcome can move a task.
func (s *study) folds(seed uint64) []int {
	type place struct {
		key  uint64
		task int
	}
	order := make([]place, len(s.tasks))
	for t := range s.tasks {
		h := fnv.New64a()
		h.Write([]byte(s.tasks[t].Name))
		order[t] = place{stat.Mix(h.Sum64() ^ seed), t}
	}
	slices.SortFunc(order, func(a, b place) int {
		if a.key == b.key {
			return a.task - b.task
		}
		return cmp.Compare(a.key, b.key)
	})
	folds := make([]int, len(order))
	for i, p := range order {
		folds[p.task] = i % s.opts.Folds
	}
	return folds
}
