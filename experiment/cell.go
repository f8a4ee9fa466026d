package experiment

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Cell is a place for one scored attempt. Its first five fields identify it, and
// all are copied to its rows.
type Cell struct {
	Task, Policy  string // their names
	Phase, Cohort string
	Replicate     int

	Limits      schema.Limits
	Pressure    string
	Calibration *schema.Calibration
	Labels      map[string]string

	// tried counts the policy's earlier attempts in a live episode. It varies the
	// seed, or a stand-in would only repeat itself.
	tried uint64
}

// group identifies the replicates of one task and policy.
type group struct{ task, policy, phase, cohort string }

type cellKey struct {
	group
	replicate int
}

func (c Cell) key() cellKey { return cellKey{group{c.Task, c.Policy, c.Phase, c.Cohort}, c.Replicate} }

func keyOf(r *schema.Row) cellKey {
	return cellKey{group{r.Task.Name, r.Label(), r.Phase, r.Cohort}, r.Replicate}
}

// labelled returns the cell with one more label.
func (c Cell) labelled(key, value string) Cell {
	labels := map[string]string{key: value}
	maps.Copy(labels, c.Labels)
	c.Labels = labels
	return c
}

// draw is a seeded random value that depends on nothing but its names, so an
// order by it is the same whatever else is in the plan.
func draw(seed uint64, names ...any) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %#v", seed, names))
	return sum[:]
}

// shuffled returns the cells in random order, one replicate after another and
// one task at a time. A run that stops early has then tried its policies on the
// same tasks.
func shuffled(cells []Cell, seed uint64) []Cell {
	type drawn struct {
		cell *Cell
		lot  []byte
	}
	lots := make([]drawn, len(cells))
	for i := range cells {
		c := &cells[i]
		lots[i] = drawn{c, append(draw(seed, c.Replicate, c.Task), draw(seed, c.Replicate, c.Task, c.Policy, c.Phase, c.Cohort)...)}
	}
	slices.SortFunc(lots, func(a, b drawn) int {
		return cmp.Or(cmp.Compare(a.cell.Replicate, b.cell.Replicate), bytes.Compare(a.lot, b.lot))
	})
	ordered := make([]Cell, len(cells))
	for i, l := range lots {
		ordered[i] = *l.cell
	}
	return ordered
}
