package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/experiment/calibration"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// The derived files that a calibration's folder does not have.
const (
	scoresFile     = "scores.json"
	chargesFile    = "charges.csv"
	exclusionsFile = "exclusions.csv"
)

var figureFiles = []string{scoresFile, chargesFile, exclusionsFile, calibration.ResultFile, calibration.PolicyFile}

// release is a snapshot's rows and what they give.
type release struct {
	dir      string
	protocol schema.Protocol
	declared Declared
	commit   string
	sheet    schema.ID // of the one that it holds
	rows     []schema.Row
	result   *calibrate.Result // nil for a run that is not a calibration
}

// derive computes every figure of the snapshot in dir from its rows, prices and
// plan. Making a snapshot and verifying one both come here.
func derive(dir string, m *Manifest) (Summary, map[string][]byte, error) {
	r := &release{dir: dir, declared: m.Declared, commit: m.Commit}
	contents, err := ledger.Read(dir)
	if err != nil {
		return Summary{}, nil, err
	}
	r.rows = contents.Rows
	if r.protocol, err = schema.ParseProtocol(m.Protocol); err != nil {
		return Summary{}, nil, err
	}
	if err := r.checkPrices(); err != nil {
		return Summary{}, nil, err
	}
	figures, charged, err := r.score()
	if err != nil {
		return Summary{}, nil, err
	}
	files := map[string][]byte{chargesFile: r.charges(charged), exclusionsFile: r.exclusions()}
	for name, figure := range figures {
		if files[name], err = encode(figure); err != nil {
			return Summary{}, nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.summarise(), files, nil
}

// checkPrices prices each row's tokens again by the sheet that it names.
func (r *release) checkPrices() error {
	sheet, err := calibration.ReadSheet(r.dir)
	if sheet == nil {
		return err
	}
	r.sheet = sheet.Digest()
	for _, row := range r.rows {
		if row.Cost.Sheet != r.sheet {
			continue
		}
		if again := sheet.PriceRow(row).Cost.List; !again.Equal(row.Cost.List) {
			return fmt.Errorf("%s:%d: the row's list price is %v, but its tokens come to %v", ledger.FileName, row.Origin.Line, row.Cost.List, again)
		}
	}
	return nil
}

// score returns the JSON figures by file, and the rows that the ranking charges.
func (r *release) score() (figures map[string]any, charged []schema.Row, err error) {
	if _, err := os.Stat(filepath.Join(r.dir, calibration.PlanFile)); errors.Is(err, fs.ErrNotExist) {
		scores, err := metrics.Score(r.rows, r.protocol, metrics.Options{})
		return map[string]any{scoresFile: scores}, r.rows, err
	}
	if r.protocol != schema.RepairLoop() {
		return nil, nil, fmt.Errorf("a calibration counts attempts by the repair-loop protocol, not %q", r.protocol.Name)
	}
	if r.result, err = calibration.Recompute(r.dir); err != nil {
		return nil, nil, err
	}
	figures = map[string]any{calibration.ResultFile: r.result}
	if r.result.Policy != nil {
		figures[calibration.PolicyFile] = r.result.Policy
	}
	if r.result.Ranking != nil {
		figures[scoresFile] = r.result.Ranking
	}
	return figures, r.result.Ranked, nil
}

// charges lists what each scored row cost, and what each convention charges it.
func (r *release) charges(rows []schema.Row) []byte {
	t := table.New("id", "task", "policy", "replicate", "passed", "stop", "list_usd", "recorded_usd", "overrun_usd",
		"reference_budget_usd", "realized_usd", "escalation_usd")
	listed := r.protocol.Cost == schema.ListPrice && slices.ContainsFunc(rows, func(row schema.Row) bool { return row.Cost.List.OK() })
	for _, row := range rows {
		if !r.protocol.Outcome(row).Scored() {
			continue
		}
		cost := row.Cost.Recorded
		if listed {
			cost = row.Cost.List
		}
		budget, escalation := cost, cost
		if !row.Passed {
			frozen := cmp.Or(row.Calibration, &schema.Calibration{})
			budget, escalation = cmp.Or(frozen.Budget, row.Limits.USD), schema.Sum(cost, frozen.Replacement)
		}
		t.Add(row.ID, row.Task.Name, row.Label(), row.Replicate, row.Passed, row.Stop, amount(row.Cost.List), amount(row.Cost.Recorded),
			amount(schema.Some(row.Cost.Overrun)), amount(budget), amount(cost), amount(escalation))
	}
	return t.StoredCSV()
}

// exclusions lists every row that does not count.
func (r *release) exclusions() []byte {
	t := table.New("id", "task", "policy", "phase", "replicate", "rerun", "cause", "detail", "list_usd")
	for _, row := range r.rows {
		if !r.protocol.Outcome(row).Scored() {
			t.Add(row.ID, row.Task.Name, row.Label(), row.Phase, row.Replicate, row.Rerun, cause(row), cmp.Or(row.Void, row.Detail), amount(row.Cost.List))
		}
	}
	return t.StoredCSV()
}

func cause(row schema.Row) string {
	if row.Void != "" && row.Stop.Kind() != schema.KindFault {
		return "void"
	}
	return string(row.Stop)
}

func amount(usd schema.Opt[schema.USD]) string {
	if value, ok := usd.Get(); ok {
		return strings.Replace(value.String(), "$", "", 1)
	}
	return ""
}

func (r *release) summarise() Summary {
	s := Summary{Rows: len(r.rows), Exclusions: map[string]int{}, ListPrice: schema.Some(schema.USD{})}
	sheets, runners := map[string]schema.ID{}, map[string]string{}
	policies, tasks := map[string]Identity{}, map[string]schema.Task{}
	for _, row := range r.rows {
		// An attempt that never reached its model cost nothing, priced or not.
		if row.Usage.OK() || len(row.Calls) > 0 || r.protocol.Outcome(row).Scored() || row.Cost.List.OK() {
			s.ListPrice = schema.Sum(s.ListPrice, row.Cost.List, schema.Some(row.Cost.Judge))
		}
		s.Unsettled = s.Unsettled.Add(row.Cost.Unsettled)
		if !r.protocol.Outcome(row).Scored() {
			s.Exclusions[cause(row)]++
			continue
		}
		if sheet := row.Cost.Sheet; !sheet.IsZero() {
			sheets[sheet.String()] = sheet
		}
		if runner := strings.TrimSpace(row.Provenance.Runner + " " + row.Provenance.RunnerVersion); runner != "" {
			runners[runner] = runner
		}
		policies[row.Label()+"\x00"+row.PolicyID.String()] = Identity{row.Label(), row.ModelID, row.PolicyID, row.Model, row.Agent}
		row.Task.Pressure = "" // only some phases know it; the policy has it
		tasks[fmt.Sprint(row.Task)] = row.Task
	}
	s.Sheets, s.Runners, s.Policies, s.Tasks = byKey(sheets), byKey(runners), byKey(policies), byKey(tasks)
	if r.result != nil {
		s.Plan = r.result.PlanID
		if r.result.Policy != nil {
			s.Policy = r.result.Policy.ID()
		}
	}
	s.Tier, s.Missing = r.tier()
	return s
}

func byKey[V any](m map[string]V) []V {
	values := []V{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
