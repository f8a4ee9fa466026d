// Package chance makes the seeded choices of the strategies that sample.
//
// It stands apart so that a replay, which trains a bandit on fifty folds of the same
// tasks, need not copy their results into a strategy.History.
package chance

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/assay-eval/assay/schema"
)

// Draw returns 64 random bits that the seed and the task fix.
func Draw(seed uint64, task string) uint64 {
	const usual = 128 // bytes, which fit on the stack
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(make([]byte, 0, usual), seed), task...))
	return binary.BigEndian.Uint64(sum[:])
}

// Order returns that in which a bandit meets a history's records.
func Order(historySeed, banditSeed uint64, records int) []int {
	return rand.New(rand.NewPCG(historySeed, banditSeed)).Perm(records)
}

// An Arm is what a bandit has seen of one model.
type Arm struct {
	Passes   int        `json:"passes"`
	Failures int        `json:"failures"`
	Costed   int        `json:"costed"` // the attempts whose cost is in Spend
	Spend    schema.USD `json:"spend"`
}

// Add counts an attempt.
func (a *Arm) Add(passed bool, cost schema.Opt[schema.USD]) {
	if passed {
		a.Passes++
	} else {
		a.Failures++
	}
	if cost, ok := cost.Get(); ok {
		a.Costed, a.Spend = a.Costed+1, a.Spend.Add(cost)
	}
}

// Thompson returns the arm whose sampled reward, of pass - gamma × dollars, is best for
// a task with that draw.
func Thompson(arms []Arm, gamma float64, draw uint64) (pick int) {
	var seen uint64
	for _, a := range arms {
		seen += uint64(a.Passes + a.Failures)
	}
	rng, best := rand.New(rand.NewPCG(draw, seen)), math.Inf(-1)
	for i, a := range arms {
		pass, fail := sampleGamma(rng, float64(a.Passes)+1), sampleGamma(rng, float64(a.Failures)+1)
		// A model with no cost on record looks free, so it gets tried.
		meanCost := a.Spend.Dollars() / float64(max(a.Costed, 1))
		if reward := pass/(pass+fail) - float64(gamma*meanCost); reward > best {
			pick, best = i, reward
		}
	}
	return pick
}

// sampleGamma draws from Gamma(shape, 1), for a shape of at least 1, by Marsaglia
// and Tsang's method. Two such draws make a Beta draw.
func sampleGamma(rng *rand.Rand, shape float64) float64 {
	d := shape - 1.0/3
	for {
		x := rng.NormFloat64()
		root := 1 + x/math.Sqrt(9*d)
		v := float64(root * root * root)
		if v <= 0 {
			continue
		}
		// The first test is their squeeze, which implies the second and needs no logarithm.
		if u := rng.Float64(); u < 1-float64(0.0331*x*x*x*x) || math.Log(u) < float64(x*x/2)+float64(d*(1-v+math.Log(v))) {
			return float64(d * v)
		}
	}
}
