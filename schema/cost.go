package schema

import "encoding/json"

// Cost is what an attempt's model calls cost, by each way of counting.
type Cost struct {
	// List is the tokens priced by the sheet whose digest is Sheet. When a sheet
	// was applied and could not price the row, Unpriced says why.
	List     Opt[USD] `json:"list,omitzero"`
	Sheet    ID       `json:"sheet,omitzero"`
	Unpriced string   `json:"unpriced,omitzero"`

	// Recorded is the cost as known when the attempt ran: the provider's charge
	// if it gave one, else the list price of the day. Repricing never moves it.
	Recorded Opt[USD] `json:"recorded,omitzero"`

	// Gateway is the provider's or gateway's own charge.
	Gateway Opt[USD] `json:"gateway,omitzero"`

	// Claimed is what an agent program says that it spent. No score uses it.
	Claimed Opt[USD] `json:"claimed,omitzero"`

	// Overrun is how far the last call took the attempt past its dollar limit.
	// It is part of the amounts above.
	Overrun USD `json:"overrun,omitzero"`

	// Unreserved is what the attempt reported and never reserved at the spend wall,
	// which could not hold it. It is part of the other amounts.
	Unreserved USD `json:"unreserved,omitzero"`

	// The rest is booked apart from the amounts above.
	Judge     USD `json:"judge,omitzero"`     // model-judged criteria
	Unsettled USD `json:"unsettled,omitzero"` // the worst case of calls whose usage never arrived
}

// Call records one request to a model, whether or not it succeeded.
type Call struct {
	Step int      `json:"step"`          // from 1; retries share their step
	Kind CallKind `json:"kind,omitzero"` // read it with [Call.Role]

	// Model is the model that was asked for, if not the row's own, as when an
	// agent program has a smaller model write a title. The call has its prices.
	Model string `json:"model,omitzero"`

	Usage   Opt[Usage] `json:"usage,omitzero"`
	List    Opt[USD]   `json:"list,omitzero"`
	Gateway Opt[USD]   `json:"gateway,omitzero"`

	// Unsettled is the call's worst case, if it may have been billed and its
	// usage never arrived.
	Unsettled USD `json:"unsettled,omitzero"`

	// Excess is the price of the output beyond the request's limit, if the server
	// ignored that. It is part of the amounts above.
	Excess USD `json:"excess,omitzero"`

	Resolved string  `json:"resolved,omitzero"` // the model that answered
	Upstream string  `json:"upstream,omitzero"` // who served it
	Seconds  float64 `json:"seconds,omitzero"`  // round trip, by the client's clock
	Fault    string  `json:"fault,omitzero"`    // the class of error, if it failed

	// RawUsage is the provider's usage object, unchanged.
	RawUsage json.RawMessage `json:"raw_usage,omitempty"`
}

// CallKind says what a call was for.
type CallKind string

// The kinds of call.
const (
	CallStep  CallKind = ""      // a step of the attempt
	CallJudge CallKind = "judge" // grading, which is no part of the attempt's cost
	CallLump  CallKind = "lump"  // a sum that stands for calls made out of the meter's reach
)

// Role returns the call's kind. A call with no Kind and no step is a lump sum, and
// one with a negative step is a judge's, as the first spend journals have them.
func (c Call) Role() CallKind {
	switch {
	case c.Kind != "" || c.Step > 0:
		return c.Kind
	case c.Step < 0:
		return CallJudge
	}
	return CallLump
}

// Checkpoint is an attempt's running totals and verdict at one submission.
type Checkpoint struct {
	Submission int          `json:"submission"` // from 1
	Steps      int          `json:"steps"`
	Usage      Opt[Usage]   `json:"usage,omitzero"`
	Spend      Opt[USD]     `json:"spend,omitzero"` // at list price
	Passed     bool         `json:"passed"`
	Score      Opt[float64] `json:"score,omitzero"`
	Rubric     *Rubric      `json:"rubric,omitzero"`
	Feedback   string       `json:"feedback,omitzero"` // the class of the rejection
	Judge      USD          `json:"judge,omitzero"`    // what model-judged criteria have cost so far
}

// Calibration is what a calibration froze for a task.
type Calibration struct {
	// Plan is the pre-registered plan that the row was collected under.
	Plan ID `json:"plan,omitzero"`

	Policy  string   `json:"policy,omitzero"`   // the version or digest of the frozen policy
	Sheet   string   `json:"sheet,omitzero"`    // the prices behind the amounts here
	Anchors []string `json:"anchors,omitempty"` // the primary anchor, then the others

	// Budget is B_t, the charge for a failure, and the rest how it was chosen.
	Budget           Opt[USD]     `json:"budget,omitzero"`
	Coverage         Opt[float64] `json:"coverage,omitzero"`
	ProposalAttempts int          `json:"proposal_attempts,omitzero"`
	CheckAttempts    int          `json:"check_attempts,omitzero"`
	BandIncreases    int          `json:"band_increases,omitzero"`

	// Replacement is R_t, the anchor's cost per success on fresh attempts.
	Replacement      Opt[USD] `json:"replacement,omitzero"`
	ReplacementLow   Opt[USD] `json:"replacement_low,omitzero"`
	ReplacementHigh  Opt[USD] `json:"replacement_high,omitzero"`
	ConfirmAttempts  int      `json:"confirm_attempts,omitzero"`
	ConfirmSuccesses int      `json:"confirm_successes,omitzero"`

	// Weight is the task's declared share of the basket.
	Weight Opt[float64] `json:"weight,omitzero"`
}
