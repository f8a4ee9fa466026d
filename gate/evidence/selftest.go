package evidence

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/internal/stat"
	"github.com/assay-eval/assay/internal/table"
)

const (
	plantedResamples = 1000
	plantedRounds    = 2

	// A mutant must be wrong this much more often than the gate. Six cases that all
	// go one way is the least that a two-sided sign test accepts at 5%.
	mutantGap = 6
)

// Validity is how the gate does on planted evidence. A score is the share of
// cases in which it passed a true win or withheld a pass from anything else.
type Validity struct {
	Valid  bool     `json:"valid"`
	Faults []string `json:"faults,omitempty"`

	Cases    int     `json:"cases"`
	Positive float64 `json:"positive"`

	// Null is the score once the signal in the data is destroyed. It must lie
	// within Band of a half, and Changed counts the verdicts that moved.
	Null    float64 `json:"null"`
	Band    float64 `json:"band"`
	Changed int     `json:"changed"`

	// The scores of two blinded gates, which must both do worse.
	CostOnly       float64 `json:"cost_only"`
	SingleBaseline float64 `json:"single_baseline"`
}

// SelfTest writes planted wins and losses to temporary files, as episodes and as
// summary tables, and scores what judge makes of them. judge should take the
// same path from files to verdict as real use does.
func SelfTest(judge func(Files) (gate.Verdict, error)) (Validity, error) {
	dir, err := os.MkdirTemp("", "assay-gate-")
	if err != nil {
		return Validity{}, err
	}
	defer os.RemoveAll(dir)

	t := selfTest{dir: dir, judge: judge, random: rand.New(rand.NewPCG(1, 1))}
	for range plantedRounds {
		for _, p := range plants() {
			if err := t.try(p); err != nil {
				return Validity{}, fmt.Errorf("planted case %q: %w", p.name, err)
			}
		}
	}
	return t.validity(), nil
}

type selfTest struct {
	dir    string
	judge  func(Files) (gate.Verdict, error)
	random *rand.Rand

	cases, changed                           int
	positive, null, costOnly, singleBaseline int // cases judged rightly
	faults                                   []string
}

func (t *selfTest) try(p plant) error {
	s := p.draw(t.random)
	var verdicts [4][]gate.Verdict
	for i, trial := range []struct {
		suite suite
		rules string
		right *int
	}{
		{s, "", &t.positive},
		{s.destroyed(t.random), "", &t.null},
		{s, `axes = ["cost"]`, &t.costOnly},
		{s, `baselines = ["always-frontier"]`, &t.singleBaseline},
	} {
		var err error
		if verdicts[i], err = t.verdicts(trial.suite, trial.rules); err != nil {
			return err
		}
		for _, v := range verdicts[i] {
			if (v == gate.Pass) == (p.want == gate.Pass) {
				*trial.right++
			}
		}
	}
	for i, v := range verdicts[0] {
		t.cases++
		if v != p.want {
			t.faults = append(t.faults, fmt.Sprintf("a router that is %s got %s, not %s", p.name, v, p.want))
		}
		if v != verdicts[1][i] {
			t.changed++
		}
	}
	return nil
}

// verdicts judges the suite in each of its two forms.
func (t *selfTest) verdicts(s suite, rules string) ([]gate.Verdict, error) {
	criteria := filepath.Join(t.dir, "criteria.toml")
	if err := os.WriteFile(criteria, fmt.Appendf(nil, "router = 'router'\nresamples = %d\n%s\n", plantedResamples, rules), 0o600); err != nil {
		return nil, err
	}
	paths, err := s.write(t.dir)
	if err != nil {
		return nil, err
	}
	verdicts := make([]gate.Verdict, len(paths))
	for i, path := range paths {
		if verdicts[i], err = t.judge(Files{Evidence: []string{path}, Criteria: criteria}); err != nil {
			return nil, err
		}
	}
	return verdicts, nil
}

func (t *selfTest) validity() Validity {
	n := float64(t.cases)
	v := Validity{
		Faults: t.faults, Cases: t.cases, Changed: t.changed, Band: stat.Z95 * math.Sqrt(0.25/n),
		Positive: float64(t.positive) / n, Null: float64(t.null) / n,
		CostOnly: float64(t.costOnly) / n, SingleBaseline: float64(t.singleBaseline) / n,
	}
	require := func(ok bool, fault string) {
		if !ok {
			v.Faults = append(v.Faults, fault)
		}
	}
	require(math.Abs(v.Null-0.5) <= v.Band, "with the signal destroyed, the gate does not score at chance")
	require(v.Changed > 0, "destroying the signal changes no verdict")
	require(v.Positive-v.Null > v.Band, "the gate scores no better with the signal than without")
	require(t.positive-t.costOnly >= mutantGap, "a gate that reads only cost does as well")
	require(t.positive-t.singleBaseline >= mutantGap, "a gate with one baseline does as well")
	v.Valid = len(v.Faults) == 0
	return v
}

// String returns the scores and any faults, for a terminal.
func (v Validity) String() string {
	t := table.New("control", "score", "must be")
	t.Add("planted wins and losses", fmt.Sprintf("%.3f", v.Positive), "1")
	t.Add("signal destroyed", fmt.Sprintf("%.3f", v.Null), fmt.Sprintf("within %.3f of 0.5", v.Band))
	t.Add("cost-only mutant", fmt.Sprintf("%.3f", v.CostOnly), "measurably lower")
	t.Add("single-baseline mutant", fmt.Sprintf("%.3f", v.SingleBaseline), "measurably lower")
	conclusion := "The gate is valid."
	if !v.Valid {
		conclusion = "The gate is not valid:\n- " + strings.Join(v.Faults, "\n- ")
	}
	return fmt.Sprintf("%s\nDestroying the signal changed %d of %d verdicts.\n%s\n", t.Text(), v.Changed, v.Cases, conclusion)
}
