package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/program"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

// AgentConfig describes the agent: an [agent.Scaffold], unless it has a CLI, a
// Command or a Custom.
type AgentConfig struct {
	Tools string `toml:"tools"` // "bash", the default, or "native"

	// Each prompt is given as text or as a file.
	System     string `toml:"system"`
	SystemFile string `toml:"system_file"`
	Prompt     string `toml:"prompt"`
	PromptFile string `toml:"prompt_file"`

	// CommandTimeout is a time such as "5m". For a program, it is the longest that
	// it may go without a call.
	CommandTimeout string `toml:"command_timeout"`
	MaxOutputBytes int    `toml:"max_output_bytes"`

	// These describe a [program.Config].
	CLI           string `toml:"cli"`
	Path          string `toml:"path"`
	Version       string `toml:"version"`
	Flags         string `toml:"flags"`
	Command       string `toml:"command"`
	ResumeCommand string `toml:"resume_command"`

	// Custom is an agent of your own, which takes no other setting.
	Custom agent.Agent `toml:"-"`
}

// OtherAgent is an agent that is no scaffold, as a [Job] names it.
type OtherAgent struct {
	Identity schema.Agent    `json:"identity"`
	Program  *program.Config `json:"program,omitzero"`

	// Custom does not reach another machine, which finds it in Backends.Agents.
	Custom agent.Agent `json:"-"`
}

// agentChoice is what an [AgentConfig] comes to, before it meets a model.
type agentChoice struct {
	scaffold agent.Scaffold
	other    *OtherAgent // in its place, if set
}

const maxPrompt = 1 << 20

func (c *Config) agent(key string, a AgentConfig, f *faults) agentChoice {
	if custom := a.Custom; custom != nil {
		a.Custom = nil
		f.check(a == AgentConfig{}, key, "a Custom agent takes no other setting")
		return agentChoice{other: &OtherAgent{Custom: custom}}
	}
	f.check(slices.Contains([]string{"", "bash", "native"}, a.Tools), key+".tools", `use "bash" or "native", not %q`, a.Tools)
	s := agent.Scaffold{
		Native: a.Tools == "native", System: c.text(key, "system", a.System, a.SystemFile, f), Prompt: c.text(key, "prompt", a.Prompt, a.PromptFile, f),
		CommandTimeout: f.duration(key+".command_timeout", a.CommandTimeout), MaxOutput: a.MaxOutputBytes,
	}
	p := program.Config{CLI: a.CLI, Path: a.Path, Version: a.Version, Flags: tidy(a.Flags), Command: tidy(a.Command), ResumeCommand: tidy(a.ResumeCommand)}
	if p == (program.Config{}) && a.Command == "" {
		return agentChoice{scaffold: s}
	}
	f.check(a.Tools == "" && s.System == "" && s.MaxOutput == 0, key, "a program has its own tools, system prompt and output limit: leave those keys out")
	if p.Path != "" && filepath.Base(p.Path) != p.Path { // a bare name is looked up on PATH
		p.Path, _ = filepath.Abs(c.path(p.Path)) // if that fails, so does finding the program
	}
	p.Prompt, p.Silence = s.Prompt, s.CommandTimeout
	p, err := p.Pinned()
	f.add(key, err)
	return agentChoice{other: &OtherAgent{Program: &p}}
}

// text reads a prompt that is given in the file, or in a file of its own.
func (c *Config) text(key, name, inline, file string, f *faults) string {
	if file != "" {
		f.check(inline == "", key+"."+name, "give it or %s_file, not both", name)
		data, err := textfile.Read(c.path(file), maxPrompt)
		if inline = string(data); err == nil && strings.TrimSpace(inline) == "" {
			err = errors.New("the file is empty")
		}
		f.add(key+"."+name+"_file", err)
	}
	return tidy(inline)
}

// tidy keeps how an editor ends lines from changing an identity, or a command.
func tidy(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

// identity returns the agent that the choice makes of a model, and keeps it.
func (c *agentChoice) identity(model schema.Model) (schema.Agent, error) {
	if c.other == nil {
		return c.scaffold.Identity(model)
	}
	other := *c.other // models may share a choice
	var err error
	if other.Program != nil {
		other.Identity, err = other.Program.Identity(model)
	} else if other.Identity, err = other.Custom.Identity(model); err == nil && other.Identity.Name == "" {
		err = errors.New("the Custom agent's identity has no Name")
	}
	c.other = &other
	return other.Identity, err
}

// isProgram reports whether the agent sends its own requests, through the proxy.
func (o *OtherAgent) isProgram() bool { return o != nil && o.Program != nil }

// agent returns the agent that a job names, as this machine has it. Nil means the
// job's scaffold.
func (b Backends) agent(other *OtherAgent, access Access) (agent.Agent, error) {
	switch {
	case other == nil:
		return nil, nil
	case other.Custom != nil:
		return other.Custom, nil
	case other.Program != nil:
		key, err := readKey(access.APIKeyEnv)
		if err != nil {
			return nil, err
		}
		found, err := program.New(*other.Program, agent.Endpoint{BaseURL: access.BaseURL, APIKey: key})
		if err != nil {
			return nil, err
		}
		b.Agents = []agent.Agent{found}
	}
	for _, candidate := range b.Agents {
		if identity, err := candidate.Identity(access.Model); err == nil && identity == other.Identity {
			return candidate, nil
		}
	}
	if other.Program != nil {
		return nil, fmt.Errorf("this version of Assay starts %s in another way than the one that made the plan: use one version everywhere", other.Identity.Name)
	}
	return nil, fmt.Errorf("Backends.Agents has no agent with the identity of %s %s", other.Identity.Name, other.Identity.Version)
}

// verifier returns the custom verifier that a job names, if it names one, as this
// machine has it.
func (b Backends) verifier(named *verifier.Custom) (*verifier.Custom, error) {
	if named == nil || named.Verifier != nil {
		return named, nil
	}
	for _, candidate := range b.Verifiers {
		if candidate.Name == named.Name {
			return candidate, nil
		}
	}
	return nil, fmt.Errorf("Backends.Verifiers has none named %q", named.Name)
}

// record returns the task as the plan's rows name it.
func (p *Plan) record(t *task.Task) schema.Task { return p.config.Verifier.Record(t) }

// checkMadeAsPlanned finds a row of a worker that is too old to know of the plan's
// agent or verifier, and used the usual one.
func (p *Plan) checkMadeAsPlanned(row schema.Row, cell Cell) error {
	policy, want := p.policies[cell.Policy], p.record(p.tasks[cell.Task]).Verifier
	switch {
	case policy.other != nil && cmp.Or(row.PolicyID, policy.PolicyID) != policy.PolicyID:
		return fmt.Errorf("the attempt was made by %s, and not by %s: update its worker", row.Agent.Name, policy.Agent.Name)
	case p.config.Verifier != nil && cmp.Or(row.Task.Verifier, want) != want:
		return fmt.Errorf("the attempt was not graded by %s: update its worker", p.config.Verifier.Name)
	}
	return nil
}
