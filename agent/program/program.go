// Package program runs another program as the agent: Claude Code, Codex, Gemini
// CLI, OpenCode, or any command in the task's image.
//
// The program runs inside the sandbox, and reaches its model only through package
// proxy. So it never holds the key and needs no network, and every call is priced
// outside it, under the same limits and wall as the calls of Assay's own loop.
//
// Its exit is a submission, and after a rejection it resumes its conversation. A
// program that is broken ends the attempt in a fault, and is not graded.
package program

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// Config says which program to run. It needs CLI or Command. Every field but Path
// is part of the agent's identity.
type Config struct {
	// CLI is "claude-code", "codex", "gemini-cli" or "opencode". The host's own copy
	// is mounted in the sandbox, so it must be a build for Linux.
	CLI string `json:"cli,omitzero"`

	// Path is the CLI's executable, if it is not on PATH. It is never sent to
	// another machine, which uses its own copy.
	Path string `json:"-"`

	// Version is the CLI's: a copy of any other is refused, and empty means the one
	// that is installed. For a Command it is a label of your own.
	Version string `json:"version,omitzero"`

	// Flags are more arguments for the CLI, as bash reads them.
	Flags string `json:"flags,omitzero"`

	// Command is run by bash in the working folder. $TASK_FILE names a file with the
	// instruction or, after a rejection, the feedback; $INSTRUCTION_FILE always has
	// the instruction. The provider's usual variables lead to the proxy.
	// ResumeCommand, if set, is run in its place after a rejection.
	Command       string `json:"command,omitzero"`
	ResumeCommand string `json:"resume_command,omitzero"`

	// Prompt replaces the first message, as in [agent.Scaffold].
	Prompt string `json:"prompt,omitzero"`

	// Silence ends a program that goes so long without a call, 30 minutes by default.
	Silence time.Duration `json:"silence_ns,omitzero"`
}

const (
	instructionMark = "{{instruction}}"
	defaultSilence  = 30 * time.Minute
)

// Name returns the CLI's name, or "command".
func (c Config) Name() string { return cmp.Or(c.CLI, "command") }

// Validate says what is wrong with the settings. It looks for no program.
func (c Config) Validate() error {
	_, known := clis[c.CLI]
	switch {
	case (c.CLI == "") == (strings.TrimSpace(c.Command) == ""):
		return errors.New("give cli or command, and not both")
	case c.CLI != "" && !known:
		return fmt.Errorf("cli: %q is unknown: use one of %s, or a command", c.CLI, strings.Join(slices.Sorted(maps.Keys(clis)), ", "))
	case c.CLI != "" && c.ResumeCommand != "":
		return errors.New("resume_command goes with command: a cli resumes by itself")
	case c.CLI == "" && (c.Path != "" || c.Flags != ""):
		return errors.New("path and flags go with cli: a command's program is in the task's image")
	case c.Prompt != "" && !strings.Contains(c.Prompt, instructionMark):
		return fmt.Errorf("the prompt would leave out the task: put %s where its instruction belongs", instructionMark)
	case c.Silence < 0:
		return fmt.Errorf("the limit of %v on silence is negative", c.Silence)
	}
	return nil
}

// Pinned returns the settings with a CLI's Version filled in, if it is empty, from
// the copy that is installed.
func (c Config) Pinned() (Config, error) {
	if err := c.Validate(); err != nil || c.CLI == "" || c.Version != "" {
		return c, err
	}
	found, err := c.find()
	c.Version = found.version
	return c, err
}

// Identity returns the agent that the program makes of a model, or says why it
// cannot drive that model. It looks for the program only if Version is empty.
func (c Config) Identity(model schema.Model) (schema.Agent, error) {
	c, err := c.Pinned()
	if err == nil {
		err = c.suits(model)
	}
	if err != nil {
		return schema.Agent{}, err
	}
	// The digest covers how we start the program, as well as what the user set.
	first := run{Config: c, model: model, origin: "PROXY", session: "SESSION"}
	later := first
	later.resumed = true
	var feedback []string
	for _, f := range []verifier.Feedback{verifier.Unsatisfied, verifier.MissingArtifact, verifier.NotRunnable, verifier.WrongOutput} {
		feedback = append(feedback, f.Sentence())
	}
	encoded, err := json.Marshal([]any{first.launch(), later.launch(), cmp.Or(c.Prompt, instructionMark), feedback, cmp.Or(c.Silence, defaultSilence)})
	identity := schema.Agent{Name: c.Name(), Version: c.Version, Prompt: schema.Digest(encoded), Tools: "program", Continuation: "same-conversation"}
	if c.CLI == "" && c.ResumeCommand == "" {
		identity.Continuation = "same-sandbox"
	}
	return identity, err
}

// suits refuses a setting that would name the model in its rows, and not reach it.
func (c Config) suits(model schema.Model) error {
	program := c.program()
	switch {
	case !slices.Contains(program.apis, model.API):
		return fmt.Errorf(`%s cannot call the provider %q: use "%s"`, c.Name(), model.API, strings.Join(program.apis, `" or "`))
	case model.Effort != "" && !program.takesEffort:
		return fmt.Errorf("%s takes no effort from Assay: leave it out, and set it in the program's own way", c.Name())
	case len(model.Sampling) > 0 || model.CachePolicy != "":
		return fmt.Errorf("%s writes its own requests: leave out sampling and cache_policy", c.Name())
	}
	return nil
}

// Agent is a program that is ready to run. It is an [agent.Agent] for a sandbox that
// has its Mounts, and is a [sandbox.Listener].
type Agent struct {
	config   Config
	endpoint agent.Endpoint
	installation
}

// New finds the program. Its calls will go to the endpoint, whose key stays in this
// process.
func New(c Config, endpoint agent.Endpoint) (*Agent, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	a := &Agent{config: c, endpoint: endpoint}
	if c.CLI == "" {
		return a, nil
	}
	found, err := c.find()
	if err != nil {
		return nil, err
	}
	if c.Version != "" && c.Version != found.version {
		return nil, fmt.Errorf("%s is at version %s here, and %s is wanted: install that one", c.CLI, found.version, c.Version)
	}
	a.config.Version, a.installation = found.version, found
	return a, nil
}

// Identity implements [agent.Agent].
func (a *Agent) Identity(model schema.Model) (schema.Agent, error) { return a.config.Identity(model) }

// Mounts implements [agent.Mounter].
func (a *Agent) Mounts() []sandbox.Mount { return slices.Clone(a.mounts) }
