package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/assay-eval/assay/internal/policylimit"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// fewTasks is the number below which resampling tasks says little.
const fewTasks = 10

// A study is the data and settings that every strategy is evaluated on. Tasks
// are known by their index in the observed matrix.
type study struct {
	given    Options
	opts     Options // with defaults
	observed *metrics.OutcomeMatrix
	tasks    []strategy.Task
	columns  map[string]int
	check    Check
	rows     []row // as observed
	gaps     bool  // some task is not fully observed

	// records returns the results of the fully observed tasks, for the trainers of all folds.
	records func() [][]schema.Attempt

	rates      map[string]schema.Rates
	listPrices map[string]schema.USD // nil unless every model has rates
	cacheCut   []float64             // by column, the share of a repeated attempt's cost that caching saves

	// whole is fitted on all tasks. It is the answer key, which no strategy sees.
	whole      fit
	key        []row   // of whole
	bounds     [][]row // best and worst, if anything is imputed and figures are wanted
	scored     []int
	census     TaskCensus
	cells      metrics.CellCounts
	modelCells []metrics.CellCounts // by column
	violations metrics.Violations

	onlyEpisodes bool // no figure is wanted

	// frontiers holds those of the first split's folds, for replaying them again.
	frontiers []*strategy.LadderFrontier

	recipes  []recipe
	embedder *memo
	warnings schema.Warnings
}

// A fit is what is derived from the outcomes of some of the tasks.
type fit struct {
	tasks  []int
	models []string // those observed on these tasks, cheapest first
	rank   func() metrics.CapabilityRank

	imputer *metrics.Imputer // nil if nothing is to be imputed
	imputed []row            // of the tasks, if there is an imputer
}

func newStudy(attempts *metrics.Attempts, given Options) (*study, error) {
	opts, err := given.withDefaults()
	if err != nil {
		return nil, err
	}
	observed, err := attempts.Matrix(opts.Protocol, opts.Matrix)
	if err != nil {
		return nil, err
	}
	if len(observed.Tasks) < 2 {
		return nil, fmt.Errorf("the rows cover only the task %q, and a replay needs at least two", observed.Tasks[0].Name)
	}
	n := len(observed.Models)
	if most := policylimit.For(n, len(observed.Tasks), observed.Count().Real); n > most {
		return nil, fmt.Errorf("%d models are more than the %d that can be replayed: choose fewer", n, most)
	}
	opts.Folds = min(opts.Folds, len(observed.Tasks))
	s := &study{given: given, opts: opts, observed: observed, embedder: &memo{inner: opts.Text.Embedder}}
	s.warnings, s.frontiers = slices.Clone(observed.CodedWarnings), make([]*strategy.LadderFrontier, opts.Folds)
	s.chooseCheck()
	s.price()
	if err := s.describeTasks(); err != nil {
		return nil, err
	}
	if err := s.index(); err != nil {
		return nil, err
	}
	s.records = sync.OnceValue(s.fullRecords)
	if s.whole, err = s.fit(func(int) bool { return true }); err != nil {
		return nil, err
	}
	if s.key = s.whole.imputed; s.key == nil {
		s.key = s.rows
	}
	if err := s.selectTasks(); err != nil {
		return nil, err
	}
	s.checkImputation()
	s.countVerdicts()
	s.countRepairs(attempts)
	return s, nil
}

func (s *study) warn(code schema.WarningCode, format string, args ...any) {
	s.warnings = append(s.warnings, schema.Warningf(code, format, args...))
}

func (s *study) gamma() float64 { return s.opts.Gamma.Or(0) }

// describeTasks leaves out a row's pressure band, which is derived from outcomes.
func (s *study) describeTasks() error {
	supplied := make(map[string]strategy.Task, len(s.opts.Tasks))
	for _, task := range s.opts.Tasks {
		if _, twice := supplied[task.Name]; twice {
			return fmt.Errorf("the task %q is described twice", task.Name)
		}
		supplied[task.Name] = task
	}
	var missing []string
	s.tasks = make([]strategy.Task, 0, len(s.observed.Tasks))
	for _, recorded := range s.observed.Tasks {
		given, ok := supplied[recorded.Name]
		if !ok && len(supplied) > 0 {
			missing = append(missing, recorded.Name)
		}
		s.tasks = append(s.tasks, strategy.Task{Name: recorded.Name, Text: given.Text, Labels: labelsOf(recorded, given), JudgeCosts: given.JudgeCosts})
	}
	if len(missing) > 0 {
		s.warn("task_features_missing", "no text or labels were given for %d of %d tasks, such as %s", len(missing), len(s.tasks), missing[0])
	}
	return nil
}

func labelsOf(recorded schema.Task, given strategy.Task) map[string]string {
	if recorded.Category == "" && recorded.Size == "" && len(given.Labels) == 0 {
		return nil
	}
	labels := map[string]string{"category": recorded.Category, "size": recorded.Size}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	maps.Copy(labels, given.Labels)
	return labels
}

