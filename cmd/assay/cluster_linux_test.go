package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/internal/temporaltest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

const asCommand = "as-assay"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asCommand {
		os.Args = os.Args[1:]
		main()
	}
	m.Run()
}

// A process is the command, run from this test's own binary.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func startAssay(t *testing.T, key string, args ...string) *process {
	p := &process{Cmd: exec.Command(os.Args[0], append([]string{asCommand}, args...)...)}
	p.Stdout, p.Stderr, p.Env, p.WaitDelay = &p.stdout, &p.stderr, append(os.Environ(), "LOOPBACK_KEY="+key), time.Second
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("assay %v:\n%s", args, &p.stderr)
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
}

func (p *process) ends(t *testing.T, status int) *process {
	t.Helper()
	defer time.AfterFunc(4*time.Minute, func() { _ = p.Process.Kill() }).Stop()
	if _ = p.Wait(); p.ProcessState.ExitCode() != status {
		t.Fatalf("%v, want exit status %d", p.ProcessState, status)
	}
	return p
}

// A call costs a cent, and its worst case is two. An attempt makes two calls.
const (
	clusterPrices = `{"version": 1, "date": "2026-01-01", "models": {
		"able": {"input": 0, "output": 1000}, "shaky": {"input": 0, "output": 1000}}}`
	clusterModel = "[[models]]\nprovider = \"openai-chat\"\nmodel = %q\nbase_url = %q\napi_key_env = \"LOOPBACK_KEY\"\nmax_output_tokens = 20\n"
	clusterCells = 2 * 2 * 3
)

// holdingProvider can keep attempts waiting in the middle of their second call.
type holdingProvider struct {
	calls, holdFrom atomic.Int64
	held, release   chan struct{}

	// passed holds the models that have had a second call. That of a model's first attempt
	// is never held: it has reported its first reply, and so has a larger allowance.
	passed sync.Map
}

func (p *holdingProvider) respond(r agenttest.Request) (reply agenttest.Reply) {
	if r.Key != testKey {
		return agenttest.Reply{Fault: agenttest.BadKey}
	}
	calls, from := p.calls.Add(1), p.holdFrom.Load()
	switch {
	case r.Step == 1 && r.Model == "shaky" && bytes.Contains(r.Body, []byte("the hard way")):
		reply = agenttest.Bash("echo 41 > /app/answer.txt")
	case r.Step == 1:
		reply = agenttest.Bash("echo 42 > /app/answer.txt")
	case from > 0:
		if _, again := p.passed.LoadOrStore(r.Model, true); again && calls >= from {
			p.held <- struct{}{}
			<-p.release
		}
	}
	reply.Usage = schema.Some(schema.Usage{Input: 100, Output: 10})
	return reply
}

