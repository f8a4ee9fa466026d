package evidence

import (
	"errors"
	"fmt"
	"os"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/internal/tomlfile"
	"github.com/assay-eval/assay/internal/versioned"
	"github.com/assay-eval/assay/schema"
)

const criteriaVersion = 1

// criteria returns the rules, and the digest of their file's bytes, which
// sha256sum confirms. Keys that the file leaves out keep their defaults.
func (f Files) criteria() (gate.Criteria, schema.ID, error) {
	if f.Criteria == "" {
		return gate.DefaultCriteria(f.Router), schema.ID{}, nil
	}
	if f.Router != "" {
		return gate.Criteria{}, schema.ID{}, errors.New("the criteria file names the router, so Files.Router cannot")
	}
	file := struct {
		Version int `toml:"version"`
		gate.Criteria
	}{criteriaVersion, gate.DefaultCriteria("")}
	if err := tomlfile.Read(f.Criteria, &file); err != nil {
		return gate.Criteria{}, schema.ID{}, err
	}
	if err := versioned.CheckVersion("criteria file", file.Version, criteriaVersion, file.Validate()); err != nil {
		return gate.Criteria{}, schema.ID{}, fmt.Errorf("%s: %w", f.Criteria, err)
	}
	data, err := os.ReadFile(f.Criteria)
	return file.Criteria, schema.Digest(data), err
}
