package verifier

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier/internal/upkeep"
)

// declared is the verifier that [New] returns.
type declared struct {
	opts     Options
	pristine sync.Map // of task digest to the files that its gates protect
}

// A session is the grading of one submission.
type session struct {
	*declared
	task    *task.Task
	box     sandbox.Sandbox   // where the next step runs
	owned   []sandbox.Sandbox // to be closed at the end
	verdict Verdict
	output  strings.Builder
	elapsed time.Duration
	unsaved error

	env      map[string]string // of the tests
	endProxy func() ProxyUse   // if they were given one
}

func (d *declared) Check(sub Submission) error {
	if err := sub.validate(); err != nil {
		return err
	}
	t, boxes := sub.Task, d.opts.Sandboxes
	_, forks := sub.Sandbox.(sandbox.Forker)
	switch err := errors.Join(t.CheckVariables(), CheckProxy(t, d.opts.Proxy)); {
	case err != nil:
		return fmt.Errorf("task %s: %w", t.Name, err)
	case len(t.Steps) > 0:
		return fmt.Errorf("task %s has steps, which are graded one at a time: see Sequence", t.Name)
	case t.Rubric.Judged() && d.opts.Judge == nil:
		return fmt.Errorf("task %s has a model-judged criterion, and no judge was given", t.Name)
	case d.inPlace(t) && !sub.Only:
		return fmt.Errorf("under the rules %q the tests would be left where the agent can read them; allow one submission only", schema.RulesInPlace)
	case d.inPlace(t):
		// An agent program gets no network, whatever its task asks for.
		if !reflect.DeepEqual(networkOf(sub.Sandbox), boxes.verifierNetwork(t)) {
			return errOtherNetwork
		}
	case forks || onlyRead(t):
	case !sub.Only:
		return errCannotFork
	case t.Verifier.Separate == nil && !boxes.SameNetwork(t):
		return errors.New("verifier.network_mode differs from the agent's, which needs a sandbox that forks")
	}
	return nil
}

func (d *declared) inPlace(t *task.Task) bool {
	return d.opts.Sandboxes.RulesFor(t) == schema.RulesInPlace
}

// onlyRead reports whether grading the task runs nothing in the agent's sandbox.
func onlyRead(t *task.Task) bool {
	return t.Verifier.Separate != nil && len(t.Verifier.Collect) == 0 && !t.Has(preArtifacts)
}

func (d *declared) Verify(ctx context.Context, sub Submission) (Verdict, error) {
	if err := d.Check(sub); err != nil {
		return Verdict{}, err
	}
	s := &session{declared: d, task: sub.Task, env: sub.Task.Verifier.Env}
	if sub.Artifacts != nil {
		s.unsaved = errors.New("grading ended before they were collected")
	}
	err := s.closeProxy(s.grade(ctx, sub))
	for _, box := range s.owned {
		if cerr := box.Close(ctx); cerr != nil {
			// The grade stands, whatever became of the copy it was made on.
			fmt.Fprintf(&s.output, "closing a sandbox: %v\n", cerr)
		}
	}
	v := s.verdict
	v.Output, v.Elapsed, v.Unsaved = s.output.String(), s.elapsed, s.unsaved
	if err != nil {
		v.Feedback = ""
		return v, fmt.Errorf("grading %s: %w", s.task.Name, err)
	}
	return v.settled(), nil
}

func (s *session) grade(ctx context.Context, sub Submission) error {
	err := s.freeze(ctx, sub)
	var seen inspection
	if err == nil && s.task.Rubric != nil {
		// This comes first, since hooks and tests may write to the tree.
		seen, err = s.inspect(ctx)
	}
	if err == nil {
		err = s.stage(ctx, sub)
	}
	if err == nil {
		err = s.openProxy(ctx)
	}
	if err == nil && s.task.Rubric != nil {
		err = s.gradeRubric(ctx, seen)
	} else if err == nil {
		err = s.gradeScript(ctx)
	}
	if damage, ok := damageOf(err); ok {
		if err := s.checkImage(ctx); err != nil {
			return err
		}
		// Left ungraded, the attempt would be rerun, and wrecking a sandbox would
		// cost a model nothing.
		fmt.Fprintln(&s.output, damage)
		s.verdict = Verdict{Feedback: NotRunnable, Rubric: blankRubric(s.task.Rubric)}
		return nil
	}
	return err
}

// checkImage returns an error if a fresh sandbox cannot run commands either, so
// that a fault of the image or the host is not taken for the agent's doing.
func (s *session) checkImage(ctx context.Context) error {
	boxes := s.opts.Sandboxes
	if boxes.Provider == nil {
		return nil
	}
	box, err := boxes.start(ctx, boxes.Spec(s.task), nil)
	if err != nil {
		return err
	}
	s.owned = append(s.owned, box)
	probe := shell(emptyFolders, root, choreTimeout)
	probe.Args = append(probe.Args, "bash", rewardDir)
	probes := []sandbox.Command{probe}
	if s.task.Verifier.Separate == nil {
		probes = append(probes, shell(":", s.user(), choreTimeout))
	}
	for _, cmd := range probes {
		res, err := box.Exec(ctx, cmd)
		if err != nil {
			return err
		}
		if !succeeded(res) {
			return fmt.Errorf("even untouched, the task's environment cannot run bash and coreutils in its working folder (%s)", summary(res))
		}
	}
	return nil
}