func TestAClusterSurvivesAKilledWorkerAndCoordinator(t *testing.T) {
	temporaltest.Start(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	t.Setenv("ASSAY_CACHE", filepath.Join(dir, "cache"))
	t.Setenv("ASSAY_STORE", filepath.Join(dir, "store"))
	provider := &holdingProvider{held: make(chan struct{}, clusterCells), release: make(chan struct{})}
	server := agenttest.NewServer(provider.respond)
	release := sync.OnceFunc(func() {
		provider.holdFrom.Store(0)
		close(provider.release)
	})
	t.Cleanup(server.Close)
	t.Cleanup(release)

	file, local, remote := filepath.Join(dir, "experiment.toml"), filepath.Join(dir, "local"), filepath.Join(dir, "remote")
	easy, hard := tasktest.Write(t, "easy", nil), tasktest.Write(t, "hard", tasktest.Files{"instruction.md": "Write the answer, the hard way.\n"})
	must(os.WriteFile(filepath.Join(dir, "prices.json"), []byte(clusterPrices), 0o666))
	setWall := func(usd string) {
		text := fmt.Sprintf("tasks = [%q, %q]\nprices = \"prices.json\"\nreplicates = 3\nmax_usd = %s\n[limits]\nsubmissions = 1\n[sandbox]\nkind = \"namespace\"\n", easy, hard, usd)
		must(os.WriteFile(file, fmt.Appendf([]byte(text), clusterModel+clusterModel, "able", server.URL, "shaky", server.URL), 0o666))
	}
	setWall("1.0")
	want := startAssay(t, testKey, "run", file, "--out", local, "--json").ends(t, 0)
	provider.calls.Store(0)

	var workers []*process
	for range 3 {
		workers = append(workers, startAssay(t, testKey, "worker", "--workers", "1", "--allow-key", "LOOPBACK_KEY="+server.URL))
	}
	submit := func() *process {
		return startAssay(t, "", "run", file, "--out", remote, "--json", "--cluster", "--lost-after", "10s")
	}
	setWall("0.22") // the whole run costs $0.24
	provider.holdFrom.Store(5)
	first := submit()
	for range workers {
		select {
		case <-provider.held:
		case <-time.After(4 * time.Minute):
			t.Fatal("the workers never all reached the middle of an attempt")
		}
	}
	workers[0].kill()
	first.kill()
	release()

	submit().ends(t, 3)
	contents, err := ledger.Read(remote)
	must(err)
	var counted schema.USD
	for _, r := range contents.Rows {
		counted = counted.Add(r.Cost.List.Or(schema.USD{})).Add(r.Cost.Unsettled)
	}
	billed := schema.Dollars(0.01).Scale(float64(provider.calls.Load()))
	if counted.Less(billed) || schema.Dollars(0.22).Less(counted) {
		t.Errorf("the provider billed %v and the ledger counts %v, under a wall of $0.22", billed, counted)
	}
	t.Logf("at the wall: billed %v, counted %v", billed, counted)

	setWall("1.0")
	got := submit().ends(t, 0)
	checkClusterRows(t, local, remote, provider.calls.Load())
	if diff := cmp.Diff(scores(t, want), scores(t, got)); diff != "" {
		t.Errorf("the scores differ from a local run's (-local +cluster):\n%s", diff)
	}
	for _, worker := range workers[1:] {
		must(worker.Process.Signal(os.Interrupt))
		worker.ends(t, 0)
	}
	for _, folder := range []string{remote, filepath.Join(dir, "store")} {
		must(filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(testKey)) {
				t.Errorf("%s holds the key", path)
			}
			return err
		}))
	}
}

// checkClusterRows demands the local run's scored rows, and one lost attempt.
func checkClusterRows(t *testing.T, local, remote string, calls int64) {
	read := func(dir string) (scored map[string][]string, lost []schema.Row, recordedCalls int64) {
		contents, err := ledger.Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		scored = map[string][]string{}
		for _, r := range contents.Rows {
			recordedCalls += int64(len(r.Calls))
			if r.Stop == schema.StopInterrupted {
				lost = append(lost, r)
			} else if schema.RepairLoop().Outcome(r).Scored() {
				cell := fmt.Sprint(r.Task.Name, " ", r.Policy, " ", r.Replicate)
				diff, _ := os.ReadFile(filepath.Join(dir, r.Diff))
				trajectory, _ := os.ReadFile(filepath.Join(dir, r.Trajectory))
				facts, _ := json.Marshal([]any{r.Task, r.PolicyID, r.Stop, r.Steps, r.Usage, r.Cost, r.Limits, r.Sandbox, string(diff), json.Valid(trajectory)})
				scored[cell] = append(scored[cell], string(facts))
			}
		}
		return scored, lost, recordedCalls
	}
	want, _, _ := read(local)
	got, lost, recorded := read(remote)
	if diff := cmp.Diff(want, got); diff != "" || len(got) != clusterCells {
		t.Errorf("%d cells are scored (-local +cluster):\n%s", len(got), diff)
	}
	// Its allowance was twice the first call's worst case.
	if len(lost) != 1 || lost[0].Cost.Unsettled != schema.Dollars(0.04) || !strings.Contains(lost[0].Detail, "worker was lost") {
		t.Fatalf("want one lost attempt, charged $0.04; got %+v", lost)
	}
	// Its two calls are recorded as one, of unknown usage.
	if calls != recorded+1 {
		t.Errorf("the provider had %d calls and the rows hold %d: an attempt was paid for twice", calls, recorded)
	}
}

func scores(t *testing.T, p *process) any {
	var result struct {
		Policies []struct {
			Name                string
			Attempts, Successes int
			Spend               json.Number `json:"spend_usd"`
			CPSC                any
		}
	}
	if err := json.Unmarshal(p.stdout.Bytes(), &result); err != nil || len(result.Policies) != 2 {
		t.Fatalf("%v in:\n%s", err, &p.stdout)
	}
	return result
}
