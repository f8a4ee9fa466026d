package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/metrics"
)

const (
	heatColumns  = 20    // policies in one map, which is as many as fit a phone
	maxHeatTasks = 1000  // beyond it, a sample is shown
	maxHeatCells = 30000 // beyond it, the maps would outweigh the rest of the page
)

// heat is a map of tasks by policies.
type heat struct {
	Policies []heatColumn
	Rows     []heatRow
}

type heatColumn struct{ Name, Brief string }

type heatRow struct {
	Task  string
	Cells []heatCell
}

type heatCell struct {
	Shade string // "0" for never solved, "1", "3", "4" for always, or "x" for no scored attempt
	Text  string
	Key   string // of its attempts, if it has any to open
}

func (f *findings) heatMap(attempts attemptIndex) section {
	s, tasks := section{ID: "tasks", Title: "Task by task"}, f.mostDivisiveFirst()
	lead := "How many of each policy's attempts solved each task. The tasks on which results differ most come first."
	if len(tasks) > maxHeatTasks {
		lead += fmt.Sprintf(" An evenly spaced %d of the %d tasks are shown.", maxHeatTasks, len(tasks))
		for i := range maxHeatTasks {
			tasks[i] = tasks[i*len(tasks)/maxHeatTasks]
		}
		tasks = tasks[:maxHeatTasks]
	}
	order := f.notableFirst()
	if room := maxHeatCells / heatColumns / max(len(tasks), 1) * heatColumns; len(order) > room {
		lead += fmt.Sprintf(" Of the %d policies, %d are shown: those that the answer names, and then the cheapest.", len(order), room)
		order = order[:room]
	}
	if len(attempts) > 0 {
		lead += " Choose a cell to see what its attempts did, and why they failed."
	}
	for columns := range slices.Chunk(order, heatColumns) {
		b := block{Heat: f.heat(slices.Sorted(slices.Values(columns)), tasks, attempts), Text: lead}
		if n := len(s.Blocks) * heatColumns; n > 0 {
			b.Text, b.Folded, b.Heading = "", true, fmt.Sprintf("More policies: %d to %d", n+1, n+len(columns))
		}
		s.add(b)
	}
	return s
}

// heat maps the policies at those places in the ranking.
func (f *findings) heat(places []int, tasks []string, attempts attemptIndex) *heat {
	h := &heat{}
	for _, i := range places {
		name := f.score.Policies[i].Name
		h.Policies = append(h.Policies, heatColumn{name, shorten(f.briefName(name), 36)})
	}
	for _, task := range tasks {
		row := heatRow{Task: shorten(task, 120)}
		for _, i := range places {
			c := shade(cellOf(f.counts[i], task))
			if key := cellKey(i, task); attempts[key] != nil {
				c.Key = key
			}
			row.Cells = append(row.Cells, c)
		}
		h.Rows = append(h.Rows, row)
	}
	return h
}

// A cellCount is what the page shows of a metrics.Cell, in a sixth of the space.
type cellCount struct {
	task                string
	attempts, successes int32
}

// takeCounts moves the cells out of the policies.
func takeCounts(policies []metrics.Policy) [][]cellCount {
	counts := make([][]cellCount, len(policies))
	for i := range policies {
		counts[i] = make([]cellCount, len(policies[i].Cells))
		for k, c := range policies[i].Cells {
			counts[i][k] = cellCount{c.Task, int32(c.Attempts), int32(c.Successes)}
		}
		policies[i].Cells = nil
	}
	return counts
}

func cellOf(cells []cellCount, task string) metrics.Cell {
	if i, ok := slices.BinarySearchFunc(cells, task, func(c cellCount, task string) int { return cmp.Compare(c.task, task) }); ok {
		return metrics.Cell{Attempts: int(cells[i].attempts), Successes: int(cells[i].successes)}
	}
	return metrics.Cell{}
}

// mostDivisiveFirst orders tasks by how near to half of their attempts passed. Those
// that all failed or all passed say least of which policy to use.
func (f *findings) mostDivisiveFirst() (tasks []string) {
	type leaning struct {
		task          string
		passed, tried int32
		lean          float64
	}
	order := make([]leaning, len(f.score.Tasks))
	for i, t := range f.score.Tasks {
		order[i].task = t.Name
	}
	for _, cells := range f.counts {
		for i := 0; len(cells) > 0; i++ { // both are in order of task
			if l := &order[i]; l.task == cells[0].task {
				l.passed, l.tried, cells = l.passed+cells[0].successes, l.tried+cells[0].attempts, cells[1:]
				l.lean = float64(2*l.passed-l.tried) / float64(max(l.tried, 1))
			}
		}
	}
	slices.SortFunc(order, func(a, b leaning) int {
		return cmp.Or(cmp.Compare(math.Abs(a.lean), math.Abs(b.lean)), cmp.Compare(a.lean, b.lean), cmp.Compare(a.task, b.task))
	})
	for _, l := range order {
		tasks = append(tasks, l.task)
	}
	return tasks
}

// shade gives every cell a text too, so that none is told by its colour alone.
func shade(c metrics.Cell) heatCell {
	count := fmt.Sprintf("%d/%d", c.Successes, c.Attempts)
	switch {
	case c.Attempts == 0:
		return heatCell{Shade: "x", Text: absent}
	case c.Attempts == 1 && c.Successes == 1:
		return heatCell{Shade: "4", Text: "✓"}
	case c.Attempts == 1:
		return heatCell{Shade: "0", Text: "✗"}
	case c.Successes == c.Attempts:
		return heatCell{Shade: "4", Text: count}
	case c.Successes == 0:
		return heatCell{Shade: "0", Text: count}
	case 2*c.Successes >= c.Attempts:
		return heatCell{Shade: "3", Text: count}
	}
	return heatCell{Shade: "1", Text: count}
}
