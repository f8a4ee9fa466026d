package temporal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// oneByOne has the second attempt handed to the slot of the first.
const oneByOne = "replicates = 2\nworkers = 1"

// handovers returns those in the run's folder.
func (l *lab) handovers() int {
	data, err := os.ReadFile(filepath.Join(l.out, "preflight", handoverFile))
	if !errors.Is(err, os.ErrNotExist) {
		l.must(err)
	}
	return strings.Count(string(data), "\n")
}

func (l *lab) wantHandover() {
	l.Helper()
	if l.handovers() == 0 {
		l.Error("no attempt was handed to a slot")
	}
}

// begin starts a run, and returns a function that waits for its end.
func (l *lab) begin(settings string, a experiment.Attempter) (wait func()) {
	plan, done := l.plan(settings), make(chan error, 1)
	go func() {
		_, err := l.try(l.Context(), plan, a)
		done <- err
	}()
	return func() { l.must(<-done) }
}

func aSlowAttemptHoldsUpNoOther(l *lab) {
	s, _, goOn := stallAttempt(3, 1, 1)
	l.work(WorkOptions{attempter: s, Workers: 2})
	release := sync.OnceFunc(goOn)
	run, err := experiment.Open(l.Context(), l.plan("replicates = 10\nworkers = 2"), l.out, experiment.Options{
		Attempter: l.connect(),
		Progress: func(s experiment.Summary) {
			if s.Done == 9 { // all the others are on disk
				release()
			}
		},
	})
	l.must(err)
	defer run.Close()
	ctx, cancel := context.WithTimeout(l.Context(), time.Minute)
	defer cancel()
	if summary, err := run.Collect(ctx); err != nil || !summary.Finished() || summary.Attempts != 10 {
		l.Errorf("got %+v, %v", summary, err)
	}
	l.wantHandover()
}

func aSlotReturnsToTheQueueAfterItsTurn(l *lab) {
	l.work(WorkOptions{attempter: &spender{steps: 1}, turn: time.Nanosecond})
	if summary := l.run(l.Context(), oneByOne); !summary.Finished() || l.handovers() > 0 {
		l.Errorf("there were %d handovers, and the summary is %+v", l.handovers(), summary)
	}
}

func aHandedAttemptIsCancelled(l *lab) {
	l.options.LostAfter = 8 * time.Second
	s, reached, _ := stallAttempt(2, 3, 3)
	l.work(WorkOptions{attempter: s})
	ctx, cancel := context.WithCancel(l.Context())
	go func() { <-reached; cancel() }()
	l.run(ctx, oneByOne)
	l.wantHandover()
	l.wantRows("passed 0.03+0.00, interrupted 0.00+0.02")
}

// The worker that drains finishes its attempt, and takes no other.
func aHandedAttemptIsDrained(l *lab) {
	s, reached, goOn := stallAttempt(2, 3, 3)
	ctx, drain := context.WithCancel(l.Context())
	c, stopped := l.connect(), make(chan error, 1)
	go func() { stopped <- c.Work(ctx, l.workOptions(WorkOptions{attempter: s, Drain: time.Minute})) }()
	wait := l.begin("replicates = 3\nworkers = 1", l.connect())
	<-reached
	drain()
	time.Sleep(500 * time.Millisecond) // for it to stop polling
	goOn()
	l.must(<-stopped)
	l.work(WorkOptions{attempter: &spender{steps: 1}})
	wait()
	l.wantHandover()
	l.wantRows("passed 0.03+0.00, passed 0.03+0.00, passed 0.01+0.00")
}

func aHandedAttemptIsLostWithItsSlot(l *lab) {
	l.options.LostAfter = 8 * time.Second
	s, reached, _ := stallAttempt(2, 3, 3)
	cutOff := l.connect()
	l.workThrough(cutOff, WorkOptions{attempter: s})
	wait := l.begin(oneByOne, l.connect())
	<-reached
	cutOff.client.Close()
	l.work(WorkOptions{attempter: s})
	wait()
	l.wantHandover()
	// Its allowance was twice the first call's worst case.
	l.wantRows("passed 0.03+0.00, interrupted 0.00+0.10, passed 0.03+0.00")
}

func aHandedAttemptIsPickedUp(l *lab) {
	s, reached, goOn := stallAttempt(2, 12, 3)
	l.work(WorkOptions{attempter: s})
	l.crash(oneByOne, reached)
	l.wantHandover()
	goOn()
	if summary := l.run(l.Context(), oneByOne); s.billed.Load() != 24 || summary.Spent != usd(0.24) {
		l.Errorf("%d cents were billed, want 24; the summary is %+v", s.billed.Load(), summary)
	}
	l.wantRows("passed 0.12+0.00, passed 0.12+0.00")
}

// dawdling calls a function after the second attempt has claimed a slot, and before
// the slot hears of it.
type dawdling struct {
	*Cluster
	meanwhile func()
}

func (d dawdling) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	if !job.First {
		meter = dawdlingMeter{meter, d.meanwhile}
	}
	return d.Cluster.Attempt(ctx, job, meter)
}

type dawdlingMeter struct {
	spend.Meter
	meanwhile func()
}

func (m dawdlingMeter) Reserve(ctx context.Context, worst schema.USD) (spend.Settle, error) {
	m.meanwhile()
	return m.Meter.Reserve(ctx, worst)
}

func aHandoverThatComesLateUsesNoRerun(l *lab) {
	stop := l.work(WorkOptions{attempter: &spender{steps: 3}})
	stopped := make(chan struct{})
	wait := l.begin(oneByOne, dawdling{l.connect(), sync.OnceFunc(func() { stop(); close(stopped) })})
	<-stopped
	l.work(WorkOptions{attempter: &spender{steps: 1}})
	wait()
	l.wantHandover()
	l.wantRows("passed 0.03+0.00, passed 0.01+0.00")
}

func TestHandoversOfVersion1Open(t *testing.T) {
	past, err := new(handovers).read("testdata/handovers-v1", "assay-run")
	if err != nil {
		t.Fatal(err)
	}
	// The slot ran a and b, and was handed c. The last line is torn.
	c := past.handed["c"]
	if len(past.done) != 2 || past.done["b"].Spent.USD != usd(0.02) || past.done["b"].Report.IsZero() ||
		len(past.handed) != 1 || c.Slot != "assay-run/a" || c.Next.Replicate != 2 {
		t.Errorf("got %+v", past)
	}
	if past, err = new(handovers).read("testdata/handovers-v1", "assay-copy"); err != nil || len(past.done)+len(past.handed) > 0 {
		t.Errorf("a copy of the folder got %+v, %v", past, err)
	}
}

func TestHandoversOfALaterVersionAreRefused(t *testing.T) {
	var j handovers
	dir := t.TempDir()
	defer j.close()
	if err := errors.Join(j.reset(dir), j.add(handover{Version: handoverVersion + 1})); err != nil {
		t.Fatal(err)
	}
	_, err := j.read(dir, "")
	wantError(t, err, handoverFile+":1", "upgrade Assay")
}

func TestAnAttemptGetsOnlyItsOwnReceipt(t *testing.T) {
	h := handover{Done: receipt{Attempt: "b"}, Next: order{Attempt: "c"}}
	for last, want := range map[string]error{"b": errNotBegun, "c": nil, "d": experiment.ErrLost} {
		r, err := h.outcome(receipt{Attempt: "a", Last: &receipt{Attempt: last}}, nil)
		if !errors.Is(err, want) || (r.Attempt == "c") != (want == nil) {
			t.Errorf("with %s begun last, c got %+v and %v, want %v", last, r, err, want)
		}
	}
}
