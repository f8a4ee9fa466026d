package schema

// Rubric is a submission's result on each rule of its task's rubric.
type Rubric struct {
	Criteria []Criterion `json:"criteria"`
	Gates    []Gate      `json:"gates,omitempty"`

	// BlockerCap is the most that a submission earns when a blocker fails.
	BlockerCap float64 `json:"blocker_cap,omitzero"`
}

// Criterion is the result of one weighted check.
type Criterion struct {
	Name    string  `json:"name"`
	Weight  float64 `json:"weight"`
	Score   float64 `json:"score"`            // in [0, 1]
	Blocker bool    `json:"blocker,omitzero"` // it fails below full marks
	Judged  bool    `json:"judged,omitzero"`  // a model gave the score
}

// Gate is the result of a precondition that carries no weight.
type Gate struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
}

// Weighted returns the credit before blockers and gates. It divides by the sum
// of the weights, so that rounding cannot keep full marks from being exactly 1.
func (r Rubric) Weighted() float64 {
	var earned, total float64
	for _, c := range r.Criteria {
		earned += float64(c.Weight * c.Score)
		total += c.Weight
	}
	if total == 0 {
		return 0
	}
	return earned / total
}

// Capped returns the credit after blockers and before gates.
func (r Rubric) Capped() float64 {
	for _, c := range r.Criteria {
		if c.Blocker && c.Score < 1 {
			return min(r.Weighted(), r.BlockerCap)
		}
	}
	return r.Weighted()
}

// Score returns the final credit: zero if a gate failed, else [Rubric.Capped].
func (r Rubric) Score() float64 {
	for _, g := range r.Gates {
		if !g.Passed {
			return 0
		}
	}
	return r.Capped()
}
