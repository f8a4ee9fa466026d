package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/assay-eval/assay/agent/internal/tools"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// scaffoldVersion must rise with any change that a model could notice and that
// the digest of the prompts does not cover, such as the wording of tool replies.
const scaffoldVersion = "1"

const (
	instructionMark = "{{instruction}}"

	defaultSystem = "You are a software engineer, working on your own in a project's folder on a Linux machine. " +
		"Use your tools to look around, make the change that is asked for, and check it. " +
		"Nobody can answer questions, so use your judgement. " +
		"When you have finished, reply with a short summary and no tool call."
)

// Scaffold is Assay's own [Agent]: prompts and tools around a model. The zero value
// offers one tool, bash. Every field is part of the agent's identity.
type Scaffold struct {
	// Native offers the shell and edit tools that the model's provider trains it
	// on, in place of bash alone. The model's API decides which.
	Native bool `json:"native,omitzero"`

	// System replaces the system prompt. It should say that a reply with no tool
	// call ends the work.
	System string `json:"system,omitzero"`

	// Prompt replaces the first message. In it, {{instruction}} stands for the
	// task's instruction, which by default is the whole message.
	Prompt string `json:"prompt,omitzero"`

	// CommandTimeout stops one command, after five minutes by default.
	CommandTimeout time.Duration `json:"command_timeout_ns,omitzero"`

	// MaxOutput is how many bytes of a tool's output the model sees: the two ends
	// of a longer one. The default is 16 KiB and the most is 1 MiB.
	MaxOutput int `json:"max_output_bytes,omitzero"`
}

// prompts is everything that a scaffold shows or does to a model.
type prompts struct {
	System         string        `json:"system"`
	Prompt         string        `json:"prompt"`
	CutOff         string        `json:"cut_off"`
	Unreadable     string        `json:"unreadable"`
	Feedback       []string      `json:"feedback"`
	Tools          tools.Set     `json:"tools"`
	CommandTimeout time.Duration `json:"command_timeout"`
	MaxOutput      int           `json:"max_output"`

	name, protocol string
}

// Identity returns the agent that the scaffold makes of a model, or says what is
// wrong with the scaffold. No limit is part of it, so rows run under permissive
// limits can be truncated to stand for stricter ones.
func (s Scaffold) Identity(model schema.Model) (schema.Agent, error) {
	p, err := s.prompts(model.API)
	if err != nil {
		return schema.Agent{}, err
	}
	encoded, err := json.Marshal(p)
	return schema.Agent{
		Name: p.name, Version: scaffoldVersion, Prompt: schema.Digest(encoded),
		Tools: p.protocol, Continuation: "same-conversation",
	}, err
}

const (
	defaultCommandTimeout = 5 * time.Minute
	defaultMaxOutput      = 16 << 10
)

func (s Scaffold) prompts(api string) (prompts, error) {
	p := prompts{
		System:         cmp.Or(s.System, defaultSystem),
		Prompt:         cmp.Or(s.Prompt, instructionMark),
		CutOff:         "Your reply was cut off, so nothing in it was run. Please go on in smaller steps.",
		Unreadable:     "Your tool call could not be read, so it was not run. Please send it again.",
		CommandTimeout: cmp.Or(s.CommandTimeout, defaultCommandTimeout),
		MaxOutput:      cmp.Or(s.MaxOutput, defaultMaxOutput),
	}
	for _, f := range []verifier.Feedback{verifier.Unsatisfied, verifier.MissingArtifact, verifier.NotRunnable, verifier.WrongOutput} {
		p.Feedback = append(p.Feedback, f.Sentence())
	}
	p.name = "assay-native"
	switch {
	case !s.Native:
		p.name, p.protocol, p.Tools = "assay-bash", "bash", tools.Bash()
	case api == "anthropic":
		p.protocol, p.Tools = "native-anthropic", tools.Anthropic()
	case api == "openai":
		p.protocol, p.Tools = "native-openai", tools.OpenAI()
	case api == "gemini":
		p.protocol, p.Tools = "native-gemini", tools.Gemini()
	default:
		p.protocol, p.Tools = "native-chat", tools.Chat()
	}
	switch {
	case !strings.Contains(p.Prompt, instructionMark):
		return p, fmt.Errorf("the prompt would leave out the task: put %s where its instruction belongs", instructionMark)
	case strings.Contains(p.System, instructionMark):
		return p, fmt.Errorf("the system prompt holds %s, which is filled in only in the first message", instructionMark)
	case p.CommandTimeout < 0:
		return p, fmt.Errorf("the command timeout %v is negative", p.CommandTimeout)
	case p.MaxOutput < 0 || p.MaxOutput > 1<<20:
		return p, fmt.Errorf("the limit of %d bytes on a tool's output is not between 1 byte and 1 MiB", p.MaxOutput)
	}
	return p, nil
}

// opening returns the conversation as it stands before its first message.
func (p prompts) opening() Request {
	req := Request{System: p.System}
	for _, t := range p.Tools {
		req.Tools = append(req.Tools, Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters, Native: t.Native})
	}
	return req
}
