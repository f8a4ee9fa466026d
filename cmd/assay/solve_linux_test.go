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
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/experiment/solve"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

const (
	ticket = "add.sh subtracts, and should add."

	// The stand-ins' work. The right one also commits, and leaves litter and a binary file.
	wrongFix = `sed -i 's/ - / * /' add.sh`
	rightFix = `sed -i 's/ - / + /' add.sh && printf '\0\1' >table.bin && mkdir -p __pycache__ && echo x >__pycache__/a && echo x >run.log &&
cat .env >leak.txt 2>/dev/null || rm leak.txt; git -c user.name=a -c user.email=a@localhost commit -qam fix`
)

// A workshop is a repository with a planted bug and uncommitted work, and a loopback
// provider whose small model gets it wrong. A call costs one cent from the small
// model and ten from the large, and an attempt makes two.
type workshop struct {
	*testing.T
	repo, suite string
	server      *agenttest.Server

	mu    sync.Mutex
	calls map[string]int
	work  map[string]string
	hold  func() // runs before the large model answers
}

func newWorkshop(t *testing.T) *workshop {
	tasktest.Sandboxes(t)
	w := &workshop{T: t, repo: t.TempDir(), suite: t.TempDir(), calls: map[string]int{}, work: map[string]string{"small": wrongFix, "large": rightFix}}
	w.server = agenttest.NewServer(w.respond)
	t.Cleanup(w.server.Close)
	t.Chdir(w.repo)
	w.shell(`git init -q && mkdir docs && echo old >docs/gone.txt && printf '.env\n*.log\n' >.gitignore && echo '* text=auto' >.gitattributes
printf 'echo $(($1 - $2))\n' >add.sh && git add -A && git -c user.name=a -c user.email=a@localhost commit -qm start
printf '# Not committed.\r\n' >>add.sh && echo '[ "$(bash add.sh 2 3)" = 5 ]' >test.sh && echo staged >notes && git add notes && rm docs/gone.txt && echo SECRET >.env`)
	w.write("prices.json", `{"version": 1, "date": "2026-01-01", "models": {
		"small": {"input": 0, "cache_read": 0, "output": 100}, "large": {"input": 0, "cache_read": 0, "output": 1000}}}`)
	var ladder bytes.Buffer
	w.must(strategy.Save(&ladder, strategy.Saved{Name: "ladder", Strategy: strategy.Ladder{}, Models: []string{"small", "large"}}))
	w.write("ladder.json", ladder.String())
	w.experiment("openai-chat", "max_output_tokens = 200\n")
	return w
}

func (w *workshop) experiment(provider, more string) {
	text := "tasks = [\"none/*\"]\nprices = \"prices.json\"\nmax_usd = 100\nreplicates = 5\n[limits]\nsubmissions = 1\n[sandbox]\nkind = \"namespace\"\n"
	for _, name := range []string{"small", "large"} {
		text += fmt.Sprintf("[[models]]\nname = %q\nmodel = %[1]q\nprovider = %q\nbase_url = %q\napi_key_env = \"LOOPBACK_KEY\"\n%s", name, provider, w.server.URL, more)
	}
	w.write("experiment.toml", text)
}

func (w *workshop) respond(r agenttest.Request) agenttest.Reply {
	w.mu.Lock()
	work, hold := w.work[r.Model], w.hold
	w.calls[r.Model]++
	w.mu.Unlock()
	if r.Model == "large" && hold != nil {
		hold()
	}
	reply := agenttest.Reply{Text: "Done."}
	if r.Step == 1 && work != "" {
		if reply = agenttest.Bash(work); bytes.Contains(r.Body, []byte(`"name":"Bash"`)) {
			reply.Calls = []agent.ToolCall{{Name: "Bash", Arguments: reply.Calls[0].Arguments}}
		}
	}
	reply.Usage = schema.Some(schema.Usage{Input: 10, Output: 100})
	return reply
}

func (w *workshop) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *workshop) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workshop) write(name, text string) {
	w.must(os.WriteFile(filepath.Join(w.suite, name), []byte(text), 0o666))
}

func (w *workshop) shell(script string) string {
	w.Helper()
	out, err := exec.Command("bash", "-ec", "cd \"$0\"\n"+script, w.repo).CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v: %s", script, err, out)
	}
	return string(out)
}

