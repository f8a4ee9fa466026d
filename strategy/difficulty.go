package strategy

import (
	"context"
	"fmt"
	"strings"
)

const (
	// difficultyFolds is how many ways the past tasks are split, so that each is
	// placed by a regression that never saw it, as a new task will be.
	difficultyFolds = 3

	ridgePenalty = 1.0
	ridgeSteps   = 20
)

// Difficulty is a [Predictor] that predicts a task's difficulty from its text,
// and asks the past tasks that were predicted to be as hard. Difficulty is the
// share of observed models that failed, fitted by ridge regression on the
// embedding.
type Difficulty struct {
	space space
	state difficultyState
}

type difficultyState struct {
	votes
	Fit   regression `json:"fit"`
	Scale scale      `json:"scale"`
}

// TrainDifficulty fits a [Difficulty] to the history's tasks that have text.
func TrainDifficulty(ctx context.Context, h History, opts TextOptions) (*Difficulty, error) {
	space, records, vectors, err := embedHistory(ctx, opts.Embedder, h)
	if err != nil {
		return nil, err
	}
	var state difficultyState
	if state.votes, err = newVotes(h, records, opts.K, opts.MinSamples); err != nil {
		return nil, err
	}
	var samples []sample
	for task, row := range state.Outcomes {
		failed, passed := strings.Count(row, string(voteFail)), strings.Count(row, string(votePass))
		if failed+passed > 0 {
			samples = append(samples, sample{int32(task), vectors[task], float64(failed) / float64(failed+passed)})
		}
	}
	if len(samples) < difficultyFolds {
		return nil, fmt.Errorf("%w: %d have text and an outcome, and difficulty needs %d", ErrTooLittleHistory, len(samples), difficultyFolds)
	}
	state.Fit, state.Scale = crossFit(space.dims, samples)
	return &Difficulty{space, state}, nil
}

// Predict implements [Predictor].
func (d *Difficulty) Predict(ctx context.Context, task Task) (Forecast, error) {
	query, cost, err := d.space.embedTask(ctx, task)
	if err != nil || len(query.values) == 0 {
		return Forecast{Overhead: cost}, err
	}
	neighbours := d.state.Scale.nearest(d.state.Fit.at(query), d.state.K)
	return Forecast{Pass: d.state.tally(neighbours), Overhead: cost}, nil
}

type sample struct {
	task int32
	x    vector
	y    float64
}

type regression struct {
	Mean    float64   `json:"mean"`
	Weights []float64 `json:"weights"`
}

func (r regression) at(x vector) float64 {
	sum := r.Mean
	for i, value := range x.values {
		sum += float64(float64(value) * r.Weights[x.dim(i)])
	}
	return sum
}

// crossFit places each sample by the regression fitted without its fold, and
// returns the mean of those regressions.
func crossFit(dims int, samples []sample) (regression, scale) {
	mean := regression{Weights: make([]float64, dims)}
	var places scale
	for fold := range difficultyFolds {
		var rest []sample
		for i, s := range samples {
			if i%difficultyFolds != fold {
				rest = append(rest, s)
			}
		}
		fit := ridge(dims, rest)
		for i := fold; i < len(samples); i += difficultyFolds {
			places = append(places, placed{samples[i].task, fit.at(samples[i].x)})
		}
		mean.Mean += fit.Mean / difficultyFolds
		addScaled(mean.Weights, 1.0/difficultyFolds, fit.Weights)
	}
	places.sort()
	return mean, places
}

// ridge solves (XᵀX + λI)w = Xᵀ(y - ȳ) by conjugate gradients.
func ridge(dims int, samples []sample) regression {
	fit := regression{Weights: make([]float64, dims)}
	for _, s := range samples {
		fit.Mean += s.y / float64(len(samples))
	}
	residual, direction, image := make([]float64, dims), make([]float64, dims), make([]float64, dims)
	for _, s := range samples {
		s.x.addTo(residual, s.y-fit.Mean)
	}
	copy(direction, residual)
	left := inner(residual, residual)
	for step := 0; step < ridgeSteps && left > 1e-12; step++ {
		clear(image)
		addScaled(image, ridgePenalty, direction)
		for _, s := range samples {
			s.x.addTo(image, regression{Weights: direction}.at(s.x))
		}
		length := left / inner(direction, image)
		addScaled(fit.Weights, length, direction)
		addScaled(residual, -length, image)
		next := inner(residual, residual)
		for d := range direction {
			direction[d] = residual[d] + float64(next/left*direction[d])
		}
		left = next
	}
	return fit
}

func (v vector) addTo(sum []float64, factor float64) {
	for i, value := range v.values {
		sum[v.dim(i)] += float64(factor * float64(value))
	}
}

func addScaled(sum []float64, factor float64, x []float64) {
	for i := range x {
		sum[i] += float64(factor * x[i])
	}
}

func inner(x, y []float64) (sum float64) {
	for i := range x {
		sum += float64(x[i] * y[i])
	}
	return sum
}
