package metrics

import (
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/schema"
)

// Credit describes a policy's scores, from 0 to 1. An attempt with no score of
// its own has 1 if it passed and 0 if not, so Score is then pass@1 and BestOfK
// is pass@k.
type Credit struct {
	// Score is the weighted mean over tasks of each task's mean score, plus or
	// minus 1.96 standard errors at 95%: how it might move on other tasks. If every task
	// has the same score, the interval is Wilson's.
	Score Estimate `json:"score"`

	// RunToRun is how Score might move if the same tasks were run again. It comes
	// from scoring each of K run slots apart, over the tasks with K runs or more.
	RunToRun schema.Opt[Estimate] `json:"run_to_run"`
	K        int                  `json:"k"` // the most common number of runs of a task

	BestOfK    float64 `json:"best_of_k"`   // Score, had only each task's best run counted
	FullCredit float64 `json:"full_credit"` // the share of runs that score 1
	AnyFull    int     `json:"any_full"`    // tasks on which at least one run scores 1
	AllFull    int     `json:"all_full"`    // tasks on which every run does

	// WithinTaskSD is the mean sample deviation of tasks with two runs or more.
	WithinTaskSD schema.Opt[float64] `json:"within_task_sd"`

	// Partial says that some score is neither 0 nor 1.
	Partial bool `json:"partial"`

	// The credit that rubrics withheld. Both are nil if no attempt has a rubric.
	Blockers *Loss `json:"blockers,omitempty"`
	Gates    *Loss `json:"gates,omitempty"`
}

// Loss is the credit that blockers capped or gates zeroed. A run that fails both
// counts under its gate.
type Loss struct {
	Runs     int                 `json:"runs"`
	MeanLoss schema.Opt[float64] `json:"mean_loss"` // of those runs
	Score    float64             `json:"score"`     // what Credit.Score would gain without it
}

// rubricLoss is what one attempt lost of its weighted criteria.
type rubricLoss struct {
	capped, zeroed float64
	gateFailed     bool
}

func lossOf(r *schema.Rubric) *rubricLoss {
	switch {
	case r == nil:
		return nil
	case slices.ContainsFunc(r.Gates, func(g schema.Gate) bool { return !g.Passed }):
		return &rubricLoss{zeroed: r.Weighted(), gateFailed: true}
	}
	return &rubricLoss{capped: r.Weighted() - r.Capped()}
}

func (s ranker) credit(cells []*cell) *Credit {
	if len(cells) == 0 {
		return nil
	}
	weights, means := mapped(cells, (*cell).weight), mapped(cells, (*cell).credit)
	c := &Credit{Score: Estimate{stat.Mean(means, weights), 0, 1}, K: usualRuns(cells)}
	switch {
	case slices.Min(means) < slices.Max(means):
		c.Score = scoreAround(c.Score.Value, s.opts.normal()*stat.StandardError(means, weights))
	case len(cells) > 1:
		// Tasks that all agree have no standard error, and still prove little.
		c.Score = Estimate(stat.Wilson(c.Score.Value, float64(len(cells)), s.opts.level().Z()))
	}
	var scores, deviations []float64
	best := make([]float64, 0, len(cells))
	var runs, full int
	for _, cell := range cells {
		n := 0
		scores = scores[:0]
		for _, a := range cell.scored {
			scores, n = append(scores, a.credit), n+int(indicator(a.credit == 1))
		}
		runs, full, best = runs+len(scores), full+n, append(best, slices.Max(scores))
		c.AnyFull += min(n, 1)
		c.AllFull += n / len(scores)
		c.Partial = c.Partial || slices.ContainsFunc(scores, func(x float64) bool { return x > 0 && x < 1 })
		if len(scores) > 1 {
			deviations = append(deviations, math.Sqrt(stat.Variance(scores)))
		}
	}
	c.BestOfK, c.FullCredit = stat.Mean(best, weights), float64(full)/float64(runs)
	c.WithinTaskSD = optional(stat.Mean(deviations, nil))
	if c.K > 1 {
		c.RunToRun = schema.Some(scoreAround(c.Score.Value, s.runToRun(cells, c.K)))
	}
	c.Blockers = loss(cells, func(l *rubricLoss) (float64, bool) { return l.capped, l.capped > 0 })
	c.Gates = loss(cells, func(l *rubricLoss) (float64, bool) { return l.zeroed, l.gateFailed })
	return c
}

func scoreAround(value, half float64) Estimate {
	return Estimate{value, max(0, value-float64(half)), min(1, value+float64(half))}
}

// usualRuns returns the most common number of scored attempts, the larger on a tie.
func usualRuns(cells []*cell) (k int) {
	counts := map[int]int{}
	for _, c := range cells {
		counts[len(c.scored)]++
	}
	for _, n := range sortedKeys(counts) {
		if counts[n] >= counts[k] {
			k = n
		}
	}
	return k
}

// runToRun returns the half-width of the run-to-run interval. Tasks with fewer
// than k runs are left out, or slots would differ in their tasks as well.
func (s ranker) runToRun(cells []*cell, k int) float64 {
	cells = filter(cells, func(c *cell) bool { return len(c.scored) >= k })
	weights, slots := mapped(cells, (*cell).weight), make([]float64, k)
	for j := range slots {
		slots[j] = stat.Mean(mapped(cells, func(c *cell) float64 { return c.scored[j].credit }), weights)
	}
	quantile := s.opts.level().Student(k - 1)
	if s.opts.NormalRunToRun {
		quantile = s.opts.normal()
	}
	return quantile * math.Sqrt(stat.Variance(slots)/float64(k))
}

// normal returns the normal quantile, which at 95% ExpertCrowd-SWE rounds to 1.96.
func (o Options) normal() float64 {
	if o.level() == defaultLevel {
		return 1.96
	}
	return o.level().Z()
}

func loss(cells []*cell, lost func(*rubricLoss) (float64, bool)) *Loss {
	var amounts []float64
	graded := false
	perTask := mapped(cells, func(c *cell) float64 {
		return c.mean(func(a *attempt) float64 {
			if a.rubric == nil {
				return 0
			}
			graded = true
			amount, hit := lost(a.rubric)
			if hit {
				amounts = append(amounts, amount)
			}
			return amount
		})
	})
	if !graded {
		return nil
	}
	return &Loss{len(amounts), optional(stat.Mean(amounts, nil)), stat.Mean(perTask, mapped(cells, (*cell).weight))}
}
