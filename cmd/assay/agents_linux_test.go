package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// A fleet is an experiment of agent programs, each of which makes two calls that
// cost their whole worst case, two cents.
type fleet struct {
	*testing.T
	file, out, task string
	server          *agenttest.Server
	holdFrom        atomic.Int64 // the number of the first call that gets no answer
	held            atomic.Int64
}

func newFleet(t *testing.T) *fleet {
	tasktest.Sandboxes(t)
	dir := t.TempDir()
	f := &fleet{T: t, file: filepath.Join(dir, "experiment.toml"), out: filepath.Join(dir, "out"), task: tasktest.Write(t, "answer", nil)}
	f.server = agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		reply := agenttest.Reply{Text: "done", Usage: schema.Some(schema.Usage{Input: 100, Output: 20}), Delay: 20 * time.Millisecond}
		if bytes.Contains(r.Body, []byte("turn 1")) {
			reply.Text = "echo 42 | tee answer.txt"
		}
		if from := f.holdFrom.Load(); from > 0 && int64(r.Number) >= from {
			reply.Fault = agenttest.Hang
			f.held.Add(1)
		}
		return reply
	})
	t.Cleanup(f.server.Close)
	f.must(os.WriteFile(filepath.Join(dir, "prices.json"), []byte(`{"version": 1, "date": "2026-01-01", "models": {"m": {"input": 0, "output": 1000}}}`), 0o666))
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) start(key, settings string, flags ...string) *process {
	text := fmt.Sprintf("tasks = [%q]\nprices = \"prices.json\"\n%s\n[sandbox]\nkind = \"namespace\"\n"+clusterModel+"[models.agent]\ncommand = '''%s'''\n",
		f.task, settings, "m", f.server.URL, tasktest.CommandAgent)
	f.must(os.WriteFile(f.file, []byte(text), 0o666))
	return startAssay(f.T, key, append([]string{"run", f.file, "--out", f.out}, flags...)...)
}

func (f *fleet) awaitHeld(calls int64) {
	for deadline := time.Now().Add(2 * time.Minute); f.held.Load() < calls; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("only %d calls came to be in flight", f.held.Load())
		}
	}
}

// accounts returns what the provider billed, what the rows count, and their stops.
func (f *fleet) accounts() (billed, counted schema.USD, stops map[schema.Stop]int) {
	contents, err := ledger.Read(f.out)
	f.must(err)
	stops = map[schema.Stop]int{}
	for _, r := range contents.Rows {
		counted = counted.Add(r.Cost.List.Or(schema.USD{})).Add(r.Cost.Unsettled)
		stops[r.Stop]++
	}
	return schema.Dollars(0.02).Scale(float64(len(f.server.Billed()))), counted, stops
}

func TestSixteenProgramsStayUnderTheWallAcrossAKill(t *testing.T) {
	f := newFleet(t)
	const settings = "replicates = 100\nworkers = 16\nmax_usd = 1.51"
	f.holdFrom.Store(25)
	first := f.start(testKey, settings)
	f.awaitHeld(16)
	first.kill()
	f.holdFrom.Store(0)
	f.start(testKey, settings).ends(t, 3)
	if billed, counted, stops := f.accounts(); billed != schema.Dollars(1.50) || counted != billed || stops[schema.StopInterrupted] != 16 {
		t.Errorf("under a wall of $1.51, the provider billed %v and the rows count %v: %v", billed, counted, stops)
	}
}

func TestAClosedTerminalEndsARunAsAnInterruptDoes(t *testing.T) {
	f := newFleet(t)
	f.holdFrom.Store(2)
	run := f.start(testKey, "max_usd = 1")
	f.awaitHeld(1)
	f.must(run.Process.Signal(syscall.SIGHUP))
	run.ends(t, 3)
	if billed, counted, stops := f.accounts(); counted != billed || stops[schema.StopInterrupted] != 1 {
		t.Errorf("the provider billed %v and the rows count %v: %v", billed, counted, stops)
	}
}

func TestAProgramRunsOnAWorkerThatAloneHasTheKey(t *testing.T) {
	temporaltest.Start(t)
	f := newFleet(t)
	t.Setenv("ASSAY_CACHE", t.TempDir())
	t.Setenv("ASSAY_STORE", t.TempDir())
	worker := startAssay(t, testKey, "worker", "--allow-key", "LOOPBACK_KEY="+f.server.URL)
	f.start("", "replicates = 3\nmax_usd = 1", "--cluster").ends(t, 0)
	if billed, counted, stops := f.accounts(); billed != schema.Dollars(0.12) || counted != billed || stops[schema.StopPassed] != 3 {
		t.Errorf("the provider billed %v and the rows count %v: %v", billed, counted, stops)
	}
	f.must(worker.Process.Signal(os.Interrupt))
	worker.ends(t, 0)
}
