package strategy

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// The defaults are Shunt's.
const (
	defaultK          = 20
	defaultMinSamples = 3
)

const (
	votePass    = 'P'
	voteFail    = 'F'
	voteUnknown = '-'
)

// votes holds the observed outcomes of past tasks. An imputed outcome has no
// vote: it would only repeat another model's.
type votes struct {
	Models     []string `json:"models"`
	Outcomes   []string `json:"outcomes"` // a letter for each model, task by task
	K          int      `json:"k"`
	MinSamples int      `json:"min_samples"`
}

func newVotes(h History, records []Record, k, minSamples int) (votes, error) {
	v := votes{Models: slices.Clone(h.Models), K: cmp.Or(k, defaultK)}
	v.MinSamples = cmp.Or(minSamples, min(defaultMinSamples, v.K))
	columns := h.columns()
	for _, record := range records {
		row := bytes.Repeat([]byte{voteUnknown}, len(h.Models))
		for i := range record.Results {
			result := &record.Results[i]
			if column, ok := columns.of(&record, i); ok && result.ImputedFrom == "" {
				row[column] = voteFail
				if result.Passed {
					row[column] = votePass
				}
			}
		}
		v.Outcomes = append(v.Outcomes, string(row))
	}
	return v, v.check(len(records))
}

func (v votes) check(tasks int) error {
	if v.MinSamples < 1 || v.K < v.MinSamples {
		return fmt.Errorf("the fewest votes, %d, must be from 1 to the number of neighbours, %d", v.MinSamples, v.K)
	}
	if len(v.Outcomes) != tasks {
		return fmt.Errorf("there are %d tasks but outcomes for %d", tasks, len(v.Outcomes))
	}
	for i, row := range v.Outcomes {
		if len(row) != len(v.Models) || strings.Trim(row, "PF-") != "" {
			return fmt.Errorf("the outcomes of task %d are not one of P, F or - for each of %d models", i+1, len(v.Models))
		}
	}
	return nil
}

// A neighbour is a past task and the weight of its vote.
type neighbour struct {
	task   int32
	weight float32
}

// tally returns each model's weighted pass rate among the neighbours.
func (v votes) tally(neighbours []neighbour) map[string]float64 {
	pass := make(map[string]float64, len(v.Models))
	for column, model := range v.Models {
		var passed, total float64
		samples := 0
		for _, n := range neighbours {
			vote := v.Outcomes[n.task][column]
			if vote == voteUnknown {
				continue
			}
			samples++
			total += float64(n.weight)
			if vote == votePass {
				passed += float64(n.weight)
			}
		}
		if samples >= v.MinSamples {
			pass[model] = passed / total
		}
	}
	return pass
}

// A scale places past tasks on a line, in ascending order.
type scale []placed

type placed struct {
	Task int32   `json:"task"`
	At   float64 `json:"at"`
}

func (s scale) sort() {
	slices.SortFunc(s, func(a, b placed) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Task, b.Task)) })
}

// nearest returns the k tasks nearest to a point and all that tie with the
// last, since nothing tells those apart.
func (s scale) nearest(at float64, k int) []neighbour {
	high := sort.Search(len(s), func(i int) bool { return s[i].At >= at })
	low, radius := high, 0.0
	for high-low < min(k, len(s)) {
		if high == len(s) || low > 0 && at-s[low-1].At <= s[high].At-at {
			low--
			radius = at - s[low].At
		} else {
			radius = s[high].At - at
			high++
		}
	}
	return s.within(at, radius)
}

func (s scale) within(at, radius float64) []neighbour {
	var found []neighbour
	first := sort.Search(len(s), func(i int) bool { return at-s[i].At <= radius })
	for i := first; i < len(s) && s[i].At-at <= radius; i++ {
		found = append(found, neighbour{s[i].Task, 1})
	}
	return found
}
