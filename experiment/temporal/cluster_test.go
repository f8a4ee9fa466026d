package temporal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func TestOnAServer(t *testing.T) {
	temporaltest.Start(t)
	for name, test := range map[string]func(*lab){
		"TheWallHoldsAcrossWorkers":            theWallHoldsAcrossWorkers,
		"ARaceStopsOnceItIsSettled":            aRaceStopsOnceItIsSettled,
		"QueuedAttemptsHoldNoMoney":            queuedAttemptsHoldNoMoney,
		"AnInterruptedRunPaysWhatWasSpent":     anInterruptedRunPaysWhatWasSpent,
		"AStoppedWorkersAttemptIsRerun":        aStoppedWorkersAttemptIsRerun,
		"AnAllowanceIsRenewedAfterARestart":    anAllowanceIsRenewedAfterARestart,
		"AChangedExperimentPicksNothingUp":     aChangedExperimentPicksNothingUp,
		"AMissingKeyStopsTheRunBeforeItPays":   aMissingKeyStopsTheRunBeforeItPays,
		"AWorkerWithAnotherStoreSaysSo":        aWorkerWithAnotherStoreSaysSo,
		"AKeyThatIsNotAllowedStopsTheRun":      aKeyThatIsNotAllowedStopsTheRun,
		"ADroppedDeliveryUsesNoRerun":          aDroppedDeliveryUsesNoRerun,
		"AJudgesCallsReachTheRow":              aJudgesCallsReachTheRow,
		"AnUnknownNamespaceIsRefused":          anUnknownNamespaceIsRefused,
		"ALargeTrajectoryTravelsThroughS3":     aLargeTrajectoryTravelsThroughS3,
		"HistoriesAreShortAndHoldNoContent":    historiesAreShortAndHoldNoContent,
		"AnAttemptUnknownToTheClusterIsLost":   anAttemptUnknownToTheClusterIsLost,
		"AKilledCoordinatorLosesNothing":       func(l *lab) { l.runAcrossAKill(60, 8) },
		"ASlowAttemptHoldsUpNoOther":           aSlowAttemptHoldsUpNoOther,
		"ASlotReturnsToTheQueueAfterItsTurn":   aSlotReturnsToTheQueueAfterItsTurn,
		"AHandedAttemptIsCancelled":            aHandedAttemptIsCancelled,
		"AHandedAttemptIsDrained":              aHandedAttemptIsDrained,
		"AHandedAttemptIsLostWithItsSlot":      aHandedAttemptIsLostWithItsSlot,
		"AHandedAttemptIsPickedUp":             aHandedAttemptIsPickedUp,
		"AHandoverThatComesLateUsesNoRerun":    aHandoverThatComesLateUsesNoRerun,
		"AnOrderOfALaterVersionIsNotAttempted": anOrderOfALaterVersionIsNotAttempted,
	} {
		t.Run(name, func(t *testing.T) { test(newLab(t)) })
	}
}

func theWallHoldsAcrossWorkers(l *lab) {
	s := &spender{steps: 8}
	for range 3 {
		l.work(WorkOptions{attempter: s, Workers: 4})
	}
	summary := l.run(l.Context(), "replicates = 20\nworkers = 12\nmax_usd = 1.0")
	// The wall refuses the first call whose five cents no longer fit.
	if billed := s.billed.Load(); billed != 96 || summary.Spent != usd(0.96) || !errors.Is(summary.Stopped, spend.ErrWall) {
		l.Errorf("%d cents were billed, want 96; the summary is %+v", billed, summary)
	}
}

func aRaceStopsOnceItIsSettled(l *lab) {
	l.task = filepath.Join(l.dir, "tasks")
	for i := range 40 {
		name := fmt.Sprint("t", i)
		l.must(os.CopyFS(filepath.Join(l.task, name), os.DirFS(tasktest.Write(l, name, nil))))
	}
	l.work(WorkOptions{attempter: &spender{steps: 1}, Workers: 4})
	summary := l.run(l.Context(), "[collect]\nmode = \"race\"\nfloor = 0.5")
	if !summary.Finished() || summary.Attempts < 10 || summary.Attempts > 20 || len(summary.StillIn) != 1 {
		l.Errorf("the summary is %+v", summary)
	}
}

