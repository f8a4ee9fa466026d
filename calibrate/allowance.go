package calibrate

import "github.com/assay-eval/assay/schema"

// Allowance is the most that one phase of a plan asks for.
type Allowance struct {
	Phase    string `json:"phase"`
	Attempts int    `json:"attempts"`

	// USD is the sum of those attempts' dollar limits. It leaves out reruns, and
	// the one call by which an attempt can overrun.
	USD schema.USD `json:"usd"`
}

// Allowances returns what each phase would ask for if that many tasks passed
// every gate, got the highest budget, and had every candidate extended.
func (p Plan) Allowances(tasks int) []Allowance {
	anchors, probes := len(p.Panel.anchors()), len(p.Panel.Floor)
	var highest schema.USD
	if n := len(p.Budget.Bands); n > 0 {
		highest = p.Budget.Bands[n-1]
	}
	var all []Allowance
	add := func(phase string, attempts int, limit schema.USD) {
		if attempts > 0 {
			all = append(all, Allowance{phase, attempts, limit.Scale(float64(attempts))})
		}
	}
	if p.Admission.Attempts > 0 {
		add(PhaseAdmission, tasks*(anchors*p.Admission.Attempts+probes*p.Admission.Floor), p.Permissive.USD)
	}
	add(PhasePermissive, tasks*(anchors*(p.Permissive.Proposal+p.Permissive.Check)+probes*p.Permissive.Floor), p.Permissive.USD)
	confirmed := tasks
	if len(p.Confirmation.Tasks) > 0 {
		confirmed = min(tasks, len(p.Confirmation.Tasks))
	}
	add(PhaseConfirmation, confirmed*anchors*p.Confirmation.Attempts, highest)
	if p.Scoring.Permissive {
		highest = p.Permissive.USD
	}
	add(PhaseScoring, tasks*len(p.Panel.Candidates)*max(p.Scoring.Replicates, p.Scoring.ExtendTo), highest)
	return all
}
