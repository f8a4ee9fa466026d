package metrics

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// The default margins of a change that matters.
const (
	defaultRateMargin = 0.05
	defaultCostMargin = 0.2
)

// An observation is a scored attempt, as the check of pooled sources reads it.
type observation struct {
	*attempt
	success bool
	charged amount
}

// A disagreement is how far one source of a policy's attempts lies from the rest.
type disagreement struct {
	z     float64
	text  string
	tests int // of which it is the worst
}

// worstSource takes one policy's observations, in order of task.
func worstSource(policy string, observations iter.Seq[observation]) disagreement {
	if oneSource(observations) {
		return disagreement{}
	}
	all := slices.Collect(observations)
	sources := sourcesOf(all)
	found := slices.Concat(disagreements(all, sources, BySolveRate), disagreements(all, sources, ByCost))
	if len(found) == 0 {
		return disagreement{}
	}
	d := slices.MaxFunc(found, func(a, b disagreement) int { return cmp.Compare(a.z, b.z) })
	return disagreement{d.z, policy + " " + d.text, len(found)}
}

func oneSource(observations iter.Seq[observation]) bool {
	var first *attempt
	for o := range observations {
		if first = cmp.Or(first, o.attempt); o.run != first.run || o.file != first.file {
			return false
		}
	}
	return true
}

// sourceWarnings names the policies whose attempts come from runs or files that differ
// by more than chance and by more than the default [Margins], so that their mean
// describes neither. The chance of any false warning is about alpha.
func sourceWarnings(worst []disagreement) []schema.Warning {
	tests := 0
	for _, d := range worst {
		tests += d.tests
	}
	found := filter(worst, func(d disagreement) bool { return d.tests > 0 && 2*stat.NormalCDF(-d.z)*float64(tests) <= alpha })
	if len(found) == 0 {
		return nil
	}
	return []schema.Warning{schema.Warningf("sources_disagree", `sources that disagree beyond chance are pooled, and "assay diff" can say what changed: %s`,
		words.ListUpTo(mapped(found, func(d disagreement) string { return d.text }), 2))}
}

// A sourceName is a run's identity or a path. Several runs may share a file.
type sourceName struct{ run, path string }

func (n sourceName) String() string {
	if n.run == "" {
		return n.path
	}
	return "run " + n.run
}

// numberedSources says which source each observation is from.
type numberedSources struct {
	names []sourceName
	of    []int // by observation
}

// sourcesOf finds each observation's source: its run, or else its file. A source
// of one task is no source but part of one, as when a tool writes a file for each
// trial, so it gives way to its file, and that to the folders above.
func sourcesOf(all []observation) (s numberedSources) {
	number := cached(func(name sourceName) int {
		s.names = append(s.names, name)
		return len(s.names) - 1
	})
	s.of = mapped(all, func(o observation) int {
		if o.run != "" {
			return number(sourceName{run: o.run})
		}
		return number(sourceName{path: o.file})
	})
	for climbed := true; climbed; {
		first, several := make([]*setting, len(s.names)), make([]bool, len(s.names))
		for i, n := range s.of {
			first[n] = cmp.Or(first[n], all[i].setting)
			several[n] = several[n] || first[n].taskID != all[i].taskID
		}
		climbed = false
		for i, n := range s.of {
			switch name := s.names[n]; {
			case several[n]:
			case name.run != "":
				s.of[i] = number(sourceName{path: all[i].file})
			default:
				s.of[i] = number(sourceName{path: filepath.Dir(name.path)})
			}
			climbed = climbed || s.of[i] != n
		}
	}
	return s
}

// value returns what the check of a measure compares: a pass, or the logarithm of a cost.
func (o observation) value(m Measure) (float64, bool) {
	if m != ByCost {
		return indicator(o.success), true
	}
	cost := o.charged.orZero().Dollars()
	return stat.Log(cost), cost > 0
}

// A contrast sums, over the tasks that a source shares with others, what the test
// of it needs. If sources are alike, a task's attempts could be dealt among them in
// any way, which gives their sum a known mean and variance (Mantel and Haenszel's
// test, for passes).
type contrast struct {
	excess, variance float64 // of the source's sum, over its mean
	weight           float64 // excess / weight is its mean's gap from the others'
	tasks            int
}

// disagreements sets each source against the rest. The observations are in order
// of task. A gap within the margin gets a z of 0.
func disagreements(all []observation, sources numberedSources, m Measure) []disagreement {
	type part struct {
		n   int
		sum float64
	}
	contrasts, parts := make([]contrast, len(sources.names)), make([]part, len(sources.names))
	var values []float64
	var present []int // the sources of the task in hand
	for start, end := 0, 0; start < len(all); start = end {
		for values, present = values[:0], present[:0]; end < len(all) && all[end].taskID == all[start].taskID; end++ {
			if v, ok := all[end].value(m); ok {
				own := &parts[sources.of[end]]
				if own.n == 0 {
					present = append(present, sources.of[end])
				}
				values, own.n, own.sum = append(values, v), own.n+1, own.sum+v
			}
		}
		mean, variance := stat.Mean(values, nil), stat.Variance(values)
		for _, source := range present {
			if own := parts[source]; own.n < len(values) {
				c, weight := contrasts[source], float64(own.n*(len(values)-own.n))/float64(len(values))
				contrasts[source] = contrast{
					c.excess + (own.sum - float64(mean*float64(own.n))), c.variance + float64(weight*variance), c.weight + weight, c.tasks + 1,
				}
			}
			parts[source] = part{}
		}
	}
	return judged(contrasts, sources.names, m)
}

// judged returns the disagreements of the sources that share a task, in order of name.
func judged(contrasts []contrast, names []sourceName, m Measure) []disagreement {
	var sharing []int
	for source, c := range contrasts {
		if c.tasks > 0 {
			sharing = append(sharing, source)
		}
	}
	texts := mapped(names, sourceName.String)
	slices.SortFunc(sharing, func(a, b int) int { return cmp.Compare(texts[a], texts[b]) })
	if len(sharing) == 2 {
		sharing = sharing[:1] // each is the other's rest
	}
	return mapped(sharing, func(source int) disagreement { return contrasts[source].judge(names[source], m) })
}

func (c contrast) judge(name sourceName, m Measure) disagreement {
	gap, distance := c.excess/c.weight, math.Abs(c.excess)
	margin, says := stat.Log(1+defaultCostMargin), fmt.Sprintf("costs %.3g times as much", stat.Exp(gap))
	if m != ByCost {
		// Passes are whole, hence the correction for continuity.
		margin, says, distance = defaultRateMargin, "solves "+points(gap)+" points", distance-0.5
	}
	if math.Abs(gap) <= margin {
		return disagreement{}
	}
	return disagreement{z: distance / math.Sqrt(c.variance), text: fmt.Sprintf("%s in %v against the rest, on %s", says, name, words.Count(c.tasks, "shared task"))}
}