func queuedAttemptsHoldNoMoney(l *lab) {
	l.work(WorkOptions{attempter: &spender{steps: 7}})
	if summary := l.run(l.Context(), "replicates = 3\nworkers = 3\nmax_usd = 0.25"); !summary.Finished() || summary.Spent != usd(0.21) {
		l.Errorf("the summary is %+v", summary)
	}
}

// stall returns a spender whose first attempt stops before a step, until it is
// told to go on or is cancelled.
func stall(steps, at int) (s *spender, reached <-chan struct{}, goOn func()) {
	return stallAttempt(1, steps, at)
}

// stallAttempt is stall for the nth attempt to come to that step.
func stallAttempt(nth int64, steps, at int) (s *spender, reached <-chan struct{}, goOn func()) {
	there, on := make(chan struct{}), make(chan struct{})
	var arrivals atomic.Int64
	return &spender{steps: steps, before: func(ctx context.Context, step int) {
		if step == at && arrivals.Add(1) == nth {
			close(there)
			select {
			case <-on:
			case <-ctx.Done():
			}
		}
	}}, there, func() { close(on) }
}

func anInterruptedRunPaysWhatWasSpent(l *lab) {
	s, reached, _ := stall(3, 3)
	l.work(WorkOptions{attempter: s})
	ctx, cancel := context.WithCancel(l.Context())
	go func() { <-reached; cancel() }()
	if summary := l.run(ctx, ""); summary.Spent != usd(0.02) {
		l.Errorf("the summary is %+v", summary)
	}
	l.wantRows("interrupted 0.00+0.02")
}

func aStoppedWorkersAttemptIsRerun(l *lab) {
	s, reached, _ := stall(3, 3)
	stop := l.work(WorkOptions{attempter: s})
	c, plan, done := l.connect(), l.plan(""), make(chan error)
	go func() {
		_, err := l.try(l.Context(), plan, c)
		done <- err
	}()
	<-reached
	stop()
	l.work(WorkOptions{attempter: s})
	l.must(<-done)
	l.wantRows("interrupted 0.00+0.02, passed 0.03+0.00")
}

// crash leaves the folder and the cluster as a coordinator's death would, in the
// middle of an attempt.
func (l *lab) crash(settings string, reached <-chan struct{}) {
	c, plan, done := l.connect(), l.plan(settings), make(chan struct{})
	go func() {
		defer close(done)
		_, _ = l.try(l.Context(), plan, c) // it ends with its connection
	}()
	<-reached
	saved := filepath.Join(l.dir, "saved")
	l.must(os.CopyFS(saved, os.DirFS(l.out)))
	c.Close()
	<-done
	l.must(errors.Join(os.RemoveAll(l.out), os.Rename(saved, l.out)))
}

func anAllowanceIsRenewedAfterARestart(l *lab) {
	s, reached, goOn := stall(30, 9) // in its second allowance
	l.work(WorkOptions{attempter: s})
	l.crash("", reached)
	goOn()
	if summary := l.run(l.Context(), ""); s.billed.Load() != 30 || summary.Spent != usd(0.30) || !summary.Unsettled.IsZero() {
		l.Errorf("%d cents were billed, want 30; the summary is %+v", s.billed.Load(), summary)
	}
	l.wantRows("passed 0.30+0.00")
	if summary := l.run(l.Context(), ""); summary.Spent != usd(0.30) {
		l.Errorf("the journal was left with %v spent", summary.Spent)
	}
}

func aChangedExperimentPicksNothingUp(l *lab) {
	s, reached, _ := stall(3, 3)
	l.work(WorkOptions{attempter: s})
	l.crash("", reached)
	l.run(l.Context(), "[sandbox]\nnetwork = true")
	l.wantRows("interrupted 0.00+0.02, passed 0.03+0.00")
}

func aMissingKeyStopsTheRunBeforeItPays(l *lab) {
	l.Setenv("LAB_KEY", "")
	unused := func(schema.Model, agent.Endpoint) (agent.ModelClient, error) { return &spender{}, nil }
	l.work(WorkOptions{Backends: experiment.Backends{Adapters: map[string]experiment.Adapter{"openai-chat": unused}}})
	_, err := l.try(l.Context(), l.plan(""), l.connect())
	wantError(l, err, "on the worker", "LAB_KEY is not set", "no sandbox back end")
}

