package experiment

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/experiment/internal/wall"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

// Preview is what running a plan would do.
type Preview struct {
	Mode       Mode            `json:"mode"`
	Tasks      []string        `json:"tasks"`
	Replicates int             `json:"replicates"`
	Policies   []PolicyPreview `json:"policies"`

	// Attempts is the most that are left to make, reruns aside, and Worst the most
	// that they can cost if no wall stops them. A live strategy is taken to ask
	// for each policy once.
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
	left := p.left(b, v.Tasks)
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
	history, err := wall.Read(filepath.Join(dir, spendFile), b.rows)
	if err != nil {
		return nil, spent, err
	}
	return b, history.Spent, b.amend(changes, nil)
}

// left returns the cells that the plan's mode may still run.
func (p *Plan) left(b *book, tasks []string) (left []Cell) {
	switch p.Mode {
	case Ladder:
		for _, climb := range p.climbs(tasks) {
			left = append(left, climb.left(b)...)
		}
	case Live:
		solved := map[cellKey]bool{}
		for _, row := range b.rows {
			if row.Phase == livePhase && row.Passed && b.final(row) {
				solved[cellKey{group{task: row.Task.Name}, row.Replicate}] = true
			}
		}
		left = slices.DeleteFunc(p.Cells(), func(c Cell) bool { return solved[cellKey{group{task: c.Task}, c.Replicate}] })
	default:
		left = b.missing(p.Cells())
	}
	return left
}

// assumedContext bounds the prompts of a model with no context limit.
const assumedContext = 1 << 20

func worstCall(listing pricing.Listing, m schema.Model) schema.USD {
	return listing.WorstCase(cmp.Or(m.ContextLimit, assumedContext), m.MaxOutputTokens)
}

// worst bounds an attempt: by its dollar limit and the one call that may cross
// it, or by its steps, and then by what its judge can be asked.
func (p *Plan) worst(cell Cell) schema.Opt[schema.USD] {
	policy, limits := p.policies[cell.Policy], cell.Limits
	call := worstCall(policy.listing, policy.Model)
	var bounds []schema.USD
	if usd := limits.USD.Or(schema.USD{}); !usd.IsZero() {
		bounds = append(bounds, usd.Add(call))
	}
	if limits.Steps > 0 || call.IsZero() {
		bounds = append(bounds, call.Scale(float64(limits.Steps)))
	}
	if len(bounds) == 0 {
		return schema.Opt[schema.USD]{}
	}
	worst := slices.MinFunc(bounds, schema.USD.Compare)
	if rubric := p.tasks[cell.Task].Rubric; rubric.Judged() {
		submissions := cmp.Or(limits.Submissions, limits.Steps)
		if submissions == 0 {
			return schema.Opt[schema.USD]{}
		}
		for _, criterion := range rubric.Criteria {
			if criterion.Judge != "" {
				worst = worst.Add(worstCall(p.judgeListing, p.judge.Model).Scale(float64(submissions)))
			}
		}
	}
	return schema.Some(worst)
}

func (p *Plan) worstOf(cells []Cell) schema.Opt[schema.USD] {
	total := schema.Sum[schema.USD]()
	for _, cell := range cells {
		total = schema.Sum(total, p.worst(cell))
	}
	return total
}
