package temporal

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/assay-eval/assay/experiment"
)

const (
	// maxStarting is how many attempt workflows are started at a time. While a busy
	// server holds up the rest, they can take the slots that come free.
	maxStarting = 16

	// maxIdle is how many offers are kept. Any more are declined.
	maxIdle = 4096

	// dismissGrace is how long a coordinator that stops waits for its idle slots to end.
	dismissGrace = 10 * time.Second
)

// errNotBegun says that an attempt was handed to a slot that certainly never began it.
var errNotBegun = errors.New("the slot ended before the attempt")

// place runs an attempt in a slot that is idle, or else in a workflow of its own.
func (co *coordinator) place(ctx context.Context, o order, a *account) (receipt, error) {
	free, started := co.awaitTurn(ctx)
	defer started()
	var h handover
	if free != nil {
		// This is written first, so that the next coordinator can find any attempt that is marked.
		h = handover{Version: handoverVersion, Slot: free.slot.id, Done: free.done, Next: o}
		if err := co.handovers.add(h); err != nil {
			co.log.Debug("a handover cannot be recorded, so the attempt gets a workflow of its own", "error", err)
			free.decline()
			free = nil
		}
	}
	if err := a.mark(ctx); err != nil {
		if free != nil {
			free.decline()
		}
		return receipt{}, err
	}
	if free != nil {
		free.accept(o)
		if r, err := h.outcome(co.attend(ctx, free.slot)); !errors.Is(err, errNotBegun) {
			return r, err
		} else if ctx.Err() != nil {
			return receipt{}, errNotTaken
		}
	}
	s, err := co.openSlot(ctx, o)
	if started(); err != nil {
		return receipt{}, err
	}
	return co.attend(ctx, s)
}

// awaitTurn claims an idle slot, or else the right to start a workflow, which the
// caller gives up by calling started. If ctx ends first, it claims nothing.
func (co *coordinator) awaitTurn(ctx context.Context) (free *offer, started func()) {
	for {
		select {
		case free = <-co.idle:
		default:
			select {
			case free = <-co.idle:
			case co.starting <- struct{}{}:
				return nil, sync.OnceFunc(func() { <-co.starting })
			case <-ctx.Done():
				return nil, func() {}
			}
		}
		if !closed(free.slot.ended) && free.claim() {
			return free, func() {}
		}
	}
}

// openSlot starts an attempt's own workflow, and watches it until it ends.
func (co *coordinator) openSlot(ctx context.Context, o order) (*slot, error) {
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &slot{id: o.workflowID(), cancel: cancel, offers: make(chan *offer, 1), ended: make(chan struct{}), current: o.Attempt}
	co.slots.Store(s.id, s)
	runID, err := co.start(ctx, attemptName, o, onlyOnce(o))
	if err != nil {
		co.slots.Delete(s.id)
		return nil, err
	}
	go func() {
		s.receipt, s.err = co.await(watching, s.id, runID)
		co.slots.Delete(s.id)
		close(s.ended)
	}()
	return s, nil
}

// attend waits for the slot's current attempt, and cancels the slot if ctx ends first.
// It returns the receipt that came with an offer, or else that of the workflow.
func (co *coordinator) attend(ctx context.Context, s *slot) (receipt, error) {
	spare := context.AfterFunc(ctx, s.cancel)
	defer spare()
	var free *offer
	select {
	case free = <-s.offers:
	case <-s.ended:
		if len(s.offers) == 0 {
			return s.receipt, s.err
		}
		free = <-s.offers
	}
	if spare() { // so no cancellation can reach the slot's next attempt
		select {
		case co.idle <- free:
			return free.done, nil
		default:
		}
	}
	free.lapse()
	return free.done, nil
}

// find returns the receipt of an attempt that an earlier coordinator placed.
func (co *coordinator) find(ctx context.Context, u experiment.Unfinished) (receipt, error) {
	past, err := co.handovers.read(u.Cache, co.name)
	if err != nil {
		return receipt{}, err
	}
	if r, ok := past.done[u.ID]; ok {
		return r, nil
	}
	if h, ok := past.handed[u.ID]; ok {
		r, err := h.outcome(co.await(ctx, h.Slot, ""))
		untouched := u.Settle == nil && u.Spent.IsZero()
		switch {
		case errors.Is(err, errNotBegun) && untouched && ctx.Err() == nil:
			return co.execute(ctx, attemptName, h.Next, onlyOnce(h.Next))
		case !errors.Is(err, errNotBegun) && !errors.Is(err, errNoRecord):
			return r, err
		}
	}
	return co.await(ctx, order{Coordinator: co.name, Attempt: u.ID}.workflowID(), "")
}

// dismissIdle lets the idle slots end, since their workflows need the coordinator to close.
func (co *coordinator) dismissIdle() {
	var idle []*slot
	for _, s := range co.slots.Range {
		if free := s.(*slot).unused(); free != nil {
			free.lapse()
			idle = append(idle, free.slot)
		}
	}
	deadline := time.After(dismissGrace)
	for _, s := range idle {
		select {
		case <-s.ended:
		case <-deadline:
			return
		}
	}
}
