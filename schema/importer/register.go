package importer

import (
	"fmt"

	"github.com/assay-eval/assay/schema"
)

// numbering says where a row's replicate number comes from.
type numbering uint8

const (
	unnumbered numbering = iota // its source has none, so it takes the next
	numbered                    // its source gave it
	ledgered                    // Assay gave it, and an episode may use it more than once
)

// A register remembers enough of each row to find duplicates and number
// replicates. It holds no pointers, so the garbage collector never walks it.
//
// Most files give a cell's replicates in rising order, and then no row can clash
// with an earlier one. Such rows are only noted in a log. A cell's notes move to
// the maps, which are slower and larger, once a row of it comes out of order.
type register struct {
	hasher
	files []string

	numbers map[hash]int32 // of the cells
	cells   pages[cell]
	log     pages[note]

	rows  map[content]place
	slots map[slot]claim // by the declared replicate, within a file
	used  map[slot]int32 // the file, by the final replicate
}

// A cell is what replicates are counted within: a task, policy, phase and cohort.
type cell struct {
	next    int   // the replicate after the highest that counts
	highest int32 // that a row in the log declared
	latest  int32 // its last note in the log, or noNote, or inMaps
}

const (
	noNote = -1
	inMaps = -2
)

// A note is what the register knows of one row.
type note struct {
	place
	content, attempt uint64
	replicate        int32
	earlier          int32 // the cell's note before it
	claims, counts   bool  // it takes its declared replicate, and its final one
}

type place struct{ file, line int32 }

type content struct {
	cell int32
	hash uint64
}

type slot struct{ cell, file, replicate int32 }

type claim struct {
	line    int32
	attempt uint64 // what tells attempts apart, if the source records it
}

// pages is a list that grows without copying.
type pages[T any] struct {
	pages [][]T
	len   int32
}

const pageSize = 1024

func (p *pages[T]) at(i int32) *T { return &p.pages[i/pageSize][i%pageSize] }

func (p *pages[T]) add(v T) int32 {
	if p.len%pageSize == 0 {
		p.pages = append(p.pages, make([]T, pageSize))
	}
	*p.at(p.len) = v
	p.len++
	return p.len - 1
}

func newRegister() *register {
	return &register{
		hasher: newHasher(), numbers: map[hash]int32{},
		rows: map[content]place{}, slots: map[slot]claim{}, used: map[slot]int32{},
	}
}

// admit refuses a duplicate, and gives the row a replicate number of its own.
func (r *reader) admit(row *schema.Row, how numbering) error {
	g := r.register
	if len(g.files) == 0 || g.files[len(g.files)-1] != row.Origin.File {
		g.files = append(g.files, row.Origin.File)
	}
	in, n := g.cellOf(row), g.noteOf(row, how)
	c := g.cells.at(in)
	if c.latest == noNote || c.latest != inMaps && how != unnumbered && n.replicate > c.highest {
		if c.highest = n.replicate; how == unnumbered {
			row.Replicate, n.replicate = 0, 0
		}
		n.earlier = c.latest
		c.latest = g.log.add(n)
	} else {
		g.moveToMaps(in)
		if err := r.check(row, in, n, how); err != nil {
			return err
		}
	}
	if n.counts {
		c.next = max(c.next, row.Replicate+1)
	}
	return nil
}

func (g *register) cellOf(row *schema.Row) int32 {
	key := g.cellHash(row)
	in, ok := g.numbers[key]
	if !ok {
		in = g.cells.add(cell{latest: noNote})
		g.numbers[key] = in
	}
	return in
}

func (g *register) noteOf(row *schema.Row, how numbering) note {
	// A retry takes the number of the attempt that did not count.
	kind := row.Stop.Kind()
	counts := how == unnumbered || row.Void == "" && kind != schema.KindFault && kind != schema.KindWallClock
	return note{
		place:   place{int32(len(g.files) - 1), int32(row.Origin.Line)},
		content: g.contentHash(row), attempt: g.attemptHash(row),
		replicate: int32(row.Replicate), claims: counts && how == numbered, counts: counts,
	}
}

func (g *register) moveToMaps(in int32) {
	c := g.cells.at(in)
	for at := c.latest; at >= 0; at = g.log.at(at).earlier {
		n := g.log.at(at)
		g.rows[content{in, n.content}] = n.place
		if n.claims {
			g.slots[slot{in, n.file, n.replicate}] = claim{n.line, n.attempt}
		}
		if n.counts {
			g.used[slot{cell: in, replicate: n.replicate}] = n.file
		}
	}
	c.latest = inMaps
}

// check is admit for a row of a cell that is in the maps.
func (r *reader) check(row *schema.Row, in int32, n note, how numbering) error {
	g := r.register
	if err := r.checkContent(row, in, n, how); err != nil || !n.counts {
		return err
	}
	if n.claims {
		if err := g.claim(row, in, n); err != nil {
			return err
		}
	}
	if how == unnumbered {
		row.Replicate = g.cells.at(in).next
	} else if file, taken := g.used[slot{cell: in, replicate: n.replicate}]; taken && (how == numbered || file != n.file) {
		r.warn("replicates_renumbered", "%s: some attempts have the task, policy and replicate number of earlier ones, and count as further replicates", row.Origin.File)
		row.Replicate = g.cells.at(in).next
	}
	g.used[slot{cell: in, replicate: int32(row.Replicate)}] = n.file
	return nil
}

func (r *reader) checkContent(row *schema.Row, in int32, n note, how numbering) error {
	g := r.register
	at, seen := g.rows[content{in, n.content}]
	if !seen {
		g.rows[content{in, n.content}] = n.place
		return nil
	}
	first, advice := schema.Origin{File: g.files[at.file], Line: int(at.line)}, ""
	if row.ID == "" && (how == unnumbered || first.File != row.Origin.File) {
		if r.opts.AcceptIdentical {
			return nil
		}
		advice = ", or set Options.AcceptIdentical if they are separate attempts"
	}
	return &schema.Fault{Kind: schema.FaultDuplicate, Origin: row.Origin, Message: fmt.Sprintf(
		"duplicate of the row at %s (task %q, %s): remove one%s", first, row.Task.Name, row.Label(), advice)}
}

// claim refuses a second result for a replicate, unless the file shows by a
// name or a time that it is of another attempt.
func (g *register) claim(row *schema.Row, in int32, n note) error {
	key := slot{in, n.file, n.replicate}
	if first, taken := g.slots[key]; taken && first.attempt == n.attempt {
		return &schema.Fault{Kind: schema.FaultDuplicate, Origin: row.Origin, Message: fmt.Sprintf(
			"duplicate: line %d has another result for replicate %d of task %q and %s: remove or renumber one",
			first.line, row.Replicate, row.Task.Name, row.Label())}
	}
	g.slots[key] = claim{n.line, n.attempt}
	return nil
}
