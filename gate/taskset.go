package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// Freeze splits tasks into a smoke set of that size and a canary set, so that
// nobody picks either. The smoke set is the tasks whose names have the lowest
// SHA-256 digests, in that order. The canary set is the rest, in the order given.
func Freeze(tasks []string, size int) (smoke, canary []string, err error) {
	if size < 1 || size >= len(tasks) {
		return nil, nil, fmt.Errorf("a smoke set of %d leaves no canary set among %d tasks", size, len(tasks))
	}
	digests := make(map[string]string, len(tasks))
	for _, task := range tasks {
		if _, twice := digests[task]; twice || task == "" || strings.Contains(task, "\n") {
			return nil, nil, fmt.Errorf("task name %q is empty, spans lines or is listed twice", task)
		}
		digests[task] = schema.Digest([]byte(task)).String()
	}
	smoke = slices.SortedFunc(slices.Values(tasks), func(a, b string) int { return cmp.Compare(digests[a], digests[b]) })[:size:size]
	canary = slices.DeleteFunc(slices.Clone(tasks), func(task string) bool { return digests[task] <= digests[smoke[size-1]] })
	return smoke, canary, nil
}

// SetDigest identifies an ordered set of tasks: it is the SHA-256 of their
// names joined by newlines.
func SetDigest(tasks []string) schema.ID { return schema.Digest([]byte(strings.Join(tasks, "\n"))) }
