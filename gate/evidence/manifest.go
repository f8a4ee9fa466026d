package evidence

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
)

const manifestVersion = 1

var (
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
	commitHex = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// manifest is the contract that both lanes of a canary ran under.
type manifest struct {
	path string

	Version      int            `json:"schema_version"`
	Benchmark    string         `json:"benchmark"`
	Dataset      string         `json:"dataset"`
	Split        string         `json:"split"`
	TaskSet      string         `json:"task_set"`
	TaskSetHash  string         `json:"task_set_sha256"`
	Agent        string         `json:"agent"`
	AgentVersion string         `json:"agent_version"`
	Model        string         `json:"model"`
	PromptHash   string         `json:"prompt_sha256"`
	Limits       map[string]any `json:"limits"`
	Intervention struct {
		Version string `json:"version"`
		Commit  string `json:"commit"`
		Mode    string `json:"mode"`
		Policy  string `json:"policy"`
	} `json:"marginal"`
}

func readManifest(path string) (manifest, error) {
	m := manifest{path: path}
	if !exists(path) {
		return m, fmt.Errorf("%s is no evidence folder, since it has no manifest.json: to compare rows, give two paths, or name two policies with LaneOptions.Off and LaneOptions.On", filepath.Dir(path))
	}
	if err := readJSON(path, &m); err != nil {
		return m, err
	}
	var faults []error
	require := func(ok bool, key, rule string) {
		if !ok {
			faults = append(faults, fmt.Errorf("%s: %s: %s", path, key, rule))
		}
	}
	require(m.Version == manifestVersion, "schema_version", "must be 1")
	for _, field := range [][2]string{
		{"benchmark", m.Benchmark}, {"dataset", m.Dataset}, {"split", m.Split},
		{"agent", m.Agent}, {"agent_version", m.AgentVersion}, {"model", m.Model},
		{"marginal.version", m.Intervention.Version}, {"marginal.mode", m.Intervention.Mode}, {"marginal.policy", m.Intervention.Policy},
	} {
		require(field[1] != "", field[0], "is missing")
	}
	require(m.TaskSet == "smoke" || m.TaskSet == "canary", "task_set", `must be "smoke" or "canary"`)
	require(m.TaskSetHash == "" || sha256Hex.MatchString(m.TaskSetHash), "task_set_sha256", "must be 64 lowercase hex digits")
	require(sha256Hex.MatchString(m.PromptHash), "prompt_sha256", "must be 64 lowercase hex digits")
	require(commitHex.MatchString(m.Intervention.Commit), "marginal.commit", "must be a whole commit hash in lowercase")
	require(len(m.Limits) > 0, "limits", "is missing")
	return m, errors.Join(faults...)
}

// checkTasks demands that ran is the frozen set, in its order. Without a file of
// task sets, the manifest's digest is all that freezes it.
func (m manifest) checkTasks(ran []string, setsPath string) error {
	if setsPath == "" {
		setsPath = findAbove(filepath.Dir(m.path), setsName)
	}
	if setsPath != "" {
		if err := m.checkAgainst(ran, setsPath); err != nil {
			return err
		}
	} else if m.TaskSetHash == "" {
		return fmt.Errorf("%s: nothing freezes the tasks: add task_set_sha256, or give the %s that lists them", m.path, setsName)
	}
	if m.TaskSetHash != "" && m.TaskSetHash != hexDigest(ran) {
		return fmt.Errorf("%s: task_set_sha256 is not the digest of the tasks that ran, in their order", m.path)
	}
	return nil
}

func (m manifest) checkAgainst(ran []string, setsPath string) error {
	sets, err := readTaskSets(setsPath)
	if err != nil {
		return err
	}
	if sets.Dataset != "" && sets.Dataset != m.Dataset || sets.Split != "" && sets.Split != m.Split {
		return fmt.Errorf("%s: its dataset and split are not those of %s", m.path, setsPath)
	}
	frozen := sets.Canary
	if m.TaskSet == "smoke" {
		frozen = sets.Smoke
	}
	if err := sameOrder(ran, frozen); err != nil {
		return fmt.Errorf("%s: the tasks that ran are not the %s set of %s: %w", m.path, m.TaskSet, setsPath, err)
	}
	return nil
}

// findAbove looks in dir and the two folders above it, since evidence usually
// lies in evidence/RUN beside the file of task sets.
func findAbove(dir, name string) string {
	for _, up := range []string{".", "..", "../.."} {
		if path := filepath.Join(dir, up, name); exists(path) {
			return path
		}
	}
	return ""
}

func sameOrder(got, want []string) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("task %d is %q, not %q", i+1, got[i], want[i])
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("there are %d tasks, not %d", len(got), len(want))
	}
	return nil
}
