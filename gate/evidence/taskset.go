package evidence

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

const (
	setsName    = "canary.json"
	setsVersion = 1
)

// TaskSets is the file canary.json, which freezes a smoke set and a canary set.
type TaskSets struct {
	Version      int      `json:"schema_version"`
	Dataset      string   `json:"dataset,omitzero"`
	Split        string   `json:"split,omitzero"`
	All          []string `json:"all_dev_instance_ids"`
	Smoke        []string `json:"smoke_instance_ids"`
	Canary       []string `json:"canary_instance_ids"`
	SmokeSHA256  string   `json:"smoke_sha256"`
	CanarySHA256 string   `json:"canary_sha256"`
}

// Freeze splits the tasks that the file at path names, one on each line, so that
// nobody picks either set. The smoke set is that many tasks whose names have the
// lowest SHA-256 digests, in that order, and the canary set is the rest in the
// file's order. A set's digest is the SHA-256 of its names joined by newlines.
func Freeze(path string, smoke int) (TaskSets, error) {
	data, err := textfile.Read(path, maxSmallFile)
	if err != nil {
		return TaskSets{}, err
	}
	var tasks []string
	for _, line := range strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if name := strings.TrimSpace(line); name != "" {
			tasks = append(tasks, name)
		}
	}
	sets, err := freeze(tasks, smoke)
	if err != nil {
		return TaskSets{}, fmt.Errorf("%s: %w", path, err)
	}
	return sets, nil
}

func freeze(tasks []string, size int) (TaskSets, error) {
	if size < 1 || size >= len(tasks) {
		return TaskSets{}, fmt.Errorf("a smoke set of %d tasks among %d leaves one of the two sets empty", size, len(tasks))
	}
	digests := make(map[string]string, len(tasks))
	for _, task := range tasks {
		if _, twice := digests[task]; twice || task == "" || strings.Contains(task, "\n") {
			return TaskSets{}, fmt.Errorf("task name %q is empty, spans lines or is listed twice", task)
		}
		digests[task] = hexDigest([]string{task})
	}
	smoke := slices.SortedFunc(slices.Values(tasks), func(a, b string) int { return cmp.Compare(digests[a], digests[b]) })[:size:size]
	canary := slices.DeleteFunc(slices.Clone(tasks), func(task string) bool { return digests[task] <= digests[smoke[size-1]] })
	return TaskSets{
		Version: setsVersion, All: tasks, Smoke: smoke, Canary: canary,
		SmokeSHA256: hexDigest(smoke), CanarySHA256: hexDigest(canary),
	}, nil
}

// hexDigest identifies an ordered set of tasks.
func hexDigest(tasks []string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(tasks, "\n"))))
}

// CheckFrozen demands that the tasks, in any order, are exactly the smoke set or
// the canary set of the file at path, so that none was dropped once its result
// was known. It returns the caveats that the set calls for.
func CheckFrozen(path string, tasks []string) (caveats []string, err error) {
	warnings, err := checkFrozen(path, tasks)
	return warnings.Texts(), err
}

func smokeCaveat() schema.Warning {
	return schema.Warningf("smoke_set", "a smoke set checks the pipeline, and is no evidence of performance")
}

func checkFrozen(path string, tasks []string) (caveats schema.Warnings, err error) {
	sets, err := readTaskSets(path)
	if err != nil {
		return nil, err
	}
	name, frozen := "canary", sets.Canary
	if len(without(tasks, sets.Smoke)) == 0 {
		name, frozen, caveats = "smoke", sets.Smoke, schema.Warnings{smokeCaveat()}
	}
	if extra := without(tasks, frozen); len(extra) > 0 {
		return nil, fmt.Errorf("%s: the lanes ran %s, outside its %s set", path, words.List(extra), name)
	}
	if dropped := without(frozen, tasks); len(dropped) > 0 {
		return nil, fmt.Errorf("%s: the lanes lack %s, of its %s set", path, words.List(dropped), name)
	}
	return caveats, nil
}

func without(tasks, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(tasks))), func(task string) bool {
		_, found := slices.BinarySearch(others, task)
		return found
	})
}

// readTaskSets splits the tasks again, so that a hand-picked set is refused.
func readTaskSets(path string) (TaskSets, error) {
	var s TaskSets
	if err := readJSON(path, &s); err != nil {
		return s, err
	}
	want, err := freeze(s.All, len(s.Smoke))
	switch {
	case s.Version != setsVersion:
		return s, fmt.Errorf("%s: schema_version is %d, and this release reads %d", path, s.Version, setsVersion)
	case err != nil:
		return s, fmt.Errorf("%s: %w", path, err)
	case !slices.Equal(s.Smoke, want.Smoke) || !slices.Equal(s.Canary, want.Canary):
		return s, fmt.Errorf("%s: the smoke set is not the tasks with the lowest SHA-256 digests, or the canary set is not the rest in order", path)
	case s.SmokeSHA256 != want.SmokeSHA256 || s.CanarySHA256 != want.CanarySHA256:
		return s, fmt.Errorf("%s: smoke_sha256 or canary_sha256 is not the digest of its set", path)
	}
	return s, nil
}
