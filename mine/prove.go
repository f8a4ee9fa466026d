package mine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// A proof is what running a change's tests showed.
type proof struct {
	failToPass, passToPass []string
	failure                Failure
	output                 string // of the tests, before the change
}

// A dropError ends the proof of a change that makes no task.
type dropError Reason

func (e dropError) Error() string { return e.Message }

func dropf(code Code, format string, args ...any) error {
	return dropError{code, fmt.Sprintf(format, args...)}
}

// prove runs a draft's own verifier before and after its solution. If that shows
// no task, it drops the change.
func (m *miner) prove(ctx context.Context, d *draft) (*proof, error) {
	t, err := task.Load(d.dir)
	if err != nil {
		return nil, err
	}
	p := &prover{miner: m, draft: d, task: t}
	defer func() {
		for _, box := range p.open {
			_ = box.Close(ctx) // the results stand, and the provider clears up what is left
		}
	}()
	proof, err := p.prove(ctx)
	if reason, ok := errors.AsType[dropError](err); ok {
		d.drop(reason.Code, "%s", reason.Message)
		return nil, nil
	}
	return proof, err
}

type prover struct {
	*miner
	draft *draft
	task  *task.Task
	open  []sandbox.Sandbox
}

func (p *prover) prove(ctx context.Context) (*proof, error) {
	if err := p.buildShared(ctx); err != nil {
		return nil, err
	}
	after, err := p.begin(ctx, "after the change", "bash /solution/solve.sh && bash /tests/test.sh")
	if err != nil {
		return nil, err
	}
	if len(after.passing()) == 0 {
		return nil, dropf(BrokenEnvironment, "no test passes even after the change: %s", lastLines(after.output))
	}
	before, err := p.begin(ctx, "before the change", testCommand)
	if err != nil {
		return nil, err
	}
	if len(without(after.passing(), before.passing())) == 0 {
		return nil, explainNoFailure(after)
	}
	// Tests that did not get to run may be new, or only share a package with those.
	var old []string
	if len(without(after.passing(), slices.Collect(maps.Keys(before.passes)))) > 0 {
		base, err := p.begin(ctx, "in the starting tree", "bash /tests/run.sh "+resultsFile)
		if err != nil {
			return nil, err
		}
		if old = base.passing(); base.stopped && len(old) == 0 {
			return nil, dropf(BrokenBefore, "the starting tree's own tests do not compile or load: %s", lastLines(base.output))
		}
	}
	for range p.Repeats - 1 {
		if err := cmp.Or(p.repeat(ctx, after, testCommand), p.repeat(ctx, before, testCommand)); err != nil {
			return nil, err
		}
	}
	return p.conclude(before, after, old)
}

func explainNoFailure(after *series) error {
	if after.stopped {
		return dropf(BrokenEnvironment, "some tests do not compile or load even after the change: %s", lastLines(after.output))
	}
	if failing := without(slices.Sorted(maps.Keys(after.passes)), after.passing()); len(failing) > 0 {
		return dropf(NoFailingTest, "no test fails before the change and passes after it; %d fail on both, such as %s", len(failing), failing[0])
	}
	return dropf(NoFailingTest, "its tests pass before the change too")
}

// conclude names the tests that did the same in every run.
func (p *prover) conclude(before, after *series, old []string) (*proof, error) {
	result := &proof{failure: Compile, output: before.output}
	var blocked []string // passed in the starting tree, and cannot run beside the new tests
	for _, name := range slices.Sorted(maps.Keys(after.passes)) {
		passes, ran := before.passes[name]
		switch {
		case after.passes[name] == 0:
		case after.passes[name] < after.runs || 0 < passes && passes < before.runs:
			p.draft.Flaky = append(p.draft.Flaky, name)
		case passes > 0:
			result.passToPass = append(result.passToPass, name)
		case !ran && slices.Contains(old, name):
			blocked = append(blocked, name)
		default:
			if result.failToPass = append(result.failToPass, name); ran {
				result.failure = Assertion
			}
		}
	}
	// Where old tests were only edited, as for a new name, they are the proof.
	if len(result.failToPass) == 0 && before.stopped {
		result.failToPass, blocked = blocked, nil
	}
	if len(result.failToPass) == 0 {
		return nil, dropf(Flaky, "no test both fails in all %d runs before the change and passes in all after it", p.Repeats)
	}
	result.passToPass = slices.Sorted(slices.Values(append(result.passToPass, blocked...)))
	return result, nil
}

