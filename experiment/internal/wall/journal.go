package wall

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
	Row     *schema.Row  `json:"row,omitzero"` // on an attempt's first reservation
	Call    *schema.Call `json:"call,omitzero"`
}

// write shuts the wall if the entry cannot be stored, since no call may be sent
// that a restart would not know about.
func (w *Wall) write(e entry) error {
	e.Version = entryVersion
	err := w.log.Append(e)
	if err != nil {
		err = fmt.Errorf("spend cannot be recorded, so no more calls are made: %w", err)
		w.Shut(err)
	}
	return err
}

// History is what a journal says of earlier processes.
type History struct {
	Totals
	// Lost holds the attempts that reserved money and have no row: each one's
	// head, with its calls.
	Lost []schema.Row

	accounts map[string]*replayed
}

// Open continues the journal at path from its history, or creates it. A missing
// limit means that there is none.
func Open(path string, limit schema.Opt[schema.USD], past Totals) (*Wall, error) {
	log, err := journal.Open(path)
	if err != nil {
		return nil, err
	}
	return &Wall{limit: limit, log: log, totals: past}, nil
}

// Read replays the journal at path, if there is one, against the ledger's rows.
// A reservation that was never settled counts in full, and so does a row that
// the journal does not know, so deleting the journal frees no money.
func Read(path string, rows []schema.Row) (History, error) {
	r := replay{recorded: map[string]bool{}, History: History{accounts: map[string]*replayed{}}}
	for i := range rows {
		r.recorded[rows[i].ID] = true
	}
	if err := r.read(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return History{}, err
	}
	for _, id := range r.order {
		a := r.accounts[id]
		for _, number := range slices.Sorted(maps.Keys(a.open)) {
			held := a.open[number]
			r.book(a, settlement{call: schema.Call{Step: nextStep(a.calls), Fault: lostFault, Unsettled: held}, charge: held})
		}
		if a.head != nil {
			a.head.Calls = a.calls
			r.Lost = append(r.Lost, *a.head)
		}
	}
	for i := range rows {
		if r.accounts[rows[i].ID] == nil {
			r.add(settlement{call: schema.Call{Unsettled: rows[i].Cost.Unsettled}, charge: Charge(rows[i].Cost)})
		}
	}
	maps.DeleteFunc(r.accounts, func(_ string, a *replayed) bool { return a.head == nil })
	return r.History, nil
}

// Charge returns what an attempt counts for against the wall.
func Charge(c schema.Cost) schema.USD {
	list, recorded := c.List.Or(schema.USD{}), c.Recorded.Or(schema.USD{})
	if list.Less(recorded) {
		list = recorded
	}
	return list.Add(c.Judge).Add(c.Unsettled)
}

type replay struct {
	History
	recorded map[string]bool
	order    []string
}

type replayed struct {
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
		err = fmt.Errorf("the line is damaged (%w), so the run's spend is unknown: restore the file", err)
	}
	if err := versioned.CheckVersion("spend record", e.Version, entryVersion, err); err != nil {
		return err
	}
	a := r.accounts[e.Account]
	if a == nil {
		a = &replayed{open: map[int]schema.USD{}}
		r.accounts[e.Account], r.order = a, append(r.order, e.Account)
	}
	if e.Row != nil && !r.recorded[e.Account] {
		a.head = e.Row
	}
	switch {
	case e.USD.Less(schema.USD{}):
		return fmt.Errorf("the amount %v is negative", e.USD)
	case e.Event == reserve:
		a.open[e.Number], a.reserved = e.USD, max(a.reserved, e.Number)
	case e.Event == settle && e.Call != nil:
		delete(a.open, e.Number)
		r.book(a, settlement{call: *e.Call, charge: e.USD, over: e.Over})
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
