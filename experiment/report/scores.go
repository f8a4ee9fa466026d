package report

import (
	"fmt"
	"math"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

// scoreBins are those of ExpertCrowd-SWE: no credit and full credit stand apart.
var scoreBins = []string{"0", "under 0.2", "0.2 to under 0.4", "0.4 to under 0.6", "0.6 to under 0.8", "0.8 to under 1", "1, full credit"}

func scoreBin(score float64) int {
	switch score {
	case 0:
		return 0
	case 1:
		return len(scoreBins) - 1
	}
	// A sum of weights that should be 0.6 can fall just short of it.
	return 1 + min(int(math.Floor(float64(5*score)+1e-9)), 4)
}

func partial(p metrics.Policy) bool { return p.Credit != nil && p.Credit.Partial }

// scores is left out where every score is 0 or 1, which the solve rate already says.
func (f *findings) scores() section {
	s := section{ID: "scores", Title: "Scores of single attempts"}
	if !f.some(partial) {
		return s
	}
	counts := map[string][]float64{}
	for _, p := range f.score.Policies {
		counts[p.Name] = make([]float64, len(scoreBins))
	}
	for r := range f.sample.Kept() {
		if r.Scored {
			counts[r.Policy][scoreBin(r.Credit)]++
		}
	}
	b := newBars(words.Percent, scoreBins...).asShares()
	for _, p := range f.score.Policies {
		var attempts float64
		for _, n := range counts[p.Name] {
			attempts += n
		}
		if shares := counts[p.Name]; attempts > 0 {
			for i := range shares {
				shares[i] /= attempts
			}
			b.add(p.Name, shares...).Total = words.Count(int(attempts), "attempt")
		}
	}
	s.add(block{Bars: b.laidOut(), Text: "The share of each policy's scored attempts that earned each score. Attempts count alike, whatever their task's weight."})
	return s
}

// stepsAndScore plots each policy's score against its median steps.
func (f *findings) stepsAndScore() (b block, ok bool) {
	var data []datum
	for _, p := range f.score.Policies {
		if steps := p.Diagnostics.Steps; steps != nil && p.Credit != nil {
			score := p.Credit.Score.Value
			data = append(data, datum{
				x: steps.Median, left: steps.P25, right: steps.P75, rate: score, low: score, high: score, name: f.briefName(p.Name), class: "single",
				title: fmt.Sprintf("%s: %s at a median of %s steps (%s to %s)", p.Name, words.Percent(score), plain(steps.Median), plain(steps.P25), plain(steps.P75)),
			})
		}
	}
	if len(data) < 2 {
		return b, false
	}
	axes := axes{x: "median steps of an attempt", y: "solve rate"}
	if f.some(partial) {
		axes.y = "score"
	}
	return block{Heading: "Steps against " + axes.y, Scatter: newScatter(data, axes), Text: "Horizontal lines span the middle half of each policy's attempts."}, true
}

func correlation(r float64) string { return fmt.Sprintf("%+.2f", r) }
