package proxy

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/assay-eval/assay/agent/internal/wire"
)

// fold makes equal the spellings of a name that some server takes for the same:
// Gemini reads camel and snake case, and servers written in Go any case.
func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// A node is part of a decoded request, for reading. What is missing, or of another
// type than was asked for, reads as empty.
type node struct{ value any }

// get returns the member at a path of names, however they are spelled.
func (n node) get(path ...string) node {
	if len(path) == 0 {
		return n
	}
	members := n.members()
	if value, ok := members[path[0]]; ok {
		return node{value}.get(path[1:]...)
	}
	want := fold(path[0])
	for name, value := range members {
		if fold(name) == want {
			return node{value}.get(path[1:]...)
		}
	}
	return node{}
}

func (n node) members() map[string]any {
	members, _ := n.value.(map[string]any)
	return members
}

// list returns the elements of an array, or any other value as a list of one.
func (n node) list() []node {
	values, ok := n.value.([]any)
	if !ok && n.value != nil {
		return []node{n}
	}
	nodes := make([]node, len(values))
	for i, value := range values {
		nodes[i].value = value
	}
	return nodes
}

// text returns the string at a path.
func (n node) text(path ...string) string {
	s, _ := n.get(path...).value.(string)
	return s
}

// number returns the value if it is a number, and otherwise zero.
func (n node) number() float64 {
	f, _ := n.value.(float64)
	return f
}

// on reports whether a setting asks for something. An empty object does.
func (n node) on() bool { return len(n.list()) > 0 && n.value != false && n.value != "" }

// json returns the value encoded, or nil if it is missing.
func (n node) json() json.RawMessage {
	if n.value == nil {
		return nil
	}
	data, _ := wire.Encode(n.value) // it was decoded from JSON
	return data
}

// plain returns a string as it is, and any other value as JSON.
func (n node) plain() string {
	if s, ok := n.value.(string); ok {
		return s
	}
	return string(n.json())
}

// fields is a JSON object for forwarding. Its values stay as the agent wrote them,
// whatever they hold.
type fields map[string]json.RawMessage

// set replaces the member at a path, in every spelling.
func (f fields) set(value any, path ...string) {
	inner := fields{}
	maps.DeleteFunc(f, func(name string, old json.RawMessage) bool {
		same := fold(name) == fold(path[0])
		if same && len(path) > 1 && string(old) != "null" {
			_ = json.Unmarshal(old, &inner) // what is no object is replaced
		}
		return same
	})
	if len(path) > 1 {
		inner.set(value, path[1:]...)
		value = inner
	}
	f[path[0]], _ = wire.Encode(value) // plain data
}
