package agent

import (
	"context"
	"encoding/json"

	"github.com/assay-eval/assay/schema"
)

// A ModelClient sends one request to one model. It is safe for concurrent use.
//
// It never retries, falls back to another model or keeps a conversation: a
// [Caller] does the first, and each Request holds the whole conversation.
// Package agenttest checks these contracts.
type ModelClient interface {
	// Complete returns the model's reply, or an [*Error] that says what kind of
	// failure it was. The response's accounts (Usage and the fields below it)
	// are valid even with an error. Complete returns promptly when the context
	// ends, and neither changes nor keeps the request.
	Complete(context.Context, Request) (Response, error)
}

// Request is a conversation for a model to continue.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool

	// MaxOutputTokens bounds the reply, reasoning included. A [Caller] fills it
	// in from its model when it is zero.
	MaxOutputTokens int64

	// MaxPromptTokens, if set, is the bound on the prompt that a [Caller] reserves
	// for, in place of one from the size of the fields above. It is not sent.
	MaxPromptTokens int64

	// Alive, if set, is called whenever part of the reply arrives, so that a
	// long reply is not taken for a hang.
	Alive func()
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role Role
	Text string

	// Results answers every call of the message before, in order. Only a user
	// message has them, and they stand before its text.
	Results []ToolResult

	// The rest belongs to assistant messages.
	Calls     []ToolCall
	Reasoning string // as much of it as the provider shows

	// State is the reply in its provider's own form, with any signed or
	// encrypted reasoning. The client that made it sends it back unchanged, in
	// place of the fields above.
	State json.RawMessage
}

// Tool is something that a model may call.
type Tool struct {
	Name        string
	Description string
	Parameters  json.RawMessage // a JSON Schema for the arguments

	// Native, when set, is the type of a tool that the provider defines, such as
	// "bash_20250124". The provider then supplies the description and schema.
	Native string
}

// ToolCall is a model's request to use a tool.
type ToolCall struct {
	ID        string
	Name      string
	Arguments string // as the model wrote them, so not always valid JSON
}

// ToolResult is what came of a [ToolCall].
type ToolResult struct {
	CallID  string
	Name    string
	Content string
	IsError bool // the tool could not do what was asked
}

// Response is a model's reply and the accounts of the call.
type Response struct {
	Message Message

	// A reply is Truncated when it reached the output-token limit, and Malformed
	// when the provider dropped a tool call that it could not read.
	Truncated, Malformed bool

	// Usage is the provider's final count. It is missing, never partial, when
	// that count did not arrive.
	Usage    schema.Opt[schema.Usage]
	RawUsage json.RawMessage        // the provider's usage object
	Gateway  schema.Opt[schema.USD] // what the provider or gateway says it charged

	Resolved string // the model that answered, as the provider names it
	Upstream string // who served it, behind a gateway

	// Warnings are reasons to doubt the accounts. A client gives each only once,
	// with the first reply that it applies to, and a [Caller] logs it.
	Warnings schema.Warnings
}
