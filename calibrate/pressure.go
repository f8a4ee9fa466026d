package calibrate

import (
	"slices"

	"github.com/assay-eval/assay/schema"
)

// Pressure is how hard the probes found a task at its first submission.
type Pressure struct {
	Rate  float64     `json:"rate"` // the first-submit rate that sets the band
	Band  string      `json:"band"`
	Floor []ProbeRate `json:"floor"`

	// OneShot says that the rates come from one-shot attempts. Otherwise they come
	// from permissive ones, which describe pressure but do not freeze it.
	OneShot bool `json:"one_shot"`

	// Disagree flags probes whose rates differ by the plan's gap or more.
	Disagree bool `json:"disagree"`
}

// ProbeRate is one probe's record on a task.
type ProbeRate struct {
	Policy      string  `json:"policy"`
	Attempts    int     `json:"attempts"`
	FirstSubmit float64 `json:"first_submit"`
	Eventual    float64 `json:"eventual"` // its solve rate under the permissive limits
}

// Taxonomy is how the tasks fall into a number of pressure bands.
type Taxonomy struct {
	Bands []string `json:"bands"` // from the least pressure to the most
	Tasks []int    `json:"tasks"` // in each band

	// Viable says that every band has a task on which the probes agree.
	Viable bool `json:"viable"`
}

func bandNames(n int) []string {
	if n == 2 {
		return []string{"lower", "elevated"}
	}
	return []string{"low", "medium", "high"}
}

// band returns the index of a rate's band, out of n.
func (p PressurePlan) band(rate float64, n int) int {
	starts := []float64{p.LowFrom, p.MediumFrom}
	if n == 2 {
		starts = []float64{p.LowerFrom}
	}
	for i, start := range starts {
		if reaches(rate, start) {
			return i
		}
	}
	return n - 1
}

// submissionsOf returns how many submissions an attempt made.
func submissionsOf(r schema.Row) int { return r.Submissions.Or(len(r.Checkpoints)) }

func passedFirstTime(r schema.Row) bool { return r.Passed && submissionsOf(r) <= 1 }

func share(part, whole int) float64 { return float64(part) / float64(whole) }

func (c *calibration) measurePressure(task string) *Pressure {
	p := &Pressure{OneShot: c.plan.Admission.Attempts > 0}
	var rates []float64
	var sum float64
	for _, policy := range c.plan.Panel.Floor {
		permissive := c.taken[group{PhasePermissive, "", policy, task}]
		first := permissive
		if p.OneShot {
			first = c.taken[group{PhaseAdmission, "", policy, task}]
		}
		rate := share(first.count(passedFirstTime), first.attempts())
		p.Floor = append(p.Floor, ProbeRate{policy, first.attempts(), rate, share(permissive.successes(), permissive.attempts())})
		rates, sum = append(rates, rate), sum+rate
	}
	plan := c.plan.Pressure
	p.Rate = rates[0]
	if plan.MeanOfFloor {
		p.Rate = sum / float64(len(rates))
	}
	p.Band = bandNames(plan.Bands)[plan.band(p.Rate, plan.Bands)]
	p.Disagree = reaches(slices.Max(rates)-slices.Min(rates), plan.Disagreement)
	return p
}

func (p PressurePlan) taxonomy(tasks []*TaskResult, n int) Taxonomy {
	t := Taxonomy{Bands: bandNames(n), Tasks: make([]int, n)}
	agreed := make([]bool, n)
	for _, task := range tasks {
		band := p.band(task.Pressure.Rate, n)
		t.Tasks[band]++
		agreed[band] = agreed[band] || !task.Pressure.Disagree
	}
	t.Viable = !slices.Contains(agreed, false)
	return t
}
