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

	// Overhead is what deciding cost, such as an embedding call.
	Overhead USD `json:"overhead,omitzero"`

	// CacheAware is the whole cost, overhead included, once prompt caching is
	// counted: modelled in replay, as billed when live. It is fixed when the
	// episode is made, so no later price sheet moves a verdict.
	CacheAware Opt[USD] `json:"cache_aware,omitzero"`

	// Replayed says that the attempts were looked up, not run. That assumes a
	// free, perfect verifier and a fresh context for each attempt.
	Replayed bool `json:"replayed,omitzero"`

	// Unknown holds the stored fields that this version does not know.
	Unknown json.RawMessage `json:"-"`
}

// Attempt is one model's session within an [Episode].
type Attempt struct {
	Model  string     `json:"model"`
	Passed bool       `json:"passed"`
	Cost   Opt[USD]   `json:"cost,omitzero"`
	Usage  Opt[Usage] `json:"usage,omitzero"`
	Calls  Opt[int]   `json:"calls,omitzero"`
	Row    string     `json:"row,omitzero"` // the ID of its row

	// ImputedFrom, when set, says that this attempt was never observed, and
	// names the model whose result implies it.
	ImputedFrom string `json:"imputed_from,omitzero"`
}

// Passed reports whether any attempt passed.
func (e Episode) Passed() bool {
	return slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.Passed })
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
	if row.Passed {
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
	return nil
}
