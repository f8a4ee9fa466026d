package metrics

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// Attempts holds what an [OutcomeMatrix] is made from, under no protocol yet. It takes
// from 70 to some 400 bytes for each row, where a [schema.Row] takes over 1,000. It is
// never changed once made, so it is safe for concurrent use.
type Attempts struct {
	all   []*attempt
	round bool // it is one of a sample's rounds
}

// ReadAttempts reads a stream of rows, and stops at its first error.
func ReadAttempts(rows iter.Seq2[schema.Row, error]) (*Attempts, error) {
	var all []*attempt
	reader := newAttemptReader(schema.Protocol{}, nil)
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, reader.read(&row, reader.sourceOf(&row)))
	}
	return &Attempts{all: all}, nil
}

// Models returns each model that a row names, in order of name, as the last such
// row describes it.
func (at *Attempts) Models() []schema.Model {
	latest := map[string]*source{}
	var last *source
	for _, a := range at.all {
		if a.source != last {
			latest[a.model.Name], last = a.source, a.source
		}
	}
	models := mapped(slices.Collect(maps.Values(latest)), func(s *source) schema.Model { return s.model })
	slices.SortFunc(models, func(a, b schema.Model) int { return strings.Compare(a.Name, b.Name) })
	return models
}

// Repaired counts the attempts that the protocol scores and that submitted again after
// the hidden tests had rejected them. An episode's attempts are not such submissions.
func (at *Attempts) Repaired(protocol schema.Protocol) (n int) {
	scored := cached(func(e *ending) bool { return e.format != "episode" && e.under(protocol).Scored() })
	for _, a := range at.all {
		if a.effort[submissions] > 1 && scored(a.ending) {
			n++
		}
	}
	return n
}

// count returns a measure of effort that is a whole number.
func (a *attempt) count(measure int) (n schema.Opt[int]) {
	if x := a.effort[measure]; !math.IsNaN(x) {
		n = schema.Some(int(x))
	}
	return n
}
