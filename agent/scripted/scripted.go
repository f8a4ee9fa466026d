// Package scripted provides stand-ins for models: they cost nothing, need no
// key, and always do the same thing. They exercise tasks, limits and reports,
// and say nothing of any real model.
//
// A stand-in works through ordinary bash tool calls, which carry a task's
// reference solution or one of its controls. It reports plausible token counts,
// so a price sheet that lists its name prices it like any model. What it does
// depends on the seed, its name, the task and the replicate, and never on
// limits, timing or what a command prints.
package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// Model is a stand-in. It is an [agent.ModelClient] for every task of a run.
type Model struct {
	Name string

	// Skill, from 0 to 1, is the chance that a submission on a task of middling
	// difficulty is the reference solution. Otherwise it is one of the task's
	// controls, or nothing. A task is equally difficult for every stand-in.
	Skill float64

	// Verbosity, up to 100, scales the steps before each submission and the
	// tokens in each. Zero means 1.
	Verbosity float64

	// Uncached reports no cache reads.
	Uncached bool

	// Script, if set, is played in place of any of that chance. A script that does
	// not end in a submission gets one. After that the stand-in gives up.
	Script []Action
}

// An Action is one step of a script: a constant, or the result of [Bash].
type Action string

// The actions that need no argument.
const (
	Submit    Action = "submit"
	Reference Action = "reference" // apply the task's reference solution
	Alternate Action = "alternate" // apply its first other solution
	Control   Action = "control"   // apply its first control that changes anything
)

const bashPrefix = "bash:"

// Bash returns the action that runs a command. It is written "bash: COMMAND".
func Bash(command string) Action { return Action(bashPrefix + " " + command) }

// Identity returns the configuration for an [agent.Caller], marked as a
// stand-in, or says what is wrong with the model.
func (m Model) Identity() (schema.Model, error) {
	if err := m.check(); err != nil {
		return schema.Model{}, err
	}
	settings, err := json.Marshal(struct {
		Skill     float64  `json:"skill,omitzero"`
		Verbosity float64  `json:"verbosity"`
		Uncached  bool     `json:"uncached,omitzero"`
		Script    []Action `json:"script,omitempty"`
	}{m.Skill, m.verbosity(), m.Uncached, m.Script})
	return schema.Model{Name: m.Name, API: "scripted", Sampling: settings, MaxOutputTokens: 8192, StandIn: true}, err
}

func (m Model) check() error {
	switch {
	case m.Name == "":
		return errors.New("a scripted model needs a name")
	case !(m.Skill >= 0 && m.Skill <= 1):
		return fmt.Errorf("skill: %v is not from 0 to 1", m.Skill)
	case !(m.Verbosity >= 0 && m.Verbosity <= 100):
		return fmt.Errorf("verbosity: %v is not from 0 to 100", m.Verbosity)
	}
	for i, a := range m.Script {
		if a != Submit && a != Reference && a != Alternate && a != Control && !strings.HasPrefix(string(a), bashPrefix) {
			return fmt.Errorf(`script[%d]: %q is not "submit", "reference", "alternate", "control" or "bash: COMMAND"`, i, a)
		}
	}
	return nil
}

// Play returns the client for one attempt. [agent.Run] calls it.
func (m Model) Play(t *task.Task, replicate int, seed uint64) (agent.ModelClient, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	p := &player{Model: m, task: t, key: fmt.Sprintf("%d %q %q %d", seed, m.Name, t.Name, replicate)}
	if err := p.learn(); err != nil {
		return nil, fmt.Errorf("the stand-in %q cannot play the task %s: %w", m.Name, t.Name, err)
	}
	return p, nil
}

// Complete fails, since a stand-in has nothing to say outside a task. See
// [Model.Play].
func (m Model) Complete(context.Context, agent.Request) (agent.Response, error) {
	return agent.Response{}, &agent.Error{Class: agent.Invalid, Unbilled: true, Message: "a scripted model can only attempt tasks"}
}