// buildShared builds the stage that the draft shares with others. Building it
// apart means that one which fails is tried once, and not for every change.
func (p *prover) buildShared(ctx context.Context) error {
	files := p.draft.recipe.Shared()
	key, _ := json.Marshal(files) // text always encodes
	build, _ := p.shared.LoadOrStore(schema.Digest(key), sync.OnceValue(func() error {
		spec := p.boxes.Spec(p.task)
		spec.Image.Context = p.draft.dir + ".shared"
		defer os.RemoveAll(spec.Image.Context)
		if err := writeFiles(spec.Image.Context, files); err != nil {
			return err
		}
		_, err := p.start(ctx, spec)
		return err
	}))
	return build.(func() error)()
}

func (p *prover) start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	began := time.Now()
	box, err := p.Sandboxes.Start(ctx, spec)
	p.note(func(r *Result) { r.BuildSeconds += time.Since(began).Seconds() })
	if err != nil {
		cause := strings.ReplaceAll(err.Error(), spec.Image.Context+string(filepath.Separator), "")
		return nil, cmp.Or(ctx.Err(), dropf(BrokenEnvironment, "its image does not build: %s", lastLines(cause)))
	}
	p.open = append(p.open, box)
	return box, nil
}

const (
	testCommand = "bash /tests/test.sh"
	resultsFile = "/logs/verifier/results.txt"
)

// A series is the runs of the tests in one sandbox.
type series struct {
	box     sandbox.Sandbox
	when    string
	runs    int
	passes  map[string]int // for each test that ever ran
	stopped bool           // something did not compile or load
	output  string         // of the first run
}

// passing returns the tests that passed every time.
func (s *series) passing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.passes)), func(name string) bool { return s.passes[name] < s.runs })
}

// begin starts a series in a fresh sandbox.
func (p *prover) begin(ctx context.Context, when, command string) (*series, error) {
	box, err := p.start(ctx, p.boxes.Spec(p.task))
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	if err := p.task.WriteTar(&files, "tests", "solution"); err != nil {
		return nil, err
	}
	if err := box.CopyIn(ctx, "/", &files); err != nil {
		return nil, err
	}
	s := &series{box: box, when: when, passes: map[string]int{}}
	return s, p.repeat(ctx, s, command)
}

func (p *prover) repeat(ctx context.Context, s *series, command string) error {
	// The output goes to one stream, and the results to the other.
	script := fmt.Sprintf("mkdir -p /logs/verifier; : >%s; { %s; } >&2; cat %[1]s", resultsFile, command)
	began := time.Now()
	res, err := s.box.Exec(ctx, sandbox.Command{Args: []string{"bash", "-c", script}, Timeout: p.Timeout, MaxOutput: 64 << 20})
	p.note(func(r *Result) { r.TestSeconds += time.Since(began).Seconds() })
	if err != nil {
		return err
	}
	if res.TimedOut {
		return dropf(TimedOut, "%s, its tests take longer than %v", s.when, p.Timeout)
	}
	if s.runs++; s.runs == 1 {
		s.output = res.Stderr.String()
	}
	passed := map[string]bool{}
	for line := range strings.SplitSeq(res.Stdout.String(), "\n") {
		switch outcome, name, _ := strings.Cut(line, " "); outcome {
		case "stop":
			s.stopped = true
		case "pass", "fail":
			// Tests that share a name pass only together.
			earlier, seen := passed[name]
			passed[name] = outcome == "pass" && (earlier || !seen)
		}
	}
	for name, ok := range passed {
		count := s.passes[name]
		if ok {
			count++
		}
		s.passes[name] = count
	}
	return nil
}

func without(names, others []string) []string {
	slices.Sort(others)
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(others, name)
		return found
	})
}

var stackFrame = regexp.MustCompile(`(?m)^\s+at .*$`)

// lastLines returns the end of some output, on one line, without the frames of a
// JavaScript stack that would crowd out its error.
func lastLines(output string) string {
	const most = 400
	text := []rune(strings.Join(strings.Fields(stackFrame.ReplaceAllString(output, "")), " "))
	if len(text) > most {
		return "..." + string(text[len(text)-most:])
	}
	return cmp.Or(string(text), "nothing was printed")
}
