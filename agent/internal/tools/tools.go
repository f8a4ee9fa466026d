// Package tools carries out a model's tool calls in a sandbox.
//
// Every tool works through Sandbox.Exec, as the agent's own user, so none can
// do more than a shell command could. The names, descriptions and replies here
// are part of an agent's identity: a change to a reply needs a new scaffold
// version.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Tool is a definition for the model, and the code behind it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitzero"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Native      string          `json:"native,omitzero"`

	run func(context.Context, *Workspace, []byte) (string, error)
}

// Set is the tools that one scaffold offers.
type Set []Tool

// Result is what the model is told of a call.
type Result struct {
	Content   string
	Failed    bool // the tool could not do what was asked
	Malformed bool // it could not even tell what was asked
}

// These errors are the model's to read. Any other is the sandbox's fault.
type (
	failure   string
	malformed string
)

func (f failure) Error() string   { return string(f) }
func (m malformed) Error() string { return string(m) }

func failf(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

// Call runs one tool. An error means that the sandbox failed or the context
// ended.
func (s Set) Call(ctx context.Context, w *Workspace, name, arguments string) (Result, error) {
	content, err := s.call(ctx, w, name, arguments)
	if m, ok := errors.AsType[malformed](err); ok {
		return Result{Content: w.clip(string(m)), Failed: true, Malformed: true}, nil
	}
	if f, ok := errors.AsType[failure](err); ok {
		return Result{Content: w.clip(string(f)), Failed: true}, nil
	}
	return Result{Content: content}, err
}

func (s Set) call(ctx context.Context, w *Workspace, name, arguments string) (string, error) {
	var names []string
	for _, t := range s {
		if t.Name == name {
			return t.run(ctx, w, []byte(arguments))
		}
		names = append(names, t.Name)
	}
	return "", malformed(fmt.Sprintf("There is no tool %q. The tools are: %s.", name, strings.Join(names, ", ")))
}

// takes makes a tool's code from a function of its decoded arguments.
func takes[A any](run func(context.Context, *Workspace, A) (string, error)) func(context.Context, *Workspace, []byte) (string, error) {
	return func(ctx context.Context, w *Workspace, raw []byte) (string, error) {
		var args A
		err := json.Unmarshal(raw, &args)
		if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
			return "", malformed(fmt.Sprintf("The argument %q has the wrong type.", bad.Field))
		}
		if err != nil {
			return "", malformed("The arguments are not a valid JSON object.")
		}
		return run(ctx, w, args)
	}
}

func missing(name string) error { return malformed(fmt.Sprintf("The argument %q is required.", name)) }

// A param is one argument in a tool's schema.
type param struct {
	name, kind, description string
	optional                bool
}

func object(params ...param) json.RawMessage {
	properties, required := map[string]any{}, []string{}
	for _, p := range params {
		properties[p.name] = map[string]string{"type": p.kind, "description": p.description}
		if !p.optional {
			required = append(required, p.name)
		}
	}
	slices.Sort(required)
	schema, _ := json.Marshal(map[string]any{"type": "object", "properties": properties, "required": required}) // plain data
	return schema
}
