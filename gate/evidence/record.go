package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/internal/overwrite"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/schema"
)

const recordVersion = 1

// Record is a verdict file: a kill gate's result and what it was computed from.
// It holds no time or path, so the same inputs always give the same bytes.
type Record struct {
	Version int `json:"version"`
	gate.Result

	// Evidence is "episodes" or "summary". Its digest is of the values read, so
	// it does not depend on their order or on how the files were saved.
	Evidence       string    `json:"evidence"`
	EvidenceDigest schema.ID `json:"evidence_digest"`

	// CriteriaDigest is the SHA-256 of the criteria file, if there was one.
	CriteriaDigest schema.ID `json:"criteria_digest"`

	inputs []string // the files that it may have been read from
}

func newRecord(result gate.Result, kind string, values any) (Record, error) {
	data, err := json.Marshal(values)
	return Record{Result: result, Evidence: kind, EvidenceDigest: schema.Digest(data)}, err
}

// Write stores the verdict file at path, unless that is one of its own inputs
// or belongs to a run.
func (r Record) Write(path string) error {
	if err := overwrite.CheckFile(path, r.inputs...); err != nil {
		return err
	}
	data, err := r.encode()
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}

func (r Record) encode() ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	err := enc.Encode(r)
	return b.Bytes(), err
}

// ErrDiffers is matched by the error of [Record.Check] when the stored verdict
// is not the one that its inputs give.
var ErrDiffers = errors.New("the stored verdict is not the one that the evidence and criteria give")

// firstWording turns a reworded reason back into what the first release stored.
var firstWording = strings.NewReplacer(" has costs but no cache-aware total (Episode.CacheAware) for ", " has no recorded cost for ")

// Check compares the record with the verdict file at path. Any difference but
// white space between values is an error that matches [ErrDiffers]. It compares
// text, since decoding would hide an added or repeated key.
func (r Record) Check(path string) error {
	stored, err := textfile.Read(path, maxSmallFile)
	if err != nil {
		return err
	}
	var tidy bytes.Buffer
	if err := json.Indent(&tidy, bytes.TrimSpace(stored), "", "  "); err != nil {
		return fmt.Errorf("%s: %w: it is not JSON: %w", path, ErrDiffers, err)
	}
	if !bytes.Contains(tidy.Bytes(), []byte("\n  \"coded_warnings\":")) {
		r.CodedWarnings = nil // the first release stored only the caveats' texts
	}
	fresh, err := r.encode()
	if err != nil {
		return err
	}
	got, want := strings.Split(tidy.String()+"\n", "\n"), strings.Split(string(fresh), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] && got[i] != firstWording.Replace(want[i]) {
			return fmt.Errorf("%s:%d: %w\n  stored:     %s\n  recomputed: %s", path, i+1, ErrDiffers, strings.TrimSpace(got[i]), strings.TrimSpace(want[i]))
		}
	}
	return nil
}
