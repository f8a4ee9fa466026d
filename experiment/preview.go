package experiment

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
	"github.com/assay-eval/assay/strategy"
)

// Preview is what running a plan would do.
type Preview struct {
	Mode       Mode            `json:"mode"`
	Tasks      []string        `json:"tasks"`
	Replicates int             `json:"replicates"`
	Policies   []PolicyPreview `json:"policies"`

	// Attempts is the most that are left to make, reruns aside, and Worst the most
	// that they can cost if no wall stops them. Only the wall bounds a saved
	// strategy: it is shown asking for each policy once, and Worst is missing.
	Attempts int                    `json:"attempts"`
	Worst    schema.Opt[schema.USD] `json:"worst_case_usd"`

	Spent  schema.USD             `json:"spent_usd"`
	MaxUSD schema.Opt[schema.USD] `json:"max_usd"`

	// AtMost is the lesser of Worst and what the wall has left.
	AtMost schema.Opt[schema.USD] `json:"at_most_usd"`
}

// PolicyPreview is one policy's part of a [Preview].
type PolicyPreview struct {
	Name     string                 `json:"name"`
	StandIn  bool                   `json:"stand_in"`
	Done     int                    `json:"done"`
	Attempts int                    `json:"attempts"`
	Worst    schema.Opt[schema.USD] `json:"worst_case_usd"`
}

// Preview says what [Run.Collect] would do in dir, or why it would be refused.
// It needs no key or sandbox and writes nothing. An empty dir means a new run.
func (p *Plan) Preview(dir string) (Preview, error) {
	v := Preview{Mode: p.Mode, Replicates: p.config.Replicates, MaxUSD: p.MaxUSD, Worst: schema.Sum[schema.USD]()}
	b := newBook(p)
	if dir != "" {
		var err error
		if b, v.Spent, err = p.inspect(dir); err != nil {
			return Preview{}, err
		}
	}
	for _, t := range p.Tasks {
		v.Tasks = append(v.Tasks, t.Name)
	}
	left, err := p.left(b, dir, v.Tasks)
	if err != nil {
		return Preview{}, err
	}
	for _, policy := range p.Policies {
		own := slices.DeleteFunc(slices.Clone(left), func(c Cell) bool { return c.Policy != policy.Name })
		part := PolicyPreview{Name: policy.Name, StandIn: policy.Model.StandIn, Attempts: len(own), Worst: p.worstOf(own)}
		for _, row := range b.rows {
			if row.Label() == policy.Name && b.final(row) {
				part.Done++
			}
		}
		v.Policies = append(v.Policies, part)
		v.Attempts, v.Worst = v.Attempts+part.Attempts, schema.Sum(v.Worst, part.Worst)
	}
	if p.live.digest != "" && v.Attempts > 0 {
		v.Worst = schema.Opt[schema.USD]{}
	}
	v.AtMost = v.Worst
	if limit, ok := p.MaxUSD.Get(); ok {
		room := schema.Nanos(max(limit.Sub(v.Spent).Nanos(), 0))
		if room.Less(v.Worst.Or(room.Add(schema.Nanos(1)))) {
			v.AtMost = schema.Some(room)
		}
	}
	return v, nil
}

// inspect reads a folder as a run would leave it before its first attempt.
func (p *Plan) inspect(dir string) (_ *book, spent schema.USD, _ error) {
	b, err := readBook(dir, p)
	if err != nil {
		return nil, spent, err
	}
	m, err := readManifest(dir)
	if err != nil {
		return nil, spent, err
	}
	if _, err := m.advance(p, b); err != nil {
		return nil, spent, changed(dir, err)
	}
	changes, err := b.reconcile(p, p.scope(p.Mode, p.live))
	if err != nil {
		return nil, spent, changed(dir, err)
	}
	totals, err := spend.Read(filepath.Join(dir, spendFile), b.rows...)
	if err != nil {
		return nil, spent, err
	}
	return b, totals.Spent, b.amend(changes, nil)
}

// left returns the cells that the plan's mode may still run.
func (p *Plan) left(b *book, dir string, tasks []string) (left []Cell, _ error) {
	switch p.Mode {
	case Ladder:
		for _, climb := range p.climbs(tasks) {
			left = append(left, climb.left(b)...)
		}
	case Live:
		return p.leftLive(b, dir, tasks)
	default:
		left = b.missing(p.Cells())
	}
	return left, nil
}

// leftLive walks the strategy through its unfinished episodes as if every new
// attempt failed.
func (p *Plan) leftLive(b *book, dir string, tasks []string) (left []Cell, _ error) {
	var stored ledger.Contents
	if len(b.rows) > 0 {
		var err error
		if stored, err = ledger.Read(dir); err != nil {
			return nil, err
		}
	}
	void := map[string]bool{} // the book has retired more rows than the ledger yet has
	for i := range b.rows {
		void[b.rows[i].ID] = b.rows[i].Void != ""
	}
	finished := map[cellKey]bool{}
	for _, e := range stored.Episodes {
		if e.Strategy == p.live.Name && !slices.ContainsFunc(e.Attempts, func(a schema.Attempt) bool { return void[a.Row] }) {
			finished[Cell{Task: e.Task, Replicate: e.Replicate}.key()] = true
		}
	}
	d := p.live.Driver
	if p.live.digest != "" {
		d.Strategy = strategy.Ladder{} // the real one may pay to decide
	}
	for _, cell := range p.draws(tasks) {
		if finished[cell.key()] {
			continue
		}
		made := 0
		_, err := d.Run(context.Background(), p.routed(cell.Task), func(_ context.Context, model string) (schema.Attempt, error) {
			made++
			cell.Policy, cell.Phase, cell.Cohort = model, livePhase, liveCohort(d.Name, made)
			row, paid := b.filled(cell)
			if !paid {
				left = append(left, cell)
			}
			return schema.Attempt{Passed: row.Passed}, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return left, nil
}
