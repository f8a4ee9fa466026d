package verifier

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/testoutput"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/internal/upkeep"
)

const (
	testsDir      = "/tests"
	testScript    = "tests/test.sh"
	rewardDir     = "/logs/verifier"
	maxRewardSize = 1 << 20
)

// rewards is what tests/test.sh reported.
type rewards map[string]any

func (s *session) gradeScript(ctx context.Context) error {
	r, err := s.runScript(ctx)
	if err != nil || r == nil {
		return err
	}
	s.verdict.Rewards = r.numbers()
	key := "reward"
	if len(r) == 1 {
		key = slices.Collect(maps.Keys(r))[0]
	}
	if s.verdict.Score, err = r.score(key); err != nil || s.verdict.Score == 1 {
		return err
	}
	return s.readFeedback(ctx)
}

// test runs a command of the verifier's phase.
func (s *session) test(ctx context.Context, label string, cmd sandbox.Command) (sandbox.Result, error) {
	cmd.Env = s.env
	res, err := s.run(ctx, label, cmd)
	s.verdict.TimedOut = s.verdict.TimedOut || res.TimedOut
	return res, err
}

// byFirstLine gives any shell script to bash, and another to the interpreter
// that its first line names.
const byFirstLine = `IFS= read -r first </tests/test.sh
case $first in '#!'*sh | '#!'*'sh '-*) ;; '#!'*) [ -x /tests/test.sh ] && exec /tests/test.sh ;; esac
exec bash /tests/test.sh`

// scriptCommand spares a shell when the package's own script is plainly for bash.
func (s *session) scriptCommand() sandbox.Command {
	cmd := shell(byFirstLine, s.user(), s.task.Verifier.Timeout)
	script, err := s.task.ReadFile(testScript)
	first, _, _ := bytes.Cut(script, []byte("\n"))
	switch flags := upkeep.StartupFlags(script); {
	case len(flags) > 0 && s.opts.Sandboxes.RulesFor(s.task) != schema.RulesIsolated:
		cmd.Args = slices.Concat([]string{"bash"}, flags, []string{"/" + testScript})
	case err != nil || s.task.Verifier.Separate != nil: // the script is its image's
	case !bytes.HasPrefix(first, []byte("#!")) || bytes.HasSuffix(first, []byte("sh")):
		cmd.Args = []string{"bash", "/" + testScript}
	}
	return cmd
}

// runScript runs tests/test.sh. It returns no rewards, and no error, if the
// submission has failed whatever the reward files say.
func (s *session) runScript(ctx context.Context) (rewards, error) {
	res, err := s.test(ctx, testScript, s.scriptCommand())
	if err != nil {
		return nil, err
	}
	s.verdict.ExitCode = res.ExitCode
	if res.TimedOut {
		return nil, nil
	}
	r, err := s.readRewards(ctx)
	switch {
	case err != nil:
		return nil, err
	case r == nil && s.wrecked(ctx):
		return nil, damagedError{summary(res)}
	case r == nil:
		return nil, fmt.Errorf("tests/test.sh wrote neither reward.txt nor reward.json in %s (%s%w)", rewardDir, ending(res), testoutput.Quote(lastLine(res)))
	case res.ExitCode == 128+9 || res.ExitCode == 128+15:
		// Submitted code can write a reward and then kill the script that would
		// have replaced it.
		fmt.Fprintln(&s.output, "tests/test.sh was killed, so its reward does not count")
		s.verdict.Feedback = NotRunnable
		return nil, nil
	}
	return r, nil
}

// wrecked reports whether the agent left no shell, or no working folder, to run
// the tests in.
func (s *session) wrecked(ctx context.Context) bool {
	res, err := s.box.Exec(ctx, shell(":", s.user(), choreTimeout))
	return s.task.Verifier.Separate == nil && err == nil && !succeeded(res)
}

// readRewards merges reward.txt, under the key "reward", with reward.json.
func (s *session) readRewards(ctx context.Context) (rewards, error) {
	text, err := s.readLog(ctx, "reward.txt")
	if err != nil {
		return nil, err
	}
	named, err := s.readLog(ctx, "reward.json")
	if err != nil {
		return nil, err
	}
	var r rewards
	if named != nil {
		if err := jsonfile.Decode("reward.json", named, &r); err != nil {
			return nil, err
		}
	}
	if text == nil {
		return r, nil
	}
	reward, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	if err != nil {
		return nil, fmt.Errorf("reward.txt holds %.40q, which is not a number", text)
	}
	if other, ok := r["reward"]; ok && number(other) != any(reward) {
		return nil, fmt.Errorf("the rewards disagree: reward.txt holds %v and reward.json %v", reward, other)
	}
	if r == nil {
		r = rewards{}
	}
	r["reward"] = reward
	return r, nil
}

// readFeedback takes the class that the tests chose, if it is one of ours.
func (s *session) readFeedback(ctx context.Context) error {
	text, err := s.readLog(ctx, "feedback.txt")
	if _, odd := errors.AsType[oddFileError](err); err != nil && !odd {
		return err
	}
	if f := Feedback(bytes.TrimSpace(text)); f.specific() {
		s.verdict.Feedback = f
	}
	return nil
}

// readLog returns a file of the reward folder, or nil if there is none.
func (s *session) readLog(ctx context.Context, name string) ([]byte, error) {
	data, err := readFile(ctx, s.box, rewardDir+"/"+name, maxRewardSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
}

func number(v any) any {
	if passed, ok := v.(bool); ok {
		return credit(passed)
	}
	return v
}

func credit(passed bool) float64 {
	if passed {
		return 1
	}
	return 0
}

func (r rewards) score(key string) (float64, error) {
	v, ok := r[key]
	if !ok {
		return 0, fmt.Errorf("the tests reported no reward named %q, only: %s; to weigh several, declare a [rubric]",
			key, strings.Join(slices.Sorted(maps.Keys(r)), ", "))
	}
	score, ok := number(v).(float64)
	if !ok || !(score >= 0 && score <= 1) {
		return 0, fmt.Errorf("the reward %q is %#v, and must be a number from 0 to 1", key, v)
	}
	return max(score, 0), nil // not -0
}
