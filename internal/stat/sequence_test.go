package stat

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Against a rate of a half, the six bets multiply by 1.08, 1.16, 1.3, 1.5, 1.75 and 1.95
// at each success. Their mean is 17.9 after six, and 32.0 after seven.
func TestSevenSuccessesShowARateAboveAHalf(t *testing.T) {
	if (Tally{6, 6}).Above(0.5, 0.05) || !(Tally{7, 7}).Above(0.5, 0.05) || !(Tally{7, 0}).Below(0.5, 0.05) {
		t.Error("the evidence does not reach 20 at the seventh")
	}
}

func TestATallyIsSeldomEverWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.1, 0.5, 0.97} {
		wrong := 0
		for range 400 {
			var tally Tally
			for tally.Tasks < 300 && !tally.Above(rate, 0.1) {
				if tally.Tasks++; random.Float64() < rate {
					tally.Solved++
				}
			}
			if tally.Tasks < 300 {
				wrong++
			}
		}
		if wrong > 40 {
			t.Errorf("at a rate of %v, %d of 400 streams were at some time put above it", rate, wrong)
		}
	}
}

// A costs $4 and B $1 on 100 tasks, of which B fails one. The ratio is 3.96, and its
// log has a standard error of 1/99.
func TestADuelsBoundIsTheNormalMixtures(t *testing.T) {
	var d Duel
	for range 99 {
		d.Add(Result{4, 1}, Result{1, 1})
	}
	d.Add(Result{4, 1}, Result{1, 0})
	near(t, "ratio", d.ratio(), 3.96, 1e-12)
	near(t, "radius", d.radius(0.05), math.Sqrt(2*21.0/20*math.Log(math.Sqrt(21)/0.1+1))/99, 1e-9)
	if least := d.Least(0.05, 0); least >= 3.96 || least <= d.Least(0.05, 50) {
		t.Errorf("the bound is %v, and %v if a failure costs $50", least, d.Least(0.05, 50))
	}
}

func TestAPredictionWidensForFewOrUnseenCosts(t *testing.T) {
	costs := []float64{1, 2, 1, 3, 1, 2, 1, 1, 2, 1}
	low, high := SpreadOfCosts(costs, 0).Predict(10, 90, 0.95)
	oneLow, oneHigh := SpreadOfCosts(costs[:1], 0).Predict(1, 90, 0.95)
	_, unseenHigh := SpreadOfCosts(costs, 10).Predict(10, 90, 0.95)
	if !(oneLow < low && low < 1 && 1 < high && high < oneHigh && high < unseenHigh) {
		t.Errorf("ten costs give %v to %v, one %v to %v, and ten more unseen up to %v", low, high, oneLow, oneHigh, unseenHigh)
	}
}
