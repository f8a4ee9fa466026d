package temporal

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

func answersTo(t *testing.T, co *coordinator, session string, messages ...message) []answer {
	t.Helper()
	answers, err := co.exchange(t.Context(), exchange{Session: session, Messages: messages})
	if err != nil || len(answers) != len(messages) {
		t.Fatalf("got %+v, %v", answers, err)
	}
	return answers
}

func asking(attempt string, number int, spent, need float64) message {
	return message{Request: &request{Attempt: attempt, Number: number, Spent: tally{USD: usd(spent)}, Need: usd(need), Want: usd(need)}}
}

func TestARequestThatWaitsAtTheWallHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		co, wall := &coordinator{session: "s"}, spend.New(usd(1))
		a, b := newAccount(wall, tally{}, nil), newAccount(wall, tally{}, nil)
		co.accounts.Store("a", a)
		co.accounts.Store("b", b)
		if got := answersTo(t, co, "earlier", asking("a", 1, 0, 0.6)); got[0] != (answer{}) || a.open != nil {
			t.Errorf("a request to another process got %+v", got)
		}
		answersTo(t, co, "s", asking("a", 1, 0, 0.6))
		got := answersTo(t, co, "s", asking("b", 1, 0, 0.6), asking("a", 1, 0, 0.6), asking("unknown", 1, 0, 0.1))
		if !got[0].Pending || got[1].Grant == nil || got[1].Grant.USD != usd(0.6) || got[2] != (answer{}) {
			t.Errorf("got %+v", got)
		}
		got = answersTo(t, co, "s", asking("b", 1, 0, 0.6), asking("a", 2, 0.1, 0.2))
		if got[0].Grant == nil || got[0].Grant.USD != usd(0.6) || wall.Totals().Spent != usd(0.1) {
			t.Errorf("once there was room, got %+v with %v spent", got, wall.Totals().Spent)
		}
	})
}

func TestASlotIsHandedOneAttemptForEachThatItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		co, s := &coordinator{session: "s"}, &slot{current: "a", offers: make(chan *offer, 1)}
		co.slots.Store("slot", s)
		done := func(attempt string) answer {
			return answersTo(t, co, "s", message{Slot: "slot", Done: &receipt{Attempt: attempt}})[0]
		}
		if first, repeated := done("a"), done("a"); !first.Pending || !repeated.Pending {
			t.Fatal("the offer was answered with no attempt to give")
		}
		free := <-s.offers
		free.claim()
		free.accept(order{Attempt: "b"})
		if got := done("a"); got.Next == nil || got.Next.Attempt != "b" || len(s.offers) > 0 {
			t.Errorf("the repeated offer got %+v", got)
		}
		done("b")
		time.Sleep(offerLife)
		if stale, lapsed := done("a"), done("b"); stale != (answer{}) || lapsed != (answer{}) || (<-s.offers).claim() {
			t.Errorf("an old offer got %+v, and one that lapsed %+v", stale, lapsed)
		}
	})
}

// Temporal warns of a payload at 256 KB, and refuses one of 2 MB.
func TestTheLargestExchangeFitsAPayload(t *testing.T) {
	var b outbox
	for range 1000 {
		b.add("s", letter{})
	}
	id, name := schema.Digest(nil), strings.Repeat("n", 255)
	next := order{Task: name, Package: id, Spec: id, Attempt: id.Short(), Queue: name, Coordinator: id.Short(), Session: id.Short()}
	var answers []answer
	for range b.take("s") {
		answers = append(answers, answer{Next: &next})
	}
	if data, err := json.Marshal(answers); err != nil || len(answers) == 0 || len(data) > 256<<10 {
		t.Errorf("%d answers take %d bytes (%v)", len(answers), len(data), err)
	}
}