// files returns every file of the repository, git's own too, but for what solve keeps.
func (w *workshop) files() map[string]string {
	files, root := map[string]string{}, os.DirFS(w.repo)
	w.must(fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if data, _ := fs.ReadFile(root, name); !d.IsDir() && !strings.HasPrefix(name, ".git/assay/") {
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func (w *workshop) wantFiles(want map[string]string) {
	w.Helper()
	if diff := cmp.Diff(want, w.files()); diff != "" {
		w.Errorf("the repository's files (-want +got):\n%s", diff)
	}
}

func (w *workshop) wantCalls(small, large int) {
	w.Helper()
	w.set(func() {
		if w.calls["small"] != small || w.calls["large"] != large {
			w.Errorf("the calls were %v, want %d and %d", w.calls, small, large)
		}
	})
}

func (w *workshop) start(flags ...string) *process {
	args := []string{"solve", filepath.Join(w.suite, "experiment.toml"), "--strategy", filepath.Join(w.suite, "ladder.json"), "--check", "bash test.sh", ticket}
	return startAssay(w.T, testKey, append(args, flags...)...)
}

func (w *workshop) solve(status int, flags ...string) (r solve.Result) {
	w.Helper()
	w.must(json.Unmarshal(w.start(append(flags, "--json")...).ends(w.T, status).stdout.Bytes(), &r))
	return r
}

func (w *workshop) episodes() (episodes []schema.Episode) {
	data, _ := os.ReadFile(filepath.Join(w.repo, ".git/assay/solve/episodes.jsonl"))
	for line := range bytes.Lines(data) {
		var e schema.Episode
		w.must(json.Unmarshal(line, &e))
		episodes = append(episodes, e)
	}
	return episodes
}

func fixed(files map[string]string) map[string]string {
	files["add.sh"], files["table.bin"] = "echo $(($1 + $2))\n# Not committed.\r\n", "\x00\x01"
	return files
}

func TestSolveEscalatesOnceAndChangesFilesOnlyWhenAsked(t *testing.T) {
	w := newWorkshop(t)
	before := w.files()
	t.Chdir("docs")
	p := w.start().ends(t, 0)
	if patch := p.stdout.String(); !strings.Contains(patch, "+echo $(($1 + $2))") || strings.Count(patch, "diff --git") != 2 {
		t.Errorf("the patch should hold the fix and table.bin alone:\n%s", patch)
	}
	if log := p.stderr.String(); !strings.Contains(log, "small: rejected") || !strings.Contains(log, "large: accepted") || strings.Contains(log, "warning") {
		t.Errorf("it said:\n%s", log)
	}
	w.wantFiles(before)
	w.wantCalls(2, 2)

	r := w.solve(0, "--apply")
	w.wantFiles(fixed(before))
	episodes := w.episodes()
	if !r.Applied || r.Spent != schema.Dollars(0.22) || len(episodes) != 2 {
		t.Fatalf("got %+v and %d episodes, want two uses of 22 cents", r, len(episodes))
	}
	for i, e := range episodes {
		if e.Replicate != i || len(e.Attempts) != 2 || !e.Accepted() || e.Graded() || e.Passed() || e.CacheAware != schema.Some(schema.Dollars(0.22)) {
			t.Errorf("episode %d is %+v, want two attempts, accepted and ungraded", i, e)
		}
	}
	shown := startAssay(t, "", "show", r.Folder, r.Episode.Task, "small").ends(t, 0).stdout.String()
	if !strings.Contains(shown, "+echo $(($1 * $2))") || !strings.Contains(shown, "Submission 1 was rejected by the check") || strings.Contains(shown, "No test output") {
		t.Errorf("it shows:\n%s", shown)
	}
	for _, path := range []string{r.Folder, r.Episodes} {
		score := startAssay(t, "", "score", path, "--json")
		if _ = score.Wait(); !strings.Contains(score.stdout.String()+score.stderr.String(), "ungraded") || strings.Contains(score.stdout.String(), `"successes": 1`) {
			t.Errorf("scoring %s counts the router's own word:\n%s%s", path, &score.stdout, &score.stderr)
		}
	}
}

func TestSolveLosesNothingToAKill(t *testing.T) {
	w := newWorkshop(t)
	before := w.files()
	reached, killed := make(chan struct{}), make(chan struct{})
	w.set(func() { w.hold = sync.OnceFunc(func() { close(reached); <-killed }) })
	p := w.start("--apply")
	select {
	case <-reached:
	case <-time.After(2 * time.Minute):
		t.Fatal("the large model was never asked")
	}
	p.kill()
	close(killed)
	w.wantFiles(before)

	// The small model is not asked again, and the lost call counts at its worst, 20 cents.
	r := w.solve(0, "--apply")
	w.wantCalls(2, 3)
	w.wantFiles(fixed(before))
	if r.Spent != schema.Dollars(0.42) || len(w.episodes()) != 1 {
		t.Errorf("spent %v on %d episodes, want 42 cents on one", r.Spent, len(w.episodes()))
	}

	// A kill just before the end leaves all but the folder's last file.
	w.shell(`rm table.bin; printf 'echo $(($1 - $2))\n# Not committed.\r\n' >add.sh; rm ` + r.Folder + `/delivered`)
	if again := w.solve(0); again.Patch != r.Patch || len(w.episodes()) != 1 {
		t.Errorf("got %+v and %d episodes, want the same patch and episode", again, len(w.episodes()))
	}
	w.wantCalls(2, 3)
}

func TestSolveKeepsAnEditThatIsMadeMeanwhile(t *testing.T) {
	w := newWorkshop(t)
	want := w.files()
	want["add.sh"] = "mine\n"
	w.set(func() {
		w.hold = func() { _ = os.WriteFile(filepath.Join(w.repo, "add.sh"), []byte("mine\n"), 0o666) }
	})
	r := w.solve(2, "--apply")
	if saved, _ := os.ReadFile(r.PatchFile); r.Applied || r.Patch == "" || string(saved) != r.Patch {
		t.Errorf("got %+v, want a patch that is saved and not applied", r)
	}
	w.wantFiles(want)
}

func TestSolveStaysUnderTheWall(t *testing.T) {
	w := newWorkshop(t)
	if r := w.solve(3, "--max-usd", "0.15"); r.Spent != schema.Dollars(0.02) || r.Stopped == "" || len(w.episodes()) != 0 {
		t.Errorf("got %+v, want it stopped before the large model", r)
	}
	w.wantCalls(2, 0)
	if r := w.solve(0, "--max-usd", "0.5"); r.Spent != schema.Dollars(0.22) {
		t.Errorf("got %+v, want it taken up where it stopped", r)
	}
}

func TestSolveAcceptsNoWorkThatItShouldNot(t *testing.T) {
	w := newWorkshop(t)
	before := w.files()
	if p := w.start("--check", "no-such-program").ends(t, 2); !strings.Contains(p.stderr.String(), "nothing was spent") {
		t.Errorf("it said:\n%s", &p.stderr)
	}
	w.wantCalls(0, 0)

	w.set(func() { w.work["large"] = wrongFix })
	if r := w.solve(1, "--apply"); r.Accepted || filepath.Base(r.PatchFile) != "rejected.diff" {
		t.Errorf("got %+v", r)
	}
	// A check that passes already would accept a model that does nothing.
	w.set(func() { clear(w.work) })
	if r := w.solve(1, "--apply", "--check", "true"); !r.Before.Passed || len(r.Episode.Attempts) != 2 {
		t.Errorf("got %+v", r)
	}
	w.wantFiles(before)
}

func TestSolveWithARealProgramOnAGoModule(t *testing.T) {
	if os.Getenv("ASSAY_INTEGRATION") == "" {
		t.Skip("it runs Claude Code: install it as .ci/install does, and set ASSAY_INTEGRATION=1")
	}
	w := newWorkshop(t)
	w.shell(`printf 'module sum\n\ngo 1.22\n' >go.mod; printf 'package sum\n\nconst Five = 2 - 3\n\nvar _ [Five - 5]int = [0]int{}\n' >sum.go`)
	w.experiment("anthropic", "max_output_tokens = 32000\n[models.agent]\ncli = \"claude-code\"\n")
	w.set(func() {
		w.work = map[string]string{"small": `sed -i 's/2 - 3/2 * 3/' sum.go`, "large": `sed -i 's/2 - 3/2 + 3/' sum.go`}
	})
	r := w.solve(0, "--apply", "--check", "go build ./...")
	if len(r.Episode.Attempts) != 2 || strings.Count(r.Patch, "diff --git") != 1 || !strings.Contains(w.files()["sum.go"], "2 + 3") {
		t.Errorf("got %+v", r)
	}
}
