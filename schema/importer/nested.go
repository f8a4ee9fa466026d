package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// The columns that a nested record's keys become.
const (
	outerKey = "outer_key"
	innerKey = "inner_key"
)

// A leaf is a record within a JSON document, and the keys that lead to it.
type leaf struct {
	outer, inner string
	start, end   int
}

// readNested reads results that are grouped under keys: {MODEL: [RECORD, ...]},
// {MODEL: {TASK: RECORD}} or {TASK: RECORD}. It writes them out as JSON Lines,
// each on the line where it stood, and reads those as a table. If the document
// has no such shape, it reports so and leaves it unread.
func (r *reader) readNested(in *input) (nested bool, err error) {
	data, err := in.readAll()
	if err != nil {
		return true, err
	}
	in.text = bytes.NewReader(data)
	leaves, first := r.leavesOf(data)
	if len(leaves) == 0 {
		return false, nil
	}
	chosen, err := r.keyRoles(in.path, data, leaves, first)
	if err != nil {
		return true, err
	}
	var lines []byte
	done := 0
	for _, l := range leaves {
		lines = append(lines, bytes.Repeat([]byte("\n"), bytes.Count(data[done:l.start], []byte("\n")))...)
		lines, _ = jsontext.AppendQuote(append(lines, `{"`+outerKey+`":`...), l.outer) // the decoder has mended any bad text
		lines, _ = jsontext.AppendQuote(append(lines, `,"`+innerKey+`":`...), l.inner)
		if members := data[l.start+1 : l.end]; len(bytes.TrimSpace(members)) > 1 {
			lines = append(lines, ',')
		}
		lines, done = append(lines, data[l.start+1:l.end]...), l.end
	}
	given := r.opts.Columns
	defer func() { r.opts.Columns = given }()
	r.opts.Columns = chosen
	return true, r.readObjects(in.path, newObjects(bytes.NewReader(lines)))
}

// leavesOf returns the document's records, and the roles that the first has. It
// returns none unless they are all that the document, or its one wrapper, holds.
func (r *reader) leavesOf(data []byte) (leaves []leaf, roles map[string][]string) {
	// A file that is no JSON is left to the reader that can say where.
	valid, _ := io.ReadAll(&finite{in: bufio.NewReader(bytes.NewReader(data))})
	groups, ok := children(valid, leaf{end: len(valid)})
	if i := slices.IndexFunc(groups, func(g leaf) bool { return wrapsGroups(g.inner) }); i >= 0 && valid[groups[i].start] == '{' {
		groups, ok = children(valid, leaf{start: groups[i].start, end: groups[i].end})
	}
	rolesOf := func(l leaf) map[string][]string {
		members, _ := outline(data[l.start:l.end])
		maps.DeleteFunc(members, func(_ string, kind jsontext.Kind) bool { return kind == '{' || kind == 'r' })
		return members.roles(r.opts.Columns)
	}
	if !ok || len(groups) == 0 {
		return nil, nil
	}
	leaves = groups
	if valid[groups[0].start] != '{' || !hasOutcome(rolesOf(groups[0])) {
		leaves = nil
		for _, g := range groups {
			records, ok := children(valid, g)
			if leaves = append(leaves, records...); !ok {
				return nil, nil
			}
		}
	}
	if len(leaves) == 0 || slices.ContainsFunc(leaves, func(l leaf) bool { return valid[l.start] != '{' }) {
		return nil, nil
	}
	if roles = rolesOf(leaves[0]); !hasOutcome(roles) {
		return nil, nil
	}
	return leaves, roles
}

// children returns the members or items of a value, if it is one object or list.
func children(data []byte, of leaf) (found []leaf, ok bool) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data[of.start:of.end]), jsontext.AllowInvalidUTF8(true))
	open, err := dec.ReadToken()
	kind := open.Kind()
	for err == nil && dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		child := leaf{outer: of.inner}
		if kind == '{' {
			var key jsontext.Token
			key, _ = dec.ReadToken() // reading the value fails too
			child.inner = key.String()
		}
		var value jsontext.Value
		value, err = dec.ReadValue()
		child.end = of.start + int(dec.InputOffset())
		child.start = child.end - len(value)
		found = append(found, child)
	}
	if _, closing := dec.ReadToken(); err != nil || closing != nil || kind != '{' && kind != '[' {
		return nil, false
	}
	if _, err = dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, false
	}
	return found, true
}

// keyRoles adds the keys to the user's columns, in the roles that the records lack.
func (r *reader) keyRoles(path string, data []byte, leaves []leaf, has map[string][]string) (map[string]string, error) {
	if r.inFolder && has["cost"] == nil && has["output_tokens"] == nil {
		return nil, unrecognised(path, "these may be results, but have no cost")
	}
	chosen := map[string]string{}
	maps.Copy(chosen, r.opts.Columns)
	lacks := func(role string) bool { return has[role] == nil && chosen[role] == "" }
	outers, inners := map[string]bool{}, map[string]bool{}
	for _, l := range leaves {
		outers[l.outer], inners[l.inner] = true, true
	}
	// There are more tasks than models, so the task's key is the one with more values.
	keys := []string{innerKey, outerKey}
	if len(outers) > len(inners) {
		slices.Reverse(keys)
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		return key == innerKey && inners[""] || key == outerKey && outers[""] || slices.Contains(slices.Collect(maps.Values(chosen)), key)
	})
	if len(keys) == 2 && keys[0] == outerKey && lacks("task") && lacks("model") {
		return nil, unrecognised(path, `the records are nested under two keys, and it is not plain which is the task: `+
			`set Options.Columns["task"] = %q or Options.Columns["task"] = %q`, outerKey, innerKey)
	}
	if len(keys) > 0 && lacks("task") {
		chosen["task"], keys = keys[0], keys[1:]
	}
	first := leaves[0]
	for _, key := range keys {
		switch name := map[string]string{outerKey: first.outer, innerKey: first.inner}[key]; {
		case bytes.Contains(data[first.start:first.end], []byte(strconv.Quote(name))): // the record says the same
		case lacks("model"):
			chosen["model"] = key
			r.warn("keys_assumed", `%s: keys such as %q are read as models; if they are not, give the column %q its role with Options.Columns[ROLE]`, path, name, key)
		case len(outers) > 1 && lacks("agent"):
			r.warn("keys_assumed", `%s: a model's records are pooled across keys such as %q; to keep them apart, set Options.Columns["agent"] = %q`, path, name, key)
		}
	}
	return chosen, nil
}
