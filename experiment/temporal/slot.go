package temporal

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A slot is the coordinator's view of an attempt workflow, which holds a place on a
// worker and runs one attempt at a time in it.
type slot struct {
	id     string
	cancel context.CancelFunc // cancels the workflow
	offers chan *offer        // for whoever waits for the current attempt

	ended   chan struct{}
	receipt receipt // the workflow's result, once it has ended
	err     error

	mu      sync.Mutex
	current string // the attempt that it was given last
	latest  *offer
}

// An offer is a slot's wish for another attempt. It is answered once.
type offer struct {
	slot     *slot
	done     receipt
	claimed  atomic.Bool
	answered chan struct{}
	next     *order // nil for a no
}

// offerLife is how long a slot waits for another attempt. It is short because the
// slot is of no use to other runs meanwhile, and its worker may die.
const offerLife = 2 * time.Second

// offer notes that the slot has finished an attempt. A repeated message gets the same
// offer, and one that is out of date gets none.
func (s *slot) offer(done receipt) *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != nil && s.latest.done.Attempt == done.Attempt {
		return s.latest
	}
	if done.Attempt != s.current {
		return nil
	}
	s.latest = &offer{slot: s, done: done, answered: make(chan struct{})}
	s.offers <- s.latest // the one before was received, or this attempt would not be current
	time.AfterFunc(offerLife, s.latest.lapse)
	return s.latest
}

// unused returns the slot's offer, unless it has been given an attempt since.
func (s *slot) unused() *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil || s.latest.done.Attempt != s.current {
		return nil
	}
	return s.latest
}

// claim reports whether it falls to the caller to answer.
func (o *offer) claim() bool { return o.claimed.CompareAndSwap(false, true) }

// lapse declines the offer, unless it is claimed.
func (o *offer) lapse() {
	if o.claim() {
		o.decline()
	}
}

func (o *offer) decline() { close(o.answered) }

func (o *offer) accept(next order) {
	o.slot.mu.Lock()
	defer o.slot.mu.Unlock()
	o.slot.current, o.next = next.Attempt, &next
	close(o.answered)
}
