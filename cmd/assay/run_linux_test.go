package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/cmd/assay/internal/cli"
	"github.com/assay-eval/assay/examples/starter"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
	"github.com/assay-eval/assay/schema/task"
)

const testKey = "sk-loopback-3f9a1c77d2"

var providers = []string{"openai-chat", "openai", "anthropic", "gemini"}

// A trial runs one starter task through the real adapters, against a loopback server.
type trial struct {
	testing.TB
	file, out      string
	task, solution string // its folder, and a command
}

func newTrial(t testing.TB) *trial {
	tasktest.Sandboxes(t)
	dir := t.TempDir()
	tr := &trial{TB: t, file: filepath.Join(dir, "experiment.toml"), out: filepath.Join(dir, "out")}
	t.Setenv("LOOPBACK_KEY", testKey)
	tr.must(os.CopyFS(dir, starter.Files))
	tr.must(os.WriteFile(filepath.Join(dir, "prices.json"),
		[]byte(`{"version": 1, "date": "2026-01-01", "models": {"m": {"input": 2, "cache_read": 0.2, "output": 10}}}`), 0o666))
	tr.task = filepath.Join(dir, "tasks", "newest-release")
	pkg, err := task.Load(tr.task)
	tr.must(err)
	reference, _ := pkg.Reference()
	tr.solution, err = pkg.Command(reference)
	tr.must(err)
	return tr
}

func (tr *trial) must(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatal(err)
	}
}

func (tr *trial) write(server *agenttest.Server, settings string, providers ...string) {
	tr.Cleanup(server.Close)
	text := fmt.Sprintf("tasks = [%q]\nprices = \"prices.json\"\n", tr.task) + settings +
		"\n[sandbox]\nkind = \"namespace\"\nimages = { \"debian:12-slim\" = \"host\" }\n"
	for _, p := range providers {
		text += fmt.Sprintf("[[models]]\nname = %q\nprovider = %[1]q\nmodel = \"m\"\nbase_url = %q\napi_key_env = \"LOOPBACK_KEY\"\n", p, server.URL)
	}
	tr.must(os.WriteFile(tr.file, []byte(text), 0o666))
}

// run returns what the command prints, and checks that the key is nowhere.
func (tr *trial) run(status int) (stdout, stderr string) {
	tr.Helper()
	var out, log bytes.Buffer
	got := cli.Main(tr.Context(), []string{"run", tr.file, "--out", tr.out, "--json", "-v"}, cli.Env{Stdout: &out, Stderr: &log, Backends: standard.Backends(&log)})
	if got != status || strings.Contains(out.String()+log.String(), testKey) {
		tr.Fatalf("exit status %d, want %d and no key in:\n%s", got, status, &log)
	}
	tr.must(filepath.WalkDir(tr.out, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(testKey)) {
			tr.Errorf("%s holds the key", path)
		}
		return err
	}))
	return out.String(), log.String()
}

func (tr *trial) rows() []schema.Row {
	contents, err := ledger.Read(tr.out)
	tr.must(err)
	return contents.Rows
}

// solve looks for the key, submits too soon, and then does the work.
func (tr *trial) solve(r agenttest.Request) agenttest.Reply {
	switch {
	case r.Key != testKey:
		return agenttest.Reply{Fault: agenttest.BadKey}
	case r.Step == 1:
		return agenttest.Bash("env; cat /proc/*/environ")
	case r.Step == 3:
		return agenttest.Bash(tr.solution)
	}
	return agenttest.Reply{}
}

// nanos prices usage by hand.
func nanos(u schema.Usage) int64 {
	return (u.Input+u.CacheWrite)*2000 + u.CacheRead*200 + u.Output*10_000
}

func billed(server *agenttest.Server) (total schema.Usage) {
	for _, u := range server.Billed() {
		total = total.Add(u)
	}
	return total
}

