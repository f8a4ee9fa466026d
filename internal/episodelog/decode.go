package episodelog

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/assay-eval/assay/schema"
)

// version is the format of episodes that Decode knows.
const version = 1

// fields is schema.Episode without its methods.
type fields schema.Episode

// Decode reads one line of a log in a single pass, where [schema.Episode.UnmarshalJSON]
// takes several to keep the fields that it does not know. Decode drops those. It
// refuses an attempt with no verdict, which would read as a failure.
func Decode(data []byte) (schema.Episode, error) {
	var line struct {
		fields
		Version  int `json:"version"`
		Attempts []struct {
			schema.Attempt
			Passed *bool `json:"passed"`
		} `json:"attempts"`
	}
	if err := json.Unmarshal(data, &line); err != nil || line.Version != version {
		return schema.Episode{}, cmp.Or(new(schema.Episode).UnmarshalJSON(data), err, errors.New("the episode's version is unknown"))
	}
	e := schema.Episode(line.fields)
	if line.Attempts != nil {
		e.Attempts = make([]schema.Attempt, len(line.Attempts))
	}
	for i, a := range line.Attempts {
		switch {
		case a.Passed != nil:
			a.Attempt.Passed = *a.Passed
		case a.Accepted.OK() || a.Ungraded:
			a.Ungraded = true
		default:
			return schema.Episode{}, errors.New(`each attempt of an episode needs "passed", or "accepted" if only the router's check was run`)
		}
		e.Attempts[i] = a.Attempt
	}
	return e, nil
}
