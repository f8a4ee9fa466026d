package temporal

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// asCoordinator is the argument that makes the test's binary a coordinator.
const asCoordinator = "as-coordinator"

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != asCoordinator {
		m.Run()
	} else if err := coordinate(os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A submission tells a coordinator's process what to run.
type submission struct {
	File, Out string
	Options   Options
}

func coordinate(argument string) error {
	var s submission
	if err := json.Unmarshal([]byte(argument), &s); err != nil {
		return err
	}
	ctx := context.Background()
	config, err := experiment.Load(s.File)
	if err != nil {
		return err
	}
	plan, err := experiment.NewPlan(config)
	if err != nil {
		return err
	}
	c, err := Connect(ctx, s.Options)
	if err != nil {
		return err
	}
	defer c.Close()
	// The command follows the progress, which costs a projection.
	run, err := experiment.Open(ctx, plan, s.Out, experiment.Options{Attempter: c, Progress: func(experiment.Summary) {}})
	if err != nil {
		return err
	}
	defer run.Close()
	summary, err := run.Collect(ctx)
	if err == nil && !summary.Finished() {
		err = fmt.Errorf("the run is unfinished: %+v", summary)
	}
	return err
}

// submit runs a coordinator in a process of its own, which is killed when ctx ends.
func (l *lab) submit(ctx context.Context, file string) (said []byte, _ error) {
	argument, err := json.Marshal(submission{file, l.out, l.options})
	l.must(err)
	return exec.CommandContext(ctx, os.Args[0], asCoordinator, string(argument)).CombinedOutput()
}

// A witness is the workers' own record of the attempts that they began.
type witness struct {
	spender
	began func(count int)

	mu   sync.Mutex
	runs map[string]int // by row
}

func (w *witness) Attempt(ctx context.Context, job experiment.Job, meter spend.Meter) (experiment.Result, error) {
	w.mu.Lock()
	w.runs[job.ID]++
	w.began(len(w.runs))
	w.mu.Unlock()
	return w.spender.Attempt(ctx, job, meter)
}

// runAcrossAKill runs attempts of five cents, kills the coordinator as the middle one
// begins, and has another finish. It returns the time from the kill to the first attempt
// that no coordinator had placed, and how many rows stand for attempts that never began.
func (l *lab) runAcrossAKill(attempts, inFlight int) (pause time.Duration, unsent int) {
	first, kill := context.WithCancel(l.Context())
	defer kill()
	var killed time.Time
	w := &witness{spender: spender{steps: 5, trajectory: []byte("{}")}, runs: map[string]int{}}
	w.began = func(count int) {
		switch count {
		case attempts / 2:
			killed = time.Now()
			kill()
		case attempts/2 + inFlight + 1:
			pause = time.Since(killed)
		}
		if count%10_000 == 0 {
			fmt.Printf("%s: %d attempts have begun\n", time.Now().Format(time.TimeOnly), count)
		}
	}
	var stops []func()
	for range 2 {
		stops = append(stops, l.work(WorkOptions{attempter: w, Workers: inFlight / 2}))
	}
	file := l.file(fmt.Sprintf("replicates = %d\nworkers = %d\nmax_usd = 100000.0", attempts, inFlight))
	if said, err := l.submit(first, file); err == nil || first.Err() == nil {
		l.Fatalf("the first coordinator ended by itself (%v): %s", err, said)
	}
	if said, err := l.submit(l.Context(), file); err != nil {
		l.Fatalf("the second coordinator: %v: %s", err, said)
	}
	for _, stop := range stops {
		stop()
	}
	return pause, l.checkBooks(w, attempts)
}

// checkBooks holds the ledger and the spend journal to what the workers did. An attempt
// that was on disk and not yet sent at the kill may have a row, which must cost nothing.
func (l *lab) checkBooks(w *witness, attempts int) (unsent int) {
	var counted schema.USD
	rows, filled := map[string]bool{}, map[int]bool{}
	for row, err := range ledger.Rows(l.out) {
		l.must(err)
		cost, runs := spend.Charge(row.Cost), w.runs[row.ID]
		switch {
		case rows[row.ID]:
			l.Errorf("the attempt %s has two rows", row.ID)
		case row.Passed && runs == 1 && cost == usd(0.05) && !filled[row.Replicate]:
			filled[row.Replicate] = true
		case row.Stop == schema.StopInterrupted && runs == 0 && cost.IsZero():
			unsent++
		default:
			l.Errorf("the attempt %s at replicate %d ran %d times, cost %v and ended with %s: %s", row.ID, row.Replicate, runs, cost, row.Stop, row.Detail)
		}
		rows[row.ID], counted = true, counted.Add(cost)
	}
	if len(filled) != attempts || len(w.runs) != attempts {
		l.Errorf("%d cells are filled and %d attempts began, want %d", len(filled), len(w.runs), attempts)
	}
	totals, err := spend.Read(filepath.Join(l.out, "spend.jsonl"))
	l.must(err)
	want := schema.Nanos(int64(attempts) * usd(0.05).Nanos())
	if billed := w.billed.Load(); billed != 5*int64(attempts) || counted != want || totals.Spent != want || !totals.Unsettled.IsZero() {
		l.Errorf("%d cents were billed, the rows count %v and the wall %+v; want %v", billed, counted, totals, want)
	}
	return unsent
}

// BenchmarkRestart runs attempts that do no work, 100 at a time, across the kill of their
// coordinator. Its time includes both starts and the check of the books. Give it a fixed
// count, such as -benchtime 100000x.
func BenchmarkRestart(b *testing.B) {
	const inFlight = 100
	if b.N < 4*inFlight {
		return // too few to be killed part way, as in the trial that precedes each benchmark
	}
	temporaltest.Start(b)
	l := newLab(b)
	l.options.LostAfter = 10 * time.Minute // no worker is lost, however busy the machine
	b.ResetTimer()
	pause, unsent := l.runAcrossAKill(b.N, inFlight)
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "attempts/s")
	b.ReportMetric(pause.Seconds(), "s/restart")
	b.ReportMetric(float64(unsent), "unsent")
}
