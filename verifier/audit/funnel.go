package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/tomlfile"
)

// Funnel counts how the ideas that were considered became accepted tasks.
type Funnel struct {
	Considered int `json:"considered"`
	Authored   int `json:"authored"`

	// Rejected counts the candidates that fell at each stage, and Reasons lists
	// them. A candidate counts once, at the first stage that it fails.
	Rejected map[Stage]int `json:"rejected"`
	Reasons  []Rejection   `json:"reasons"`

	// Accepted counts the rest, and Unreviewed those of them that have not been
	// through the construct gate.
	Accepted   int `json:"accepted"`
	Unreviewed int `json:"unreviewed"`
}

// Stage is a point at which a candidate can fall.
type Stage string

// The stages, in order.
const (
	StagePattern   Stage = "pattern"   // considered, and never written
	StageConstruct Stage = "construct" // its reviews do not show it to be routine work
	StageQuality   Stage = "quality"   // the audit found it broken or flaky
	StageCeiling   Stage = "ceiling"   // the anchor model cannot solve it reliably
	StagePressure  Stage = "pressure"  // its difficulty band is unstable
)

var stages = []Stage{StagePattern, StageConstruct, StageQuality, StageCeiling, StagePressure}

// Rejection says where and why a candidate fell.
type Rejection struct {
	Name   string `json:"name" toml:"name"`
	Stage  Stage  `json:"stage" toml:"stage"`
	Reason string `json:"reason" toml:"reason"`
}

// ReadRejections reads a TOML file of [[rejected]] tables, for [Options].
func ReadRejections(path string) ([]Rejection, error) {
	var file struct {
		Rejected []Rejection `toml:"rejected"`
	}
	if err := tomlfile.Read(path, &file); err != nil {
		return nil, err
	}
	if err := checkRejections(file.Rejected); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file.Rejected, nil
}

func checkRejections(all []Rejection) error {
	for i, r := range all {
		if !slices.Contains(stages, r.Stage) {
			return fmt.Errorf("rejected[%d].stage: %q is not one of %q", i, r.Stage, stages)
		}
		if blank(r.Name) || blank(r.Reason) {
			return fmt.Errorf("rejected[%d]: it needs a name and a reason", i)
		}
	}
	return nil
}

func countFunnel(tasks []Task, given []Rejection) Funnel {
	order := func(r Rejection) int { return slices.Index(stages, r.Stage) }
	fallen := map[string]Rejection{}
	reject := func(r Rejection) {
		if earlier, ok := fallen[r.Name]; !ok || order(r) < order(earlier) {
			fallen[r.Name] = r
		}
	}
	for _, r := range given {
		reject(r)
	}
	f := Funnel{Rejected: map[Stage]int{}}
	for _, t := range tasks {
		for _, finding := range t.Findings {
			if stage := StageQuality; serious(finding) {
				if finding.Subject == reviewFile {
					stage = StageConstruct
				}
				reject(Rejection{t.Name, stage, finding.Message})
			}
		}
		if _, ok := fallen[t.Name]; !ok {
			if f.Accepted++; t.Review == "" {
				f.Unreviewed++
			}
		}
	}
	f.Reasons = slices.AppendSeq([]Rejection{}, maps.Values(fallen))
	slices.SortFunc(f.Reasons, func(a, b Rejection) int { return cmp.Or(order(a)-order(b), strings.Compare(a.Name, b.Name)) })
	for _, stage := range stages {
		f.Rejected[stage] = 0
	}
	for _, r := range f.Reasons {
		f.Rejected[r.Stage]++
	}
	f.Considered = f.Accepted + len(fallen)
	f.Authored = f.Considered - f.Rejected[StagePattern]
	return f
}
