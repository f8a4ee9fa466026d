package experiment

import (
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// Preview is what running a plan would do.
type Preview struct {
	Mode       Mode            `json:"mode"`
	Tasks      []string        `json:"tasks"`
	Skipped    []schema.Skip   `json:"skipped"`
	Replicates int             `json:"replicates"`
	Policies   []PolicyPreview `json:"policies"`

	// Attempts is the most that are left to make, reruns aside, and Worst the most
	// that they can cost if no wall stops them. Only the wall bounds a saved
	// strategy: it is shown asking for each policy once, and Worst is missing.
	Attempts int                    `json:"attempts"`
	Worst    schema.Opt[schema.USD] `json:"worst_case_usd"`

	Estimate // of those attempts

	// Refresh is set if Options.Refresh is. Its attempts are among those above.
	Refresh *RefreshPreview `json:"refresh,omitzero"`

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

	Replicates int `json:"replicates"`

	// Apart counts the finished attempts that are not among Done, as they fill none of
	// this run's cells: a strategy's attempts count only for that strategy.
	Apart int `json:"done_apart,omitzero"`

	Estimate
	Basis Basis `json:"expected_from,omitzero"`
}

// Preview is [Plan.PreviewWith] for the zero Options.
func (p *Plan) Preview(dir string) (Preview, error) { return p.PreviewWith(dir, Options{}) }

// PreviewWith says what [Run.Collect] would do in dir, or why it would be refused.
// It needs no key or sandbox and writes nothing. An empty dir means a new run. Of the
// options it reads Refresh and From.
func (p *Plan) PreviewWith(dir string, opts Options) (Preview, error) {
	p = p.inFolder(dir)
	v := Preview{Mode: p.Mode, Skipped: append([]schema.Skip{}, p.Skipped...), Replicates: p.config.Replicates, MaxUSD: p.MaxUSD}
	from, err := p.historiesFrom(opts.From)
	if err != nil {
		return Preview{}, err
	}
	folder, err := p.inspect(dir, opts.Refresh)
	if err != nil {
		return Preview{}, err
	}
	for _, t := range p.Tasks {
		v.Tasks = append(v.Tasks, t.Name)
	}
	left, err := p.left(folder, dir, v.Tasks)
	if err != nil {
		return Preview{}, err
	}
	e := folder.estimator(from)
	v.addPolicies(folder.book, left, e)
	if opts.Refresh {
		v.Refresh = folder.previewRefresh(folder.retired, left, e)
	}
	v.Spent, v.AtMost = folder.spent, v.Worst
	if limit, ok := p.MaxUSD.Get(); ok {
		room := schema.Nanos(max(limit.Sub(v.Spent).Nanos(), 0))
		if room.Less(v.Worst.Or(room.Add(schema.Nanos(1)))) {
			v.AtMost = schema.Some(room)
		}
	}
	return v, nil
}

// addPolicies adds each policy's part of the work, and the totals.
func (v *Preview) addPolicies(b *book, left workLeft, e estimator) {
	total, parts := e.estimate(left)
	v.Estimate, v.Worst = total, schema.Sum[schema.USD]()
	for _, policy := range b.plan.Policies {
		own := slices.DeleteFunc(left.all(), func(c Cell) bool { return c.Policy != policy.Name })
		part := PolicyPreview{
			Name: policy.Name, StandIn: policy.Model.StandIn, Replicates: policy.replicates,
			Attempts: len(own), Worst: b.plan.worstOf(own), Estimate: parts[policy.Name],
		}
		if part.Expected.OK() {
			_, part.Basis = e.guide(policy.Name)
		}
		for _, row := range b.rows {
			switch live := b.plan.Mode == Live; {
			case row.Label() != policy.Name || !b.final(row):
			case live && chosenBy(&row, b.plan.live.Name), !live && row.Phase != livePhase:
				part.Done++
			default:
				part.Apart++
			}
		}
		v.Policies = append(v.Policies, part)
		v.Attempts, v.Worst = v.Attempts+part.Attempts, schema.Sum(v.Worst, part.Worst)
	}
	if left.unknown && v.Attempts > 0 {
		v.Worst = schema.Opt[schema.USD]{}
	}
}

// An inspection is a folder as a run would leave it before its first attempt.
type inspection struct {
	*book
	spent   schema.USD
	retired map[int]string // by a refresh, with the causes
	race    *metrics.Race  // the last that was run there
}

func (p *Plan) inspect(dir string, refresh bool) (inspection, error) {
	if dir == "" {
		return inspection{book: newBook(p, refresh)}, nil
	}
	b, err := readBook(dir, p, refresh)
	if err != nil {
		return inspection{}, err
	}
	m, err := readManifest(dir)
	if err != nil {
		return inspection{}, err
	}
	if err := m.check(b); err != nil {
		return inspection{}, changed(dir, err)
	}
	changes, err := b.reconcile(p.scope(p.Mode, p.live))
	if err != nil {
		return inspection{}, changed(dir, err)
	}
	totals, err := spend.Read(filepath.Join(dir, spendFile), b.rows...)
	if err != nil {
		return inspection{}, err
	}
	return inspection{b, totals.Spent, changes.stale, m.Race}, b.amend(changes, nil)
}
