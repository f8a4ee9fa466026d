package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/internal/textfile"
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

// Freeze splits the tasks that the file at path names, one on each line, as
// [gate.Freeze] does.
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
	smoke, canary, err := gate.Freeze(tasks, size)
	return TaskSets{
		Version: setsVersion, All: tasks, Smoke: smoke, Canary: canary,
		SmokeSHA256: hexDigest(smoke), CanarySHA256: hexDigest(canary),
	}, err
}

func hexDigest(tasks []string) string {
	_, digits, _ := strings.Cut(gate.SetDigest(tasks).String(), ":")
	return digits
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
