package metrics

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assay-eval/assay/schema"
)

// labelSeparator joins label values into one comparable string.
const labelSeparator = "\x00"

const (
	// remembered is how many settings of a task, sources of a policy and endings of a
	// source a row is compared with. Sharing only saves memory, so a miss does no harm.
	remembered = 16

	largestSlab = 1024 // items that are allocated together
)

// A slab allocates many items at once, which spares the allocator and the collector.
type slab[T any] []T

func (s *slab[T]) add(item T) *T {
	if len(*s) == cap(*s) {
		*s = make([]T, 0, min(2*cap(*s)+1, largestSlab))
	}
	*s = append(*s, item)
	return &(*s)[len(*s)-1]
}

// An attemptReader slims rows into attempts.
type attemptReader struct {
	protocol schema.Protocol
	labels   []string // the keys of Row.Labels to keep

	settings    map[string]*setting // the newest of each task
	sources     map[[3]string][]*source
	lastSetting *setting
	lastSource  *source
	bare        *details            // of a row that has none
	run         func(string) string // gives the rows of a run one copy of its name

	slabs struct {
		attempts slab[attempt]
		details  slab[details]
		metered  slab[metered]
		marks    slab[marks]
	}
}

func newAttemptReader(protocol schema.Protocol, labels []string) *attemptReader {
	nan := math.NaN()
	return &attemptReader{
		protocol: protocol, labels: labels, settings: map[string]*setting{}, sources: map[[3]string][]*source{},
		run:  cached(func(name string) string { return name }),
		bare: &details{&metered{list: noAmount, gateway: noAmount}, &marks{started: noInstant, finished: noInstant}, &extras{}, [...]float64{nan, nan, nan, nan, nan, nan}, 0, false},
	}
}

// read takes the source that sourceOf gave for the row.
func (ar *attemptReader) read(r *schema.Row, src *source) *attempt {
	return ar.slabs.attempts.add(attempt{
		setting: ar.settingOf(r), ending: ar.endingOf(r, src), details: ar.detailsOf(r),
		cost: noAmount, recorded: amountOf(r.Cost.Recorded), replicate: r.Replicate, line: r.Origin.Line, credit: r.Credit(),
	})
}

func (ar *attemptReader) settingOf(r *schema.Row) *setting {
	labels, calibrated := ar.labelsOf(r), calibratedOf(r.Calibration)
	newest := ar.lastSetting
	if newest == nil || newest.task.Name != r.Task.Name {
		newest = ar.settings[r.Task.Name]
	}
	for s, n := newest, 0; s != nil && n < remembered; s, n = s.older, n+1 {
		if s.task == r.Task && s.limits == r.Limits && s.phase == r.Phase && s.cohort == r.Cohort && s.calibrated == calibrated && s.labels == labels {
			ar.lastSetting = newest
			return s
		}
	}
	s := &setting{terms{r.Task, r.Limits, r.Phase, r.Cohort, calibrated, labels}, len(ar.settings), newest}
	if newest != nil {
		s.taskID = newest.taskID
	}
	s.task.Name = strings.Clone(s.task.Name) // not the whole line that it is part of
	ar.settings[s.task.Name], ar.lastSetting = s, s
	return s
}

func (ar *attemptReader) labelsOf(r *schema.Row) string {
	if len(ar.labels) == 0 {
		return ""
	}
	return strings.Join(mapped(ar.labels, func(key string) string { return strings.ReplaceAll(r.Labels[key], labelSeparator, " ") }), labelSeparator)
}

func calibratedOf(c *schema.Calibration) calibrated {
	if c == nil {
		return calibrated{}
	}
	return calibrated{
		c.Budget, c.Replacement, c.ReplacementLow, c.ReplacementHigh,
		c.ProposalAttempts + c.CheckAttempts, c.ConfirmAttempts, c.Weight,
	}
}

func (ar *attemptReader) sourceOf(r *schema.Row) *source {
	rules, armHashed, p := r.Sandbox.RulesInForce(), r.Labels["arm_hash"] != "", &r.Provenance
	fits := func(s *source) bool {
		return sameModel(&s.model, &r.Model) && s.policy == r.Policy && s.agent == r.Agent &&
			s.resolved == p.Resolved && s.runner == p.Runner && s.runnerVersion == p.RunnerVersion && s.format == p.Source &&
			s.unpinned == r.PolicyID && s.pin == p.Pin && s.modelID == r.ModelID &&
			s.sheet == r.Cost.Sheet && s.unpriced == r.Cost.Unpriced && s.rules == rules && s.armHashed == armHashed
	}
	if ar.lastSource != nil && fits(ar.lastSource) {
		return ar.lastSource
	}
	key := [...]string{r.Policy, r.Model.Name, r.Model.Effort}
	known := ar.sources[key]
	if at := slices.IndexFunc(known, fits); at >= 0 {
		ar.lastSource = known[at]
		return ar.lastSource
	}
	ar.lastSource = &source{
		identity: identityOf(r), model: r.Model, agent: r.Agent,
		resolved: p.Resolved, runner: p.Runner, runnerVersion: p.RunnerVersion, format: p.Source,
		sheet: r.Cost.Sheet, unpriced: r.Cost.Unpriced, rules: rules, armHashed: armHashed,
		policy: r.Policy, pin: p.Pin, unpinned: r.PolicyID,
	}
	ar.sources[key] = remember(known, ar.lastSource)
	return ar.lastSource
}

