package importer

import (
	"fmt"
	"hash/maphash"

	"github.com/assay-eval/assay/schema"
)

// numbering says where a row's replicate number comes from.
type numbering int

const (
	unnumbered numbering = iota // its source has none, so it takes the next
	numbered                    // its source gave it
	ledgered                    // Assay gave it, and an episode may use it more than once
)

// A hash stands in for a key, so that the register keeps none of a row's strings.
type hash [2]uint64

// A register remembers enough of each row to find duplicates and number
// replicates.
type register struct {
	seeds [2]maphash.Seed
	files []string

	// The maps hold no pointers, so the garbage collector never walks them.
	rows  map[hash]place // by content
	slots map[slot]claim // by the declared replicate, within a file
	used  map[slot]int32 // the file, by the final replicate
	next  map[hash]int   // by cell
}

type place struct{ file, line int32 }

type slot struct {
	cell            hash
	file, replicate int32
}

type claim struct {
	line    int
	attempt uint64 // what tells attempts apart, if the source records it
}

// A cell is what replicates are counted within.
type cell struct {
	task, label, phase, cohort string
	policy                     schema.ID
}

func newRegister() *register {
	return &register{
		seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		rows:  map[hash]place{}, slots: map[slot]claim{}, used: map[slot]int32{}, next: map[hash]int{},
	}
}

func hashOf[T comparable](g *register, key T) hash {
	return hash{maphash.Comparable(g.seeds[0], key), maphash.Comparable(g.seeds[1], key)}
}

// admit refuses a duplicate, and gives the row a replicate number of its own.
func (r *reader) admit(row *schema.Row, how numbering) error {
	g := r.register
	if len(g.files) == 0 || g.files[g.file()] != row.Origin.File {
		g.files = append(g.files, row.Origin.File)
	}
	in := hashOf(g, cell{row.Task.Name, row.Label(), row.Phase, row.Cohort, row.PolicyID})
	if err := r.checkContent(row, in, how); err != nil {
		return err
	}
	// A retry takes the number of the attempt that did not count.
	if kind := row.Stop.Kind(); how != unnumbered && (row.Void != "" || kind == schema.KindFault || kind == schema.KindWallClock) {
		return nil
	}
	if how == numbered {
		if err := g.claim(row, in); err != nil {
			return err
		}
	}
	file, taken := g.used[slot{cell: in, replicate: int32(row.Replicate)}]
	switch {
	case how == unnumbered:
		row.Replicate = g.next[in]
	case taken && (how == numbered || file != g.file()):
		r.warn("replicates_renumbered", "%s: some attempts have the task, policy and replicate number of earlier ones, and count as further replicates", row.Origin.File)
		row.Replicate = g.next[in]
	}
	g.used[slot{cell: in, replicate: int32(row.Replicate)}] = g.file()
	g.next[in] = max(g.next[in], row.Replicate+1)
	return nil
}

// file returns the number of the file that is being read.
func (g *register) file() int32 { return int32(len(g.files) - 1) }

func (r *reader) checkContent(row *schema.Row, in hash, how numbering) error {
	g := r.register
	content := g.content(row, in)
	at, seen := g.rows[content]
	if !seen {
		g.rows[content] = place{g.file(), int32(row.Origin.Line)}
		return nil
	}
	first := schema.Origin{File: g.files[at.file], Line: int(at.line)}
	message := fmt.Sprintf("duplicate of the row at %s (task %q, %s): remove one", first, row.Task.Name, row.Label())
	if row.ID == "" && (how == unnumbered || first.File != row.Origin.File) {
		if r.opts.AcceptIdentical {
			return nil
		}
		message += ", or set Options.AcceptIdentical if they are separate attempts"
	}
	return &schema.Fault{Kind: schema.FaultDuplicate, Origin: row.Origin, Message: message}
}

// content hashes what a row says, however its source spelt it. A row with an ID
// is the same attempt even if a copy of it has lost its run's name or its labels.
func (g *register) content(row *schema.Row, in hash) hash {
	var labels uint64
	var run string
	if row.ID == "" {
		run = row.Provenance.Run
		for name, value := range row.Labels {
			labels += maphash.Comparable(g.seeds[0], [2]string{name, value})
		}
	}
	return hashOf(g, struct {
		in               hash
		attempt, labels  uint64
		replicate, rerun int
		passed           bool
		stop             schema.Stop
		void, model      string
		score, seconds   schema.Opt[float64]
		steps, turns     schema.Opt[int]
		usage            schema.Opt[schema.Usage]
		cost             schema.Opt[schema.USD]
	}{
		in, g.attempt(row, run), labels, row.Replicate, row.Rerun, row.Passed, row.Stop, row.Void, row.Model.Name,
		row.Score, row.Seconds, row.Steps, row.Turns, row.Usage, row.Cost.Recorded,
	})
}

func (g *register) attempt(row *schema.Row, run string) uint64 {
	return maphash.Comparable(g.seeds[0], struct {
		id, run           string
		started, finished int64
	}{row.ID, run, row.Started.UnixMicro(), row.Finished.UnixMicro()})
}

// claim refuses a second result for a replicate, unless the file shows by a
// name or a time that it is of another attempt.
func (g *register) claim(row *schema.Row, in hash) error {
	key, mine := slot{in, g.file(), int32(row.Replicate)}, claim{row.Origin.Line, g.attempt(row, row.Provenance.Run)}
	if first, taken := g.slots[key]; taken && first.attempt == mine.attempt {
		return &schema.Fault{Kind: schema.FaultDuplicate, Origin: row.Origin, Message: fmt.Sprintf(
			"duplicate: line %d has another result for replicate %d of task %q and %s: remove or renumber one",
			first.line, row.Replicate, row.Task.Name, row.Label())}
	}
	g.slots[key] = mine
	return nil
}
