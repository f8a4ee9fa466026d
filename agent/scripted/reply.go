package scripted

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

const (
	bytesPerToken = 4
	toolTokens    = 350 // what a provider adds to a prompt that offers tools
	cacheBlock    = 128 // caches hold whole blocks
)

// A place is how far an attempt has come. It travels as each reply's State.
type place struct {
	Round  int   `json:"round"`
	Move   int   `json:"move"`
	Prompt int64 `json:"prompt"`
	Output int64 `json:"output"`
}

func (p *player) Complete(ctx context.Context, req agent.Request) (agent.Response, error) {
	if err := ctx.Err(); err != nil {
		return agent.Response{}, &agent.Error{Class: agent.Transient, Unbilled: true, Message: err.Error()}
	}
	var at place
	if n := len(req.Messages); n > 1 && json.Unmarshal(req.Messages[n-2].State, &at) != nil {
		return agent.Response{}, &agent.Error{Class: agent.Invalid, Unbilled: true, Message: "the conversation is not this stand-in's"}
	}
	moves := p.moves(at.Round)
	reply := agent.Message{Role: agent.Assistant, Text: "I have finished."}
	var command string
	if at.Move < len(moves) && !moves[at.Move].submit {
		command = moves[at.Move].command
		arguments, _ := json.Marshal(map[string]string{"command": command}) // plain data
		id := fmt.Sprintf("call_%d_%d", at.Round, at.Move)
		reply.Text, reply.Calls = "", []agent.ToolCall{{ID: id, Name: "bash", Arguments: string(arguments)}}
	}
	usage := p.usage(req, at, command)
	response := agent.Response{Usage: schema.Some(usage), Resolved: p.Name}
	if at.Move >= len(moves) {
		return response, &agent.Error{Class: agent.Refusal, Message: "the stand-in gave up"}
	}
	next := place{at.Round, at.Move + 1, usage.Prompt(), usage.Output}
	if next.Move == len(moves) {
		next.Round, next.Move = at.Round+1, 0
	}
	reply.State, _ = json.Marshal(next) // plain data
	response.Message = reply
	return response, nil
}

// usage counts a reply that sends a command. The size of a tool's output is
// drawn, not measured, since real output can vary from run to run.
func (p *player) usage(req agent.Request, at place, command string) schema.Usage {
	r := random(p.key, "tokens", at.Round, at.Move)
	reasoning := int64(float64(20+r.IntN(180)) * p.verbosity())
	u := schema.Usage{Output: reasoning + 15 + int64(len(command)/bytesPerToken)}
	if req.MaxOutputTokens > 0 {
		u.Output = min(u.Output, req.MaxOutputTokens)
	}
	u.Reasoning = schema.Some(min(reasoning, u.Output))

	prompt := at.Prompt + at.Output + 40 + r.Int64N(600)
	if at.Prompt == 0 {
		size := len(req.System)
		for _, m := range req.Messages {
			size += len(m.Text)
		}
		prompt = toolTokens + int64(size/bytesPerToken)
	}
	if !p.Uncached {
		u.CacheRead = at.Prompt / cacheBlock * cacheBlock
	}
	u.Input = prompt - u.CacheRead
	return u
}
