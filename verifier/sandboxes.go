package verifier

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"
	"time"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier/internal/history"
)

const (
	root         = "0" // as a UID, since not every image names it
	choreTimeout = 5 * time.Minute
	maxOutput    = 64 << 10 // bytes kept of what a test prints
)

// Sandboxes joins a task's settings to an experiment's, and starts the result.
type Sandboxes struct {
	Provider sandbox.Provider

	// Images replaces image references, as in [sandbox.Image].
	Images map[string]string

	// Network lets a phase have the network if its task asks for it too.
	Network bool

	// Pids, StrictLimits and Run are as in [sandbox.Spec].
	Pids         int
	StrictLimits bool
	Run          string

	// Rules are for the tasks that choose none. The default is [schema.RulesConnected].
	Rules schema.Rules

	// Mounts are for the agent's sandbox alone.
	Mounts []sandbox.Mount
}

// Start returns a sandbox that is ready for an agent to work on the task: it
// has passed the task's health check, and its default user is the agent's. If
// the task sets metadata.vault_history, its repositories hold no later commit.
func (s Sandboxes) Start(ctx context.Context, t *task.Task) (sandbox.Sandbox, error) {
	if err := s.checkSettings(t); err != nil {
		return nil, err
	}
	box, err := s.start(ctx, s.Spec(t), t.Environment.Healthcheck)
	if err != nil {
		return nil, err
	}
	if err := history.Vault(ctx, box, t); err != nil {
		return nil, errors.Join(err, box.Close(ctx))
	}
	return box, nil
}

func (s Sandboxes) start(ctx context.Context, spec sandbox.Spec, health *task.Healthcheck) (sandbox.Sandbox, error) {
	if s.Provider == nil {
		return nil, errors.New("no sandbox provider was given")
	}
	box, err := s.Provider.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	switch _, grouped := box.(sandbox.Group); {
	case grouped:
	case spec.Compose != nil:
		err = errors.New("this kind of sandbox cannot run the services of a Compose file")
	case len(spec.Folders) > 0:
		modes := map[string]int64{}
		for _, dir := range spec.Folders {
			modes[path.Base(dir)] = 0o777
		}
		err = makeLogs(ctx, box, modes)
	}
	if err == nil && health != nil {
		err = awaitHealth(ctx, box, *health)
	}
	if err != nil {
		return nil, errors.Join(err, box.Close(ctx))
	}
	return box, nil
}

var errUnhealthy = errors.New("the health check failed")

func awaitHealth(ctx context.Context, box sandbox.Sandbox, h task.Healthcheck) error {
	began := time.Now()
	for failures := 0; ; {
		res, err := box.Exec(ctx, shell(h.Command, "", h.Timeout))
		if err != nil || succeeded(res) {
			return err
		}
		pause := h.StartInterval
		if time.Since(began) >= h.StartPeriod {
			failures, pause = failures+1, h.Interval
		}
		if failures >= h.Retries {
			return fmt.Errorf("%w %d times: %s", errUnhealthy, failures, summary(res))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func shell(command, user string, timeout time.Duration) sandbox.Command {
	return sandbox.Command{Args: []string{"bash", "-c", command}, User: user, Timeout: timeout, Combined: true, MaxOutput: maxOutput}
}

func succeeded(res sandbox.Result) bool { return res.ExitCode == 0 && !res.TimedOut }

// summary says how a command ended, with its last line of output.
func summary(res sandbox.Result) string { return ending(res) + lastLine(res) }

func ending(res sandbox.Result) string {
	if res.TimedOut {
		return "timed out"
	}
	return fmt.Sprintf("exit status %d", res.ExitCode)
}

// lastLine returns the last line of a command's output after a colon, if it has one.
func lastLine(res sandbox.Result) string {
	out := strings.TrimSpace(res.Stdout.String())
	if out == "" {
		return ""
	}
	return fmt.Sprintf(": %.300s", out[strings.LastIndexByte(out, '\n')+1:])
}

// A damagedError says that a sandbox cannot run the simplest commands. In an
// agent's sandbox that is the agent's doing, and so a failure.
type damagedError struct{ cause string }

func (e damagedError) Error() string { return "the sandbox cannot be prepared: " + e.cause }

// damageOf reports whether an error of an agent's sandbox is the agent's doing.
// Folders that are nested too deep to be copied are.
func damageOf(err error) (damagedError, bool) {
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return damagedError{"its folders are nested too deep to be copied"}, true
	}
	return errors.AsType[damagedError](err)
}

// inFork grades a copy of the sandbox. Files that cannot be copied are a failure.
func inFork(ctx context.Context, forker sandbox.Forker, opts sandbox.ForkOptions, grade func(sandbox.Sandbox) (Verdict, error)) (Verdict, error) {
	fork, err := forker.Fork(ctx, opts)
	if damage, ok := damageOf(err); ok {
		return Verdict{Feedback: NotRunnable, Output: damage.Error()}, nil
	} else if err != nil {
		return Verdict{}, fmt.Errorf("forking the sandbox: %w", err)
	}
	defer fork.Close(ctx) // the verdict stands, whatever becomes of the copy
	return grade(fork)
}

// chore runs a housekeeping command as root.
func chore(ctx context.Context, box sandbox.Sandbox, command string, args ...string) error {
	cmd := shell(command, root, choreTimeout)
	cmd.Args, cmd.Dir = append(append(cmd.Args, "bash"), args...), "/"
	return asDamage(box.Exec(ctx, cmd))
}

// asDamage turns the failure of a housekeeping command into an error.
func asDamage(res sandbox.Result, err error) error {
	if err == nil && !succeeded(res) {
		return damagedError{summary(res)}
	}
	return err
}

// resolve returns name as an absolute path in the sandbox.
func resolve(ctx context.Context, box sandbox.Sandbox, name string) (string, error) {
	if path.IsAbs(name) {
		return name, nil
	}
	if d, ok := box.(sandbox.Describer); ok {
		return path.Join("/", d.Describe().WorkDir, name), nil
	}
	res, err := box.Exec(ctx, shell("pwd", "", choreTimeout))
	return path.Join(strings.TrimSuffix(res.Stdout.String(), "\n"), name), asDamage(res, err)
}
