package experiment

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// throttled returns a meter that keeps this machine's calls to a provider within
// its concurrency. The run admits no more attempts than that, but any of them,
// and those of other providers, may be calling a judge there.
func (l *Local) throttled(access Access, meter spend.Meter) spend.Meter {
	if access.Concurrency <= 0 || meter == nil {
		return meter
	}
	name := fmt.Sprint(access.Concurrency, " ", access.address())
	slots, _ := l.slots.LoadOrStore(name, semaphore.NewWeighted(int64(access.Concurrency)))
	return throttle{meter, slots.(*semaphore.Weighted)}
}

// A throttle waits in the meter, where no attempt's clock runs and no call can be
// taken to have hung.
type throttle struct {
	spend.Meter
	slots *semaphore.Weighted
}

func (t throttle) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	// The slot comes first, so that whoever holds money can always go on to free it.
	if t.slots.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	settle, err := t.Meter.Reserve(ctx, worst)
	if err != nil {
		t.slots.Release(1)
		return nil, err
	}
	return func(call schema.Call, charge schema.USD) error {
		t.slots.Release(1)
		return settle(call, charge)
	}, nil
}