// freeze sets s.box to the submitted files, without the agent's processes unless the
// tests are to run among them.
func (s *session) freeze(ctx context.Context, sub Submission) error {
	if s.inPlace(s.task) {
		s.box = sub.Sandbox
		if pauser, ok := s.box.(sandbox.Pauser); ok {
			return pauser.Resume(ctx)
		}
		return nil
	}
	if forker, ok := sub.Sandbox.(sandbox.Forker); ok {
		network := s.opts.Sandboxes.verifierNetwork(s.task)
		if s.task.Verifier.Separate != nil {
			network = s.opts.Sandboxes.agentNetwork(s.task) // only hooks run here, and they are the agent's phase
		}
		fork, err := forker.Fork(ctx, network)
		if err != nil {
			return fmt.Errorf("forking the sandbox: %w", err)
		}
		s.box, s.owned = fork, append(s.owned, fork)
		return nil
	}
	if s.box = sub.Sandbox; onlyRead(s.task) {
		return nil
	}
	return asDamage(upkeep.Quiesce(ctx, s.box))
}

// emptyFolders replaces each argument by an empty folder, whatever was planted
// there or at /logs.
const emptyFolders = `set -e
if [ -L /logs ] || [ ! -d /logs ]; then rm -f /logs; fi
rm -rf "$@" 2>/dev/null || { chmod -R u+rwx /logs "$@" 2>/dev/null || true; rm -rf "$@"; }
mkdir -p "$@" /logs/artifacts
chmod 755 /logs`

// stage gathers the artifacts and leaves s.box ready for the tests.
func (s *session) stage(ctx context.Context, sub Submission) error {
	if err := s.runHooks(ctx); err != nil {
		return err
	}
	if sub.Artifacts != nil {
		_, s.unsaved = s.archive(ctx, s.box, sub.Artifacts, func(a task.Artifact) string { return a.Destination }, owner{})
	}
	if s.task.Verifier.Separate != nil {
		return s.separate(ctx)
	}
	if err := s.clear(ctx); err != nil {
		return err
	}
	return upkeep.Upload(ctx, s.box, s.task, "tests")
}

// clear leaves the reward folder empty, and nothing in /tests.
func (s *session) clear(ctx context.Context) error {
	if missing(ctx, s.box, "/logs") && missing(ctx, s.box, testsDir) {
		return s.openRewards(ctx, "artifacts") // the usual case needs no process
	}
	if err := chore(ctx, s.box, emptyFolders, rewardDir, testsDir); err != nil {
		return err
	}
	// The shell and rm are the agent's too, so look from outside.
	for _, dir := range []string{rewardDir, testsDir} {
		if err := checkEmpty(ctx, s.box, dir); err != nil {
			return err
		}
	}
	return s.openRewards(ctx)
}

// openRewards makes the reward folder, and any others under /logs. If the task
// has root run its tests, no other user may write a reward, so the tests can
// run submitted code as one.
func (s *session) openRewards(ctx context.Context, others ...string) error {
	modes := map[string]int64{"verifier": 0o777}
	if name, _, _ := strings.Cut(s.user(), ":"); name == root || name == "root" {
		modes["verifier"] = 0o755
	}
	for _, name := range others {
		modes[name] = 0o777
	}
	return makeLogs(ctx, s.box, modes)
}

// user returns who runs the tests. The sandbox's default user is the agent's
// when the task names one, and the tests must not be left to that user.
func (s *session) user() string {
	if v := s.task.Verifier; v.User == "" && v.Separate == nil && s.task.Agent.User != "" {
		return root
	}
	return s.task.Verifier.User
}

// run runs one of the task's commands, and keeps what it printed.
func (s *session) run(ctx context.Context, label string, cmd sandbox.Command) (sandbox.Result, error) {
	return s.runIn(ctx, s.box, label, cmd)
}

func (s *session) runIn(ctx context.Context, box sandbox.Sandbox, label string, cmd sandbox.Command) (sandbox.Result, error) {
	began := time.Now()
	res, err := box.Exec(ctx, cmd)
	s.elapsed += time.Since(began)
	if err != nil {
		return res, fmt.Errorf("running %s: %w", label, err)
	}
	if out := strings.TrimRight(res.Stdout.String(), "\n"); out != "" {
		if s.task.Rubric != nil { // which runs many commands
			fmt.Fprintf(&s.output, "== %s (%s)\n", label, ending(res))
		}
		fmt.Fprintln(&s.output, out)
	}
	if res.TimedOut {
		fmt.Fprintf(&s.output, "%s timed out after %v\n", label, cmd.Timeout)
	}
	return res, nil
}
