package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/metrics"
)

const (
	maxNamedTasks = 40    // beyond it, cells are too narrow for text
	maxHeatCells  = 12000 // beyond it, the map would outweigh the rest of the page
)

// heat is the map of policies by tasks.
type heat struct {
	Tasks []string // empty if there are too many to name
	Rows  []heatRow
}

type heatRow struct {
	Name  string
	Cells []heatCell
}

type heatCell struct {
	Shade       string // "0" to "4", or "x" for no scored attempt
	Text, Title string
	Key         string // of its attempts, if it has any to open
}

func (f *findings) heatMap(attempts attemptIndex) section {
	s, policies := section{ID: "tasks", Title: "Task by task"}, f.score.Policies
	tasks := f.easiestFirst()
	lead := "Tasks run from most solved to least. Blue cells are solved and orange ones are not; grey ones have no scored attempt."
	if room := maxHeatCells / max(len(policies), 1); len(tasks) > room {
		lead += fmt.Sprintf(" An evenly spaced %d of the %d tasks are shown.", room, len(tasks))
		for i := range room {
			tasks[i] = tasks[i*len(tasks)/room]
		}
		tasks = tasks[:room]
	}
	if len(attempts) > 0 {
		lead += " Choose a cell to read its trajectories."
	}
	h := &heat{}
	if len(tasks) <= maxNamedTasks {
		h.Tasks = tasks
	}
	for i, p := range policies {
		row := heatRow{Name: p.Name}
		for _, task := range tasks {
			c := shade(cellOf(p, task))
			if key := cellKey(i, task); attempts[key] != nil {
				c.Key = key
			}
			row.Cells = append(row.Cells, c)
		}
		h.Rows = append(h.Rows, row)
	}
	s.add(block{Heat: h, Text: lead})
	return s
}

func cellOf(p metrics.Policy, task string) metrics.Cell {
	if i, ok := slices.BinarySearchFunc(p.Cells, task, func(c metrics.Cell, task string) int { return cmp.Compare(c.Task, task) }); ok {
		return p.Cells[i]
	}
	return metrics.Cell{Task: task}
}

func (f *findings) easiestFirst() (tasks []string) {
	solved := map[string]float64{}
	for _, p := range f.score.Policies {
		for _, c := range p.Cells {
			solved[c.Task] += c.Score.Or(0)
		}
	}
	for _, t := range f.score.Tasks {
		tasks = append(tasks, t.Name)
	}
	slices.SortFunc(tasks, func(a, b string) int { return cmp.Or(cmp.Compare(solved[b], solved[a]), cmp.Compare(a, b)) })
	return tasks
}

func shade(c metrics.Cell) heatCell {
	name := shorten(c.Task, 120)
	if c.Attempts == 0 {
		return heatCell{Shade: "x", Title: name + ": no scored attempt"}
	}
	out := heatCell{Text: fmt.Sprintf("%d/%d", c.Successes, c.Attempts)}
	out.Title = name + ": " + out.Text
	if spend, ok := c.Spend.Get(); ok {
		out.Title += ", " + words.Dollars(spend.Dollars())
	}
	// Only all and none get the two extremes.
	level := 1 + math.Floor(3*float64(c.Successes)/float64(c.Attempts))
	if c.Successes == 0 {
		level = 0
	}
	out.Shade = plain(level)
	return out
}