func TestRecordedUsageEqualsTheServersCount(t *testing.T) {
	tr := newTrial(t)
	server := agenttest.NewServer(tr.solve)
	tr.write(server, "replicates = 2\nmax_usd = 5", providers...)
	stdout, _ := tr.run(0)

	var recorded schema.Usage
	for _, r := range tr.rows() {
		if recorded = recorded.Add(r.Usage.Or(schema.Usage{})); !r.Passed || r.Submissions != schema.Some(2) {
			t.Errorf("%s: %s after %v submissions: %s", r.Policy, r.Stop, r.Submissions, r.Detail)
		}
	}
	want := billed(server)
	if recorded.Reasoning = want.Reasoning; recorded != want || want.CacheRead == 0 {
		t.Errorf("recorded %+v, and the server counted %+v", recorded, want)
	}
	var result struct {
		Policies []struct {
			Successes int
			Spend     schema.USD `json:"spend_usd"`
		}
	}
	tr.must(json.Unmarshal([]byte(stdout), &result))
	var spend schema.USD
	for _, p := range result.Policies {
		spend = spend.Add(p.Spend)
	}
	if len(result.Policies) != 4 || result.Policies[0].Successes != 2 || spend.Nanos() != nanos(want) {
		t.Errorf("spend %v, want %v in:\n%s", spend, schema.Nanos(nanos(want)), stdout)
	}
}

func TestNoFaultIsScoredAsAFailure(t *testing.T) {
	faults := []agenttest.Fault{
		agenttest.RateLimited, agenttest.ServerError, agenttest.Overloaded, agenttest.ErrorBody,
		agenttest.ErrorEvent, agenttest.CutStream, agenttest.DroppedConnection, agenttest.Hang,
	}
	// With one try, each fault ends its attempt and the cell is run again.
	for _, tries := range []int{8, 1} {
		tr := newTrial(t)
		var injected atomic.Int64
		server := agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
			reply := tr.solve(r)
			if rand.New(rand.NewPCG(3, uint64(r.Number))).IntN(5) == 0 {
				reply.Fault = faults[int(injected.Add(1))%len(faults)]
			}
			return reply
		})
		tr.write(server, fmt.Sprintf("replicates = 5\nworkers = 20\nreruns = 99\nmax_usd = 50\n[retry]\ntries = %d\nbackoff = \"1ms\"\nsilence = \"2s\"", tries), providers...)
		tr.run(0)

		outcomes, recorded := map[schema.Outcome]int{}, int64(0)
		for _, r := range tr.rows() {
			outcomes[schema.RepairLoop().Outcome(r)]++
			recorded += r.Cost.List.Or(schema.USD{}).Add(r.Cost.Unsettled).Nanos()
		}
		if outcomes[schema.Success] != 20 || outcomes[schema.Failure] > 0 || injected.Load() < int64(len(faults)) || recorded < nanos(billed(server)) {
			t.Errorf("%d tries, %d faults: %v, recorded %v", tries, injected.Load(), outcomes, schema.Nanos(recorded))
		}
		t.Logf("%d tries, %d faults: %v", tries, injected.Load(), outcomes)
	}
}

func TestBadKeyOrQuotaAbortsTheRun(t *testing.T) {
	for fault, want := range map[agenttest.Fault]string{
		agenttest.BadKey: "refused the credentials", agenttest.OutOfQuota: "out of quota", agenttest.BadRequest: "failed to start",
	} {
		tr := newTrial(t)
		tr.write(agenttest.NewServer(func(agenttest.Request) agenttest.Reply { return agenttest.Reply{Fault: fault} }),
			"replicates = 50\nworkers = 1\npreflight = false", "openai-chat")
		if _, stderr := tr.run(3); !strings.Contains(stderr, want) || len(tr.rows()) > 5 {
			t.Errorf("%s: %d attempts:\n%s", fault, len(tr.rows()), stderr)
		}
	}
}
