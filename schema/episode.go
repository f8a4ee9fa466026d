package schema

import (
	"encoding/json"
	"slices"

	"github.com/assay-eval/assay/internal/versioned"
)

// episodeVersion is the format of the episodes that this package writes.
const episodeVersion = 1

// Episode is everything that one strategy bought for one task, in replay or
// live.
type Episode struct {
	Task      string    `json:"task"`
	Strategy  string    `json:"strategy"`
	Replicate int       `json:"replicate,omitzero"`
	Attempts  []Attempt `json:"attempts"` // in order; each is one session

	// Overhead is what deciding cost, such as an embedding call or a check.
	Overhead USD `json:"overhead,omitzero"`

	// CacheAware is the whole cost, overhead included, once prompt caching is
	// counted: modelled in replay, as billed when live. It is fixed when the
	// episode is made, so no later price sheet moves a verdict.
	CacheAware Opt[USD] `json:"cache_aware,omitzero"`

	// Replayed says that the attempts were looked up, not run. That assumes a
	// fresh context for each attempt and, where an attempt has no Accepted, a
	// perfect check.
	Replayed bool `json:"replayed,omitzero"`

	// Unknown holds the stored fields that this version does not know.
	Unknown json.RawMessage `json:"-"`
}

// Attempt is one model's session within an [Episode].
type Attempt struct {
	Model  string     `json:"model"`
	Passed bool       `json:"passed"` // the hidden tests' verdict
	Cost   Opt[USD]   `json:"cost,omitzero"`
	Usage  Opt[Usage] `json:"usage,omitzero"`
	Calls  Opt[int]   `json:"calls,omitzero"`
	Row    string     `json:"row,omitzero"` // the ID of its row

	// ImputedFrom, when set, says that this attempt was never observed, and
	// names the model whose result implies it.
	ImputedFrom string `json:"imputed_from,omitzero"`

	// Accepted is the verdict of the router's own check. When it is missing the
	// router saw the hidden tests' verdict. Read it with [Attempt.WasAccepted].
	Accepted Opt[bool] `json:"accepted,omitzero"`

	// Ungraded says that no hidden test ran, so the attempt has only the router's
	// word and never counts as passed. A stored attempt that has "accepted" and no
	// "passed" is read as ungraded.
	Ungraded bool `json:"ungraded,omitzero"`
}

// WasAccepted reports whether the router took the attempt for a success.
func (a Attempt) WasAccepted() bool { return a.Accepted.Or(a.Passed) }

// ForStrategy returns what a strategy may see of the attempt, to decide or to learn.
// Passed is the verdict of its own check, since no router in production knows that of
// the hidden tests. ImputedFrom would give away an outcome that was not paid for.
func (a Attempt) ForStrategy() Attempt {
	a.Passed, a.Accepted, a.Ungraded, a.ImputedFrom = a.WasAccepted(), Opt[bool]{}, false, ""
	return a
}

// Accepted reports whether the router's check accepted an attempt. It is
// evidence for the router's next decision, never for its score.
func (e Episode) Accepted() bool { return slices.ContainsFunc(e.Attempts, Attempt.WasAccepted) }

// Answer returns the attempt that the router handed over: the last that it
// accepted or, if it accepted none, the last that it made. It reports false if
// there was no attempt.
func (e Episode) Answer() (Attempt, bool) {
	for _, a := range slices.Backward(e.Attempts) {
		if a.WasAccepted() {
			return a, true
		}
	}
	if len(e.Attempts) == 0 {
		return Attempt{}, false
	}
	return e.Attempts[len(e.Attempts)-1], true
}

// Passed reports whether the [Episode.Answer] passed the hidden tests. A right
// attempt that the router rejected and replaced does not count.
func (e Episode) Passed() bool {
	answer, _ := e.Answer()
	return answer.Passed && !answer.Ungraded
}

// Graded reports whether the hidden tests' verdict on the [Episode.Answer] is
// known. If not, [Episode.Passed] is false for want of evidence.
func (e Episode) Graded() bool {
	answer, _ := e.Answer()
	return !answer.Ungraded
}

// Measured reports whether every attempt was observed rather than imputed.
func (e Episode) Measured() bool {
	return !slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.ImputedFrom != "" })
}

// Cost returns the attempts' cost plus the overhead, with no cache modelled.
func (e Episode) Cost() Opt[USD] {
	total := Some(e.Overhead)
	for _, a := range e.Attempts {
		total = Sum(total, a.Cost)
	}
	return total
}

// Row returns the episode as one attempt of its strategy, whose recorded cost is
// [Episode.Cost].
func (e Episode) Row() Row {
	row := Row{
		Task: Task{Name: e.Task}, Policy: e.Strategy, Replicate: e.Replicate,
		Passed: e.Passed(), Stop: StopFailed, Submissions: Some(len(e.Attempts)),
		Usage: Some(Usage{}), Cost: Cost{Recorded: e.Cost()},
	}
	for _, a := range e.Attempts {
		row.Usage = Sum(row.Usage, a.Usage)
	}
	switch answer, _ := e.Answer(); {
	case answer.Ungraded:
		row.Stop, row.Accepted = StopUngraded, Some(answer.WasAccepted())
	case row.Passed:
		row.Stop = StopPassed
	}
	return row
}

// episodeFields is Episode without its methods.
type episodeFields Episode

type storedEpisode struct {
	Version int `json:"version"`
	episodeFields
}

// MarshalJSON writes the episode with its format's version.
func (e Episode) MarshalJSON() ([]byte, error) {
	return versioned.Marshal(storedEpisode{episodeVersion, episodeFields(e)}, e.Unknown)
}

// UnmarshalJSON reads an episode of this format or an earlier one.
func (e *Episode) UnmarshalJSON(data []byte) error {
	var stored storedEpisode
	unknown, err := versioned.Unmarshal(data, &stored)
	if err := versioned.CheckVersion("episode", stored.Version, episodeVersion, err); err != nil {
		return err
	}
	*e = Episode(stored.episodeFields)
	e.Unknown = unknown
	return e.markUngraded(data)
}

// markUngraded tells an absent "passed" from a false one. A router in
// production logs its own check alone, and that must not read as a failure.
func (e *Episode) markUngraded(data []byte) error {
	if !slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.Accepted.OK() && !a.Passed }) {
		return nil
	}
	var stored struct {
		Attempts []struct {
			Passed Opt[bool] `json:"passed"`
		} `json:"attempts"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	for i, a := range stored.Attempts {
		if !a.Passed.OK() && e.Attempts[i].Accepted.OK() {
			e.Attempts[i].Ungraded = true
		}
	}
	return nil
}
