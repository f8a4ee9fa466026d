package experiment

import (
	"encoding/json"
	"maps"
	"path"
	"slices"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const gradingsVersion = 1

// storedGradings is an attempt's file in gradingDir. No row names that file, so what
// copies a row's files, as a snapshot or an export does, leaves the tests' output behind.
type storedGradings struct {
	Version  int             `json:"version"`
	Gradings []agent.Grading `json:"gradings"`
}

func gradingsFile(row schema.Row) string { return path.Join(gradingDir, row.ID+".json") }

func encodeGradings(gradings []agent.Grading) ([]byte, error) {
	data, err := versioned.Marshal(storedGradings{gradingsVersion, gradings}, nil)
	return append(data, '\n'), err
}

func decodeGradings(data []byte) ([]agent.Grading, error) {
	var stored storedGradings
	err := json.Unmarshal(data, &stored)
	return stored.Gradings, versioned.CheckVersion("record of gradings", stored.Version, gradingsVersion, err)
}

// secrets returns the values that a job's tests might print, and that must not be stored.
func (j Job) secrets() []string {
	secrets := slices.Collect(maps.Values(j.Sandbox.variables().Secret))
	for _, access := range []Access{j.Model, or(j.Judge, Access{})} {
		key, _ := readKey(access.APIKeyEnv) // one that is not set cannot be printed
		secrets = append(secrets, key)
	}
	return secrets
}
