package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
)

// Object is a JSON object. Requests are built of these rather than of structs,
// which would drop the fields that they do not know from a reply sent back.
type Object = map[string]any

// Blank stands for a reply with no content, which providers refuse to be sent.
const Blank = "..."

// The cache policies. The empty one is the provider's short-lived cache.
const (
	CacheOff  = "off"
	CacheLong = "long"
)

// Check refuses a configuration that the adapter for api would not honour, and
// so would mislabel.
func Check(m schema.Model, api string, cachePolicies ...string) error {
	switch {
	case m.Name == "":
		return errors.New("model: it is missing")
	case m.API != "" && m.API != api:
		return fmt.Errorf("the model's API is %q, and this adapter's is %q", m.API, api)
	case m.MaxOutputTokens < 0:
		return errors.New("max_output_tokens: it is negative")
	case m.Route != "" && api != Chat:
		return fmt.Errorf("route: %s cannot pin a route", api)
	case m.CachePolicy == "" || slices.Contains(cachePolicies, m.CachePolicy):
		return nil
	case len(cachePolicies) == 0:
		return errors.New("cache_policy: this provider's cache cannot be set; leave it out")
	}
	return fmt.Errorf("cache_policy: %q is not one of %q", m.CachePolicy, cachePolicies)
}

// Settings lays a user's settings over an adapter's defaults. Objects merge and
// null removes. It refuses the reserved keys, written as dotted paths, which
// would change the conversation or let a call cost more than its worst case.
func Settings(defaults Object, sampling json.RawMessage, reserved ...string) (Object, error) {
	if len(sampling) == 0 {
		return defaults, nil
	}
	var own Object
	dec := json.NewDecoder(bytes.NewReader(sampling))
	dec.UseNumber()
	if err := dec.Decode(&own); err != nil {
		return nil, fmt.Errorf("sampling: it is not a JSON object: %w", err)
	}
	return defaults, merge(defaults, own, "", reserved)
}

func merge(into, from Object, prefix string, reserved []string) error {
	// Gemini takes a name in either camel or snake case.
	fold := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, "_", "")) }
	for _, key := range slices.Sorted(maps.Keys(from)) {
		path := prefix + key
		inner, isObject := from[key].(Object)
		if slices.ContainsFunc(reserved, func(r string) bool {
			return fold(r) == fold(path) || (!isObject && strings.HasPrefix(fold(r), fold(path)+"."))
		}) {
			return fmt.Errorf("sampling.%s: it cannot be set, because Assay decides it", path)
		}
		switch {
		case isObject:
			target, ok := into[key].(Object)
			if !ok {
				target = Object{}
			}
			into[key] = target
			if err := merge(target, inner, path+".", reserved); err != nil {
				return err
			}
		case from[key] == nil:
			delete(into, key)
		default:
			into[key] = from[key]
		}
	}
	return nil
}

// Encode writes JSON that holds text as it is.
func Encode(v any) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}

// MaxOutput returns the limit on a reply, which every request must have.
func MaxOutput(req agent.Request, m schema.Model) (int64, error) {
	limit := cmp.Or(req.MaxOutputTokens, m.MaxOutputTokens)
	if limit <= 0 {
		return 0, errors.New("neither the request nor the model sets MaxOutputTokens")
	}
	return limit, nil
}

// Arguments returns a call's arguments if they are a JSON object, and otherwise
// an empty one: servers reject a conversation that holds anything else.
func Arguments(s string) json.RawMessage {
	if !strings.HasPrefix(strings.TrimSpace(s), "{") || !json.Valid([]byte(s)) {
		s = "{}"
	}
	return json.RawMessage(s)
}

// FunctionsOnly refuses a tool that another provider defines.
func FunctionsOnly(tools []agent.Tool) error {
	for _, t := range tools {
		if t.Native != "" {
			return fmt.Errorf("this API has no native tool %q", t.Native)
		}
	}
	return nil
}

// Schema returns a tool's parameters, or the schema of no arguments.
func Schema(t agent.Tool) json.RawMessage {
	if len(t.Parameters) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Parameters
}

// CacheControl returns the request fields that have Anthropic's models cache a
// conversation as it grows.
func CacheControl(m schema.Model) Object {
	switch m.CachePolicy {
	case CacheOff:
		return Object{}
	case CacheLong:
		return Object{"cache_control": Object{"type": "ephemeral", "ttl": "1h"}}
	}
	return Object{"cache_control": Object{"type": "ephemeral"}}
}
