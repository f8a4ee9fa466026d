package experiment_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// childRun is this binary's whole work when it is started by [lab.child]. It
// prints each count of finished cells as it is announced.
func childRun(file, out, fileLimit string) error {
	plan, err := loadPlan(file)
	if err != nil {
		return err
	}
	provider, err := namespace.New(namespace.Options{Dir: os.Getenv(stateVariable)})
	if err != nil {
		return err
	}
	run, err := experiment.Open(context.Background(), plan, out, experiment.Options{
		Backends: backends(provider), Progress: func(s experiment.Summary) { fmt.Println(s.Done) },
	})
	if err != nil {
		return err
	}
	defer run.Close()
	if size, _ := strconv.ParseUint(fileLimit, 10, 64); size > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}); err != nil {
			return err
		}
	}
	summary, err := run.Collect(context.Background())
	if err != nil {
		return err
	}
	return summary.Stopped
}

func (l *lab) child(settings string, fileLimit int) *exec.Cmd {
	cmd := exec.Command(os.Args[0], childArgument, l.experiment(settings), l.out, strconv.Itoa(fileLimit))
	cmd.Env = append(os.Environ(), stateVariable+"="+l.state())
	return cmd
}

// accounted returns the spend that the ledger's rows record.
func (l *lab) accounted() (total schema.USD) {
	for _, r := range l.ledger().Rows {
		total = total.Add(r.Cost.List.Or(schema.USD{})).Add(r.Cost.Unsettled)
	}
	return total
}

// slow skips a test whose runs are other processes, each with its own sandboxes.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts many processes")
	}
}

func TestKilledAtAHundredPoints(t *testing.T) {
	slow(t)
	l := newLab(t, 1)
	localOptions(l)
	type point struct {
		calls   atomic.Int32 // until it is reached
		reached chan struct{}
	}
	var next atomic.Pointer[point]
	p := newProvider(t, solve, func(context.Context) {
		if at := next.Load(); at.calls.Add(-1) == 0 {
			close(at.reached)
		}
	})
	random := rand.New(rand.NewPCG(6, 2))
	var settings string
	var finished []string
	for kill := range 100 {
		// A point is a number of billed calls, or the start, and a time after it.
		at, calls := &point{reached: make(chan struct{})}, random.IntN(8)
		if at.calls.Store(int32(calls)); calls == 0 {
			close(at.reached)
		}
		next.Store(at)
		settings = fmt.Sprint("workers = 2\npreflight = false\nreplicates = ", kill*4+20, onHost, model("cheap", p.at()))
		announced := l.runUntil(settings, at.reached, time.Duration(random.IntN(2)*random.IntN(30_000))*time.Microsecond)

		preview, err := l.plan(settings).Preview(l.out)
		l.must(err)
		if preview.Spent.Less(p.cents()) {
			t.Fatalf("kill %d: %v is recorded and %v was billed", kill, preview.Spent, p.cents())
		}
		if preview.Policies[0].Done == 0 && announced == 0 && len(finished) == 0 {
			continue
		}
		now := l.scored()
		lost := slices.ContainsFunc(finished, func(cell string) bool { return !slices.Contains(now, cell) })
		if lost || len(now) < announced || len(slices.Compact(slices.Clone(now))) != len(now) {
			t.Fatalf("kill %d: %d were announced, and the cells went from %q to %q", kill, announced, finished, now)
		}
		finished = now
	}

	replicates := len(finished) + 6
	got := l.runLocal(t.Context(), fmt.Sprint("preflight = false\nreplicates = ", replicates, onHost, model("cheap", p.at())))
	now := l.scored()
	if !got.Finished() || len(slices.Compact(slices.Clone(now))) != len(now) || len(now) != len(finished)+got.Attempts {
		t.Errorf("got %+v, with %d rows that count", got, len(now))
	}
	if got.Spent != l.accounted() || got.Spent.Less(p.cents()) || got.Unsettled.IsZero() {
		t.Errorf("the wall counts %v, the rows %v, and the provider %v", got.Spent, l.accounted(), p.cents())
	}
	for _, r := range l.ledger().Rows {
		if !r.Passed && r.Stop != schema.StopInterrupted {
			t.Errorf("an attempt ended with %s: %s", r.Stop, r.Detail)
		}
	}
	if left := l.leftovers(); len(left) > 0 {
		t.Errorf("sandboxes are left: %q", left)
	}
	t.Logf("%d finished and %d interrupted rows; billed %v, recorded %v", len(now), len(l.ledger().Rows)-len(now), p.cents(), got.Spent)
}