func sameModel(a, b *schema.Model) bool {
	return a.Name == b.Name && a.Effort == b.Effort && a.Resolved == b.Resolved && a.API == b.API && a.Gateway == b.Gateway &&
		a.Upstream == b.Upstream && a.Route == b.Route && a.Variant == b.Variant && a.CachePolicy == b.CachePolicy &&
		a.ContextLimit == b.ContextLimit && a.MaxOutputTokens == b.MaxOutputTokens && a.StandIn == b.StandIn &&
		bytes.Equal(a.Sampling, b.Sampling) && slices.Equal(a.Serves, b.Serves)
}

// remember puts an item first, and forgets the last of too many.
func remember[T any](known []T, item T) []T {
	return slices.Insert(known[:min(len(known), remembered-1)], 0, item)
}

func (ar *attemptReader) endingOf(r *schema.Row, src *source) *ending {
	v := verdict{r.Passed, r.LoopRepeats > 0, firstPassed(r), r.Accepted, r.Stop, r.Void, r.Origin.File}
	for _, e := range src.endings {
		if e.verdict == v {
			return e
		}
	}
	e := &ending{source: src, verdict: v, outcome: v.under(ar.protocol)}
	src.endings = remember(src.endings, e)
	return e
}

func firstPassed(r *schema.Row) schema.Opt[bool] {
	if n, ok := r.Submissions.Get(); ok {
		return schema.Some(r.Passed && n <= 1)
	}
	if len(r.Checkpoints) > 0 {
		return schema.Some(r.Checkpoints[0].Passed)
	}
	if !r.Passed || r.Limits.Submissions == 1 {
		return schema.Some(r.Passed)
	}
	return schema.Opt[bool]{}
}

func (ar *attemptReader) detailsOf(r *schema.Row) *details {
	bare, c := ar.bare, &r.Cost
	m, k, x := bare.metered, bare.marks, bare.extras
	if r.Usage.OK() || c.List.OK() || c.Gateway.OK() || len(r.Calls) > 0 || r.Model.CachePolicy != "" {
		m = ar.slabs.metered.add(metered{r.Usage, r.CrossRunRead(), amountOf(c.List), amountOf(c.Gateway)})
	}
	if r.ID != "" || r.Provenance.Run != "" || r.Rerun != 0 || !r.Started.IsZero() || !r.Finished.IsZero() {
		k = ar.marksOf(r)
	}
	if !c.Judge.IsZero() || !c.Unsettled.IsZero() || !c.Overrun.IsZero() || r.Rubric != nil || len(r.Model.Serves) > 0 {
		x = &extras{c.Judge, c.Unsettled, c.Overrun, servedIn(r), lossOf(r.Rubric)}
	}
	measured := r.Steps.OK() || r.Turns.OK() || r.Submissions.OK() || r.PeakContext.OK() || r.Seconds.OK() || r.CallSeconds.OK()
	if !measured && len(r.Calls) == 0 && m == bare.metered && k == bare.marks && x == bare.extras {
		return bare
	}
	return ar.slabs.details.add(details{m, k, x, [...]float64{
		orNaN(r.Steps), orNaN(r.Turns), orNaN(r.Submissions), orNaN(r.PeakContext), orNaN(r.Seconds), orNaN(r.CallSeconds),
	}, int32(len(r.Calls)), measured})
}

func (ar *attemptReader) marksOf(r *schema.Row) *marks {
	m := ar.slabs.marks.add(marks{rowID: r.ID, run: ar.run(r.Provenance.Run), started: instant(r.Started), finished: instant(r.Finished), rerun: r.Rerun})
	for _, t := range []time.Time{r.Started, r.Finished} {
		if !t.IsZero() {
			m.when = t.UnixNano()
		}
	}
	return m
}

// instant returns a number that orders times, as far as 292 years from 1970.
func instant(t time.Time) int64 {
	if t.IsZero() {
		return noInstant
	}
	return max(int64(t.Sub(time.Unix(0, 0))), noInstant+1)
}

const noInstant = math.MinInt64

func orNaN[T int | int64 | float64](o schema.Opt[T]) float64 {
	if v, ok := o.Get(); ok {
		return float64(v)
	}
	return math.NaN()
}
