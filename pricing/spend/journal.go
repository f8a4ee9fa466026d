package spend

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const entryVersion = 1

// The events.
const (
	reserve = "reserve"
	settle  = "settle"
)

// entry is a line of the journal.
type entry struct {
	Version int          `json:"version"`
	Event   string       `json:"event"`
	Account string       `json:"account"`
	Number  int          `json:"number"`
	USD     schema.USD   `json:"usd"`
	Over    schema.USD   `json:"over,omitzero"`
	Row     *schema.Row  `json:"row,omitzero"` // on an attempt's first entry
	Call    *schema.Call `json:"call,omitzero"`

	// Unreserved marks a settlement that had no reservation.
	Unreserved bool `json:"unreserved,omitzero"`
}

// write shuts the wall if the entry cannot be stored, since no call may be sent
// that a restart would not know about.
func (w *Wall) write(e entry) error {
	if w.log == nil {
		return nil
	}
	e.Version = entryVersion
	err := w.log.Append(e)
	if err != nil {
		err = fmt.Errorf("spend cannot be recorded, so no more calls are made: %w", err)
		w.Shut(err)
	}
	return err
}

// Open returns a wall that keeps its journal at path, and goes on from what is
// there. A reservation is on disk before its call is sent. The file is locked
// against other processes until [Wall.Close].
//
// The rows, if any, are those of the attempts that have ended. One that the
// journal does not know counts in full, so deleting the journal frees no money.
func Open(path string, limit schema.USD, rows ...schema.Row) (*Wall, error) {
	log, err := journal.Open(path)
	if err != nil {
		return nil, err
	}
	past, err := replayJournal(path, rows)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	w := New(limit)
	w.log, w.totals = log, past.Totals
	w.lost = slices.DeleteFunc(past.order, func(a *replayed) bool { return a.head == nil })
	return w, nil
}

// Read returns the totals that [Open] would start from. It writes nothing.
func Read(path string, rows ...schema.Row) (Totals, error) {
	past, err := replayJournal(path, rows)
	return past.Totals, err
}

// replayJournal counts a reservation that was never settled in full.
func replayJournal(path string, rows []schema.Row) (replay, error) {
	r := replay{recorded: map[string]bool{}, accounts: map[string]*replayed{}}
	for i := range rows {
		r.recorded[rows[i].ID] = true
	}
	if err := r.read(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return replay{}, err
	}
	for _, a := range r.order {
		for _, number := range slices.Sorted(maps.Keys(a.open)) {
			held := a.open[number]
			r.book(a, settlement{call: schema.Call{Step: nextStep(a.calls), Fault: lostFault, Unsettled: held}, charge: held})
		}
	}
	for i := range rows {
		if r.accounts[rows[i].ID] == nil {
			r.add(settlement{call: schema.Call{Unsettled: rows[i].Cost.Unsettled}, charge: Charge(rows[i].Cost)})
		}
	}
	return r, nil
}

type replay struct {
	Totals
	recorded map[string]bool
	accounts map[string]*replayed
	order    []*replayed
}

type replayed struct {
	id    string
	head  *schema.Row // nil unless it is an attempt with no row
	open  map[int]schema.USD
	calls []schema.Call

	reserved int // the number of its last reservation
	spent    schema.USD
}

func (r *replay) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = journal.Scan(path, file, r.visit)
	return err
}

func (r *replay) visit(_ int, line []byte) error {
	var e entry
	err := json.Unmarshal(line, &e)
	if err != nil {
		err = fmt.Errorf("the line is damaged (%w), so the spend is unknown: restore the file", err)
	}
	if err := versioned.CheckVersion("spend record", e.Version, entryVersion, err); err != nil {
		return err
	}
	a := r.accounts[e.Account]
	if a == nil {
		a = &replayed{id: e.Account, open: map[int]schema.USD{}}
		r.accounts[e.Account], r.order = a, append(r.order, a)
	}
	if e.Row != nil && !r.recorded[e.Account] {
		a.head = e.Row
	}
	a.reserved = max(a.reserved, e.Number)
	switch {
	case e.USD.Less(schema.USD{}):
		return fmt.Errorf("the amount %v is negative", e.USD)
	case e.Event == reserve:
		a.open[e.Number] = e.USD
	case e.Event == settle && e.Call != nil:
		delete(a.open, e.Number)
		r.book(a, settlement{call: *e.Call, charge: e.USD, over: e.Over, unreserved: e.Unreserved})
	default:
		return fmt.Errorf("%q is not a whole reserve or settle event", e.Event)
	}
	return nil
}

func (r *replay) book(a *replayed, s settlement) {
	r.add(s)
	if a.head != nil {
		a.calls, a.spent = append(a.calls, s.call), a.spent.Add(s.charge)
	}
}