// runUntil kills a run some time after a signal, and returns how many finished
// cells it had announced.
func (l *lab) runUntil(settings string, reached <-chan struct{}, after time.Duration) (announced int) {
	var stdout, stderr bytes.Buffer
	cmd := l.child(settings, 0)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	l.must(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		l.Fatalf("the run ended by itself: %v\n%s", err, &stderr)
	case <-reached:
	}
	time.Sleep(after)
	_ = cmd.Process.Kill()
	<-ended
	for lines := bufio.NewScanner(&stdout); lines.Scan(); {
		announced, _ = strconv.Atoi(lines.Text())
	}
	return announced
}

// A limit on the size of files fails writes as a full disk does, part of the way
// through, and needs no privilege.
func TestFullDiskStopsTheRunBeforeTheNextCall(t *testing.T) {
	slow(t)
	for _, size := range []int{500, 9000, 20_000} {
		l := newLab(t, 1)
		localOptions(l)
		p := newProvider(t, solve, nil)
		// The pre-flight check builds the image, before files are limited.
		settings := "workers = 3\nreplicates = 20" + onHost + model("cheap", p.at())
		output, err := l.child(settings, size).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "no more calls are made") {
			t.Fatalf("%d bytes: %v\n%s", size, err, output)
		}
		journalled := bytes.Count(l.read("spend.jsonl"), []byte(`"reserve"`))
		preview, err := l.plan(settings).Preview(l.out)
		if err != nil || p.usage().Output > int64(journalled) || preview.Spent.Less(p.cents()) || !p.cents().Less(usd(0.4)) {
			t.Errorf("%d bytes: %d reservations, %v recorded, %v billed, %v", size, journalled, preview.Spent, p.cents(), err)
		}
		if got := l.runLocal(t.Context(), settings); !got.Finished() || len(l.scored()) != 20 || l.accounted().Less(p.cents()) {
			t.Errorf("%d bytes, then room: %+v", size, got)
		}
	}
}

func TestAKilledRaceNamesItsGridsWinner(t *testing.T) {
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		t.Skip("it starts over a thousand sandboxes: set ASSAY_INTEGRATION=1")
	}
	l, settings := newLab(t, 120), "preflight = false\n[limits]\nsubmissions = 2"+onHost
	localOptions(l)
	for i, standIn := range []string{`"cheap"` + "\nskill = 0.1", `"mid"`, `"mid"` + "\nverbosity = 2\nskill = 0.8", `"dear"`, `"dear"` + "\nverbosity = 2"} {
		settings += fmt.Sprintf("[[models]]\nprovider = \"scripted\"\nname = \"s%d\"\nmodel = %s\n", i, standIn)
	}
	for _, rows := range []int{15, 45} {
		reached := make(chan struct{})
		go func() {
			defer close(reached)
			for contents := (ledger.Contents{}); len(contents.Rows) < rows && t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				contents, _ = ledger.Read(l.out) // it may not be there yet
			}
		}()
		l.runUntil(settings+racing, reached, 0)
	}
	race, standing := l.runLocal(t.Context(), settings+racing), l.standing()

	l.out += "-grid"
	grid := l.runLocal(t.Context(), settings)
	r, err := metrics.Score(l.ledger().Rows, schema.RepairLoop(), metrics.Options{Floor: schema.Some(0.7)})
	l.must(err)
	t.Logf("the race spent %v and the grid %v", race.Spent, grid.Spent)
	if standing.Verdict != metrics.Winner || standing.Best[0] != r.Recommendation.Policy || !race.Spent.Scale(3).Less(grid.Spent) {
		t.Errorf("the race says %q, and the grid %q", standing, r.Recommendation.Sentence)
	}
}
