package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// ErrMaxUSD is wrapped by the error of a request that Config.MaxUSD refuses.
var ErrMaxUSD = errors.New("the next embedding could pass the spending limit")

type meterFunc func(context.Context, schema.USD) (spend.Settle, error)

func (f meterFunc) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	return f(ctx, worst)
}

// meter returns one that reserves through each of those that are set.
func (c Config) meter() spend.Meter {
	own := spend.New(c.MaxUSD.Or(spend.NoLimit()))
	var all spend.Meter = meterFunc(func(ctx context.Context, worst schema.USD) (spend.Settle, error) {
		settle, err := own.Reserve(ctx, worst)
		if errors.Is(err, spend.ErrWall) {
			err = fmt.Errorf("%w of %v", ErrMaxUSD, c.MaxUSD)
		}
		return settle, err
	})
	if c.Wall != nil {
		all = both(all, c.Wall)
	}
	if c.Meter != nil {
		all = both(all, meterFunc(func(ctx context.Context, worst schema.USD) (spend.Settle, error) {
			settle, err := c.Meter(ctx, worst)
			return func(call schema.Call, _ schema.USD) error {
				settle(call.List)
				return nil
			}, err
		}))
	}
	return all
}

func both(first, second spend.Meter) meterFunc {
	return func(ctx context.Context, worst schema.USD) (spend.Settle, error) {
		settleFirst, err := first.Reserve(ctx, worst)
		if err != nil {
			return nil, err
		}
		settleSecond, err := second.Reserve(ctx, worst)
		if err != nil {
			return nil, errors.Join(err, settleFirst(schema.Call{}, schema.USD{}))
		}
		return func(call schema.Call, charge schema.USD) error {
			return errors.Join(settleSecond(call, charge), settleFirst(call, charge))
		}, nil
	}
}