func aWorkerWithAnotherStoreSaysSo(l *lab) {
	l.work(WorkOptions{attempter: &spender{}})
	l.options.Store += "-other"
	_, err := l.try(l.Context(), l.plan(""), l.connect())
	wantError(l, err, "give the run and every worker the same store")
}

// forgetful pays a judge three cents, and leaves them off its row.
type forgetful struct{}

func (forgetful) Attempt(ctx context.Context, _ experiment.Job, meter spend.Meter) (experiment.Result, error) {
	settle, err := meter.Reserve(ctx, usd(0.05))
	if err != nil {
		return experiment.Result{}, err
	}
	return experiment.Result{Row: schema.Row{Stop: schema.StopPassed, Passed: true}}, settle(schema.Call{Step: -1, List: schema.Some(usd(0.03))}, usd(0.03))
}

func aJudgesCallsReachTheRow(l *lab) {
	l.work(WorkOptions{attempter: forgetful{}})
	l.run(l.Context(), "")
	contents, err := ledger.Read(l.out)
	if l.must(err); len(contents.Rows) != 1 || contents.Rows[0].Cost.Judge != usd(0.03) {
		l.Errorf("the rows are %+v", contents.Rows)
	}
}

func anUnknownNamespaceIsRefused(l *lab) {
	l.Setenv("TEMPORAL_NAMESPACE", "absent")
	_, err := Connect(l.Context(), l.options)
	wantError(l, err, `namespace "absent"`, "TEMPORAL_NAMESPACE")
}

func aLargeTrajectoryTravelsThroughS3(l *lab) {
	l.options.Store = startS3(l).url
	s := &spender{steps: 1, trajectory: []byte(`"` + strings.Repeat("x", 3<<20) + `"`)} // beyond what a history may hold
	s.gradings = []agent.Grading{{Submission: 1, Passed: true, Output: schema.Some("2 tests passed")}}
	l.work(WorkOptions{attempter: s})
	l.run(l.Context(), "")
	contents, err := ledger.Read(l.out)
	l.must(err)
	if got := experiment.ReadEvidence(contents.Rows[0]).Gradings; len(got) != 1 || got[0] != s.gradings[0] {
		l.Errorf("the gradings are %+v", got)
	}
	files, _ := filepath.Glob(filepath.Join(l.out, "trajectories", "*"))
	if len(files) != 1 {
		l.Fatalf("the trajectories are %v", files)
	}
	if got, _ := os.ReadFile(files[0]); !bytes.Equal(got, s.trajectory) {
		l.Errorf("the trajectory has %d bytes, want %d", len(got), len(s.trajectory))
	}
}

func anAttemptUnknownToTheClusterIsLost(l *lab) {
	_, err := l.connect().Resume(l.Context(), experiment.Unfinished{ID: "unknown", Run: "unknown"}, nil)
	if !errors.Is(err, experiment.ErrLost) {
		l.Errorf("got %v, want a lost attempt", err)
	}
}

func anOrderOfALaterVersionIsNotAttempted(l *lab) {
	l.work(WorkOptions{attempter: &spender{}})
	co, err := l.connect().coordinator("later")
	l.must(err)
	o := co.order("", schema.ID{})
	o.Version++
	_, err = co.check(l.Context(), o, experiment.Needs{})
	wantError(l, err, "upgrade Assay")
}

func TestAServerThatHangsUpIsAnErrorThatSaysWhatToDo(t *testing.T) {
	temporaltest.Isolate(t)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			conn.Close()
		}
	}()
	t.Setenv("TEMPORAL_ADDRESS", server.Addr().String())
	t.Setenv("TEMPORAL_API_KEY", "secret-for-the-server")
	_, err = Connect(t.Context(), Options{Store: t.TempDir()})
	if wantError(t, err, server.Addr().String(), "TEMPORAL_ADDRESS"); err != nil && strings.Contains(err.Error(), "secret") {
		t.Errorf("the error holds the key: %v", err)
	}
}