func (s *study) fit(keep func(task int) bool) (fit, error) {
	f := fit{tasks: make([]int, 0, len(s.tasks))}
	for t := range s.tasks {
		if keep(t) {
			f.tasks = append(f.tasks, t)
		}
	}
	observed := s.observed
	if len(f.tasks) < len(s.tasks) { // its Tasks are large, and only the whole rank's bands read them
		observed = &metrics.OutcomeMatrix{Protocol: observed.Protocol, Models: observed.Models, Cells: make([][]metrics.MatrixCell, len(f.tasks))}
		for i, t := range f.tasks {
			observed.Cells[i] = s.observed.Cells[t]
		}
	}
	means, ok := s.meanCosts(f.tasks)
	if !ok {
		means = observed.MeanCosts()
	}
	opts := s.opts.Rank
	if opts.Prices = s.listPrices; opts.Prices == nil {
		opts.Prices = means
	}
	f.rank = sync.OnceValue(func() metrics.CapabilityRank { return metrics.RankCapability(observed, opts) })
	for _, model := range s.observed.Models {
		if _, ok := opts.Prices[model.Name]; ok {
			f.models = append(f.models, model.Name)
		}
	}
	slices.SortStableFunc(f.models, func(a, b string) int {
		return cmp.Or(opts.Prices[a].Compare(opts.Prices[b]), means[a].Compare(means[b]))
	})
	if len(f.models) == 0 { // nothing here has a cost, so nothing favours any order
		f.models = slices.Sorted(maps.Keys(s.columns))
	}
	if s.opts.Protocol.Missing != schema.ImputeCell || !s.gaps {
		return f, nil
	}
	var err error
	if f.imputer, err = metrics.NewImputer(observed, f.rank().Order(), s.opts.Impute); err == nil {
		f.imputed = s.filled(f.tasks, f.imputer.Fill)
	}
	return f, err
}

func (s *study) selectTasks() error {
	s.census = TaskCensus{Total: len(s.tasks), Incomplete: []string{}, UnsolvableExcluded: s.opts.ExcludeUnsolvable}
	var gap string
	cutShort := 0
	for t, row := range s.key {
		if at := slices.IndexFunc(row.results, lacksPrice); at >= 0 {
			s.census.Incomplete = append(s.census.Incomplete, s.tasks[t].Name)
			lack := "outcome"
			if row.results[at].Known {
				lack = "cost"
			}
			cutShort += one(row.cutShort())
			gap = cmp.Or(gap, fmt.Sprintf("%s has no %s for %s", s.tasks[t].Name, lack, s.observed.Models[at].Name))
			continue
		}
		if !row.solvable() {
			s.census.Unsolvable++
		}
		if row.solvable() || !s.opts.ExcludeUnsolvable {
			s.scored = append(s.scored, t)
		}
	}
	s.census.Scored = len(s.scored)
	if cutShort > 0 { // the hardest tasks are the likeliest to be lost this way
		gap += fmt.Sprintf("; a limit cut an attempt short on %d of them, and the protocol repair-loop would count a cap as a failure", cutShort)
	}
	switch n := len(s.census.Incomplete); {
	case n > 0 && s.opts.Protocol.Missing == schema.RefuseMissing:
		return fmt.Errorf("protocol %q refuses a missing cell, and %s", s.opts.Protocol.Name, gap)
	case n == len(s.tasks):
		return fmt.Errorf("no task has an outcome and a cost for every model (%s): choose fewer models, name their default arms, or price the rows", gap)
	case len(s.scored) == 0:
		return fmt.Errorf("all %d complete tasks are unsolvable, so excluding those leaves none", s.census.Unsolvable)
	case n > 0:
		s.warn("incomplete_tasks", "%d of %d tasks are incomplete and left out for every strategy: for one, %s", n, len(s.tasks), gap)
	}
	if len(s.scored) < fewTasks {
		s.warn("few_tasks", "with only %s scored, the intervals are rough and what a strategy learns is mostly chance", words.Count(len(s.scored), "task"))
	}
	return nil
}

// bounded returns all the rows with their imputed cells at their best, or their worst.
func (s *study) bounded(best bool) []row {
	return s.filled(s.whole.tasks, func(cells []metrics.MatrixCell) {
		s.whole.imputer.Fill(cells)
		s.whole.imputer.Bound(cells, best)
	})
}

func (s *study) checkImputation() {
	s.violations = s.observed.Violations(s.whole.rank().Order())
	if s.modelCells, s.cells = s.cellCounts(); s.cells.Imputed > 0 && s.violations.Testable == 0 {
		s.warn("imputation_unchecked", "no model ran on a task that a weaker one passed, so the violation rate cannot check the imputed cells: measure some tasks in full")
	}
	var placed []string
	for _, e := range s.whole.rank().Models {
		if !e.Measured {
			placed = append(placed, e.Model)
		}
	}
	if len(placed) > 0 {
		s.warn("ranked_by_price", "too few tasks to rank by strength, so ranked by price: %s", words.List(placed))
	}
}
