package replay

import (
	"cmp"
	"context"

	"github.com/assay-eval/assay/strategy"
)

// A source is a kind of predictor.
type source int

const (
	fromNeighbours source = iota
	fromDifficulty
	fromLabel
	fromBand
)

func (from source) needs() need {
	if from == fromLabel || from == fromBand {
		return needsLabel
	}
	return needsText
}

func (f *fold) predictor(ctx context.Context, from source) (strategy.Predictor, error) {
	if p, ok := f.predictors[from]; ok {
		return p, nil
	}
	p, err := f.train(ctx, from)
	if err != nil {
		return nil, err
	}
	if f.heldOut != nil {
		p = remembered{p, map[string]strategy.Forecast{}}
	}
	f.predictors[from] = p
	return p, nil
}

func (f *fold) train(ctx context.Context, from source) (strategy.Predictor, error) {
	text, label := f.study.opts.Text, f.study.opts.Label
	text.Embedder = f.study.embedder
	switch from {
	case fromNeighbours:
		return strategy.TrainKNN(ctx, f.history(), text)
	case fromDifficulty:
		return strategy.TrainDifficulty(ctx, f.history(), text)
	case fromBand:
		label.Band = cmp.Or(label.Band, 0.5)
	default:
		label.Band = 0
	}
	return strategy.TrainByLabel(f.history(), label)
}

// remembered spares the strategies that share a predictor from repeating its
// work. Each is still charged the overhead.
type remembered struct {
	strategy.Predictor
	forecasts map[string]strategy.Forecast
}

func (r remembered) Predict(ctx context.Context, task strategy.Task) (strategy.Forecast, error) {
	forecast, ok := r.forecasts[task.Name]
	if ok {
		return forecast, nil
	}
	forecast, err := r.Predictor.Predict(ctx, task)
	if err == nil {
		r.forecasts[task.Name] = forecast
	}
	return forecast, err
}
