package stat

import "math"

// A few costs say little of how far costs vary, and a sample of a heavy tail mostly
// looks tamer than it is. So the variance of their logs starts from priorVariance,
// with the weight of priorWeight costs.
const (
	priorVariance = 2.25 // a sigma of 1.5
	priorWeight   = 4
)

// CostSpread is how far costs vary.
type CostSpread struct {
	relative float64 // their variance over their squared mean
	df       int
	hidden   float64 // the most by which the unseen costs may raise the mean, as a factor
}

// SpreadOfCosts measures one or more costs, none negative. Unseen counts the costs
// that were drawn too and are not known yet. Those tend to be the large ones, so
// they raise the top of a prediction.
func SpreadOfCosts(costs []float64, unseen int) CostSpread {
	var logs []float64
	for _, cost := range costs {
		if cost > 0 {
			logs = append(logs, Log(cost))
		}
	}
	weight := float64(priorWeight)
	squares := float64(weight * priorVariance)
	if n := float64(len(logs) - 1); n > 0 {
		squares, weight = squares+float64(n*Variance(logs)), weight+n
	}
	variance := min(squares/weight, 20)
	s := CostSpread{relative: Exp(variance) - 1, df: priorWeight + len(costs) - 1, hidden: 1}
	if unseen > 0 { // at worst they are the whole top of a lognormal
		share := float64(len(costs)) / float64(len(costs)+unseen)
		s.hidden = share / NormalCDF(NormalQuantile(share)-math.Sqrt(variance))
	}
	// Logs understate a rare large cost among steady ones.
	if mean := Mean(costs, nil); len(costs) > 1 && mean > 0 {
		s.relative = max(s.relative, Variance(costs)/float64(mean*mean))
	}
	return s
}

// Predict returns the factors by which the mean of some further costs may lie below
// and above the mean of those seen. Each mean is taken as lognormal with its true
// variance, after Fenton and Wilkinson. A mean of few costs mostly falls short, which
// moves the centre.
func (s CostSpread) Predict(seen, further int, level Level) (low, high float64) {
	past, future := Log(1+s.relative/float64(seen)), Log(1+s.relative/float64(further))
	centre, reach := (past-future)/2, float64(level.Student(s.df)*math.Sqrt(past+future))
	return min(1, Exp(centre-reach)), max(1, Exp(centre+reach+Log(s.hidden)))
}
