package strategy

import "context"

// TextOptions configures the predictors that read a task's text.
type TextOptions struct {
	// Embedder defaults to [Lexical].
	Embedder Embedder

	// K is how many past tasks vote. The default is 20.
	K int

	// MinSamples is the fewest votes that make a forecast. The default is 3.
	MinSamples int
}

// KNN is a [Predictor] that asks the past tasks with the most similar text. A
// model's chance is its observed pass rate among them, weighted by cosine.
//
// The search is exact up to 400,000 multiplications. Beyond that it compares
// only a shortlist exactly, and may miss a neighbour, but it always gives the
// same answer to the same question.
type KNN struct {
	space space
	index *index
	votes votes
}

// TrainKNN embeds and remembers the history's tasks that have text.
func TrainKNN(ctx context.Context, h History, opts TextOptions) (*KNN, error) {
	space, records, vectors, err := embedHistory(ctx, opts.Embedder, h)
	if err != nil {
		return nil, err
	}
	votes, err := newVotes(h, records, opts.K, opts.MinSamples)
	if err != nil {
		return nil, err
	}
	return &KNN{space, newIndex(space.dims, vectors), votes}, nil
}

// Predict implements [Predictor].
func (k *KNN) Predict(ctx context.Context, task Task) (Forecast, error) {
	query, cost, err := k.space.embedTask(ctx, task)
	if err != nil || len(query.values) == 0 {
		return Forecast{Overhead: cost}, err
	}
	return Forecast{Pass: k.votes.tally(k.index.nearest(query, k.votes.K)), Overhead: cost}, nil
}
