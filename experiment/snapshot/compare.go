package snapshot

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// keysV1 lists, for each file or key, the keys that the first release wrote under
// it. It tells a figure that was deleted from one that was added later, so it
// never grows.
//
//go:embed keys-v1.txt
var keysV1 string

var firstKeys = sync.OnceValue(func() map[string][]string {
	keys := map[string][]string{}
	for line := range strings.Lines(keysV1) {
		parent, children, _ := strings.Cut(line, ":")
		keys[parent] = strings.Fields(children)
	}
	return keys
})

// proseKeys hold sentences for people, which a release may reword.
var proseKeys = []string{"basket", "coded_warnings", "ineligible", "notes", "reason", "rejected", "sentence", "unavailable", "unpriced", "warnings", "weak"}

// A comparison finds the first difference between a stored file and the same
// file recomputed. Unless it is exact, it lets two kinds pass, and lists them.
type comparison struct {
	exact           bool
	reworded, added []string
}

func (c *comparison) files(name string, stored, fresh []byte) string {
	if bytes.Equal(stored, fresh) {
		return ""
	}
	if !strings.HasSuffix(name, ".json") {
		a, b := bytes.Split(stored, []byte("\n")), bytes.Split(fresh, []byte("\n"))
		line := 0
		for line < min(len(a), len(b)) && bytes.Equal(a[line], b[line]) {
			line++
		}
		return fmt.Sprintf("line %d differs", line+1)
	}
	var a, b any
	if err := errors.Join(json.Unmarshal(stored, &a), json.Unmarshal(fresh, &b)); err != nil {
		return err.Error()
	}
	return c.values(name, "", a, b)
}

// values compares what the file or key called parent holds at path.
func (c *comparison) values(parent, path string, stored, fresh any) string {
	switch a := stored.(type) {
	case map[string]any:
		if b, ok := fresh.(map[string]any); ok {
			return c.objects(parent, path, a, b)
		}
	case []any:
		if b, ok := fresh.([]any); ok && len(a) == len(b) {
			for i := range a {
				if difference := c.values(parent, fmt.Sprintf("%s[%d]", path, i), a[i], b[i]); difference != "" {
					return difference
				}
			}
			return ""
		}
	default:
		if stored == fresh {
			return ""
		}
	}
	return fmt.Sprintf("%s is %.80s, and the rows give %.80s", path, show(stored), show(fresh))
}

func (c *comparison) objects(parent, path string, stored, fresh map[string]any) string {
	keys := maps.Clone(stored)
	maps.Copy(keys, fresh)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		at := strings.TrimPrefix(path+"."+key, ".")
		a, had := stored[key]
		switch difference := c.values(key, at, a, fresh[key]); {
		case difference == "":
		case c.exact:
			return difference
		case key == "coded_warnings" && !had && onlyText(fresh[key]): // the older key, "warnings", holds the same texts
		case slices.Contains(proseKeys, key) && onlyText(a) && onlyText(fresh[key]):
			c.reworded = append(c.reworded, at)
		case !had && !slices.Contains(firstKeys()[parent], key):
			c.added = append(c.added, at)
		default:
			return difference
		}
	}
	return ""
}

// onlyText keeps a figure from passing for prose because its task or policy is
// named like one of the proseKeys.
func onlyText(v any) bool {
	switch v := v.(type) {
	case nil, string:
		return true
	case []any:
		return !slices.ContainsFunc(v, func(element any) bool { return !onlyText(element) })
	case map[string]any:
		return onlyText(slices.Collect(maps.Values(v)))
	}
	return false
}

func show(v any) string {
	if v == nil {
		return "missing"
	}
	return fmt.Sprint(v)
}
