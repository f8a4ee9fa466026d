package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/schema"
)

// The columns of a summary table, under Shunt's names.
const (
	strategyColumn = "strategy"
	tasksColumn    = "n_tasks"
	passColumn     = "AvgPerf%"
)

type axisColumn struct {
	axis gate.Axis
	name string
}

func axisColumns() []axisColumn {
	return []axisColumn{
		{gate.Cost, "TotalCost_cacheaware"}, {gate.MeanSessions, "sessions_mean"},
		{gate.P95Sessions, "sessions_p95"}, {gate.CostCV, "cost_cv"},
	}
}

// summaryReader reads the lines below a table's header.
type summaryReader struct {
	*savedtable.Reader
	mark savedtable.Mark
}

// column returns the place of a column in the header, or -1.
func column(header []string, name string) int {
	return slices.IndexFunc(header, func(h string) bool { return savedtable.Fold(h) == savedtable.Fold(name) })
}

func isSummaryHeader(cells []string) (known int, enough bool) {
	if column(cells, strategyColumn) < 0 || column(cells, tasksColumn) < 0 {
		return 0, false
	}
	return 2, true
}

func openSummary(path string) (summaryReader, error) {
	data, err := textfile.Read(path, maxSmallFile)
	if err != nil {
		return summaryReader{}, err
	}
	r, err := savedtable.NewReader(path, bytes.NewReader(data), isSummaryHeader)
	if err != nil {
		return summaryReader{}, err
	}
	if _, ok := isSummaryHeader(r.Header); !ok {
		return summaryReader{}, fmt.Errorf("%s: it is no summary table, which has the columns %s and %s; to judge results by task, replay them with assay route and save the episodes",
			path, strategyColumn, tasksColumn)
	}
	var figures []int
	for i, name := range r.Header {
		if name != "" && column(r.Header, name) != i {
			return summaryReader{}, fmt.Errorf("%s: two columns are named %q", r.Origin, name)
		}
		if i != column(r.Header, strategyColumn) {
			figures = append(figures, i)
		}
	}
	return summaryReader{r, r.Mark(figures...)}, nil
}

func readSummary(path string) ([]gate.Summary, error) {
	r, err := openSummary(path)
	if err != nil {
		return nil, err
	}
	var table []gate.Summary
	signed := false
	for {
		cells, err := r.Next()
		if errors.Is(err, io.EOF) && !signed && looksFractional(table) {
			return nil, fmt.Errorf("%s: no %s is above 1, so they may be fractions: write percentages, as 91.5 or 0.9%%", path, passColumn)
		} else if errors.Is(err, io.EOF) {
			return table, nil
		} else if err != nil {
			return nil, err
		}
		line, err := r.line(cells)
		if err != nil {
			return nil, err
		}
		if i := column(r.Header, passColumn); i >= 0 && strings.Contains(cells[i], "%") {
			signed = true
		}
		table = append(table, line)
	}
}

// looksFractional spots the pass rates that a spreadsheet saves for cells shown
// as percentages. Read as percentages, all would lie within any margin.
func looksFractional(table []gate.Summary) bool {
	highest := 0.0
	for _, line := range table {
		highest = max(highest, line.PassRate.Or(0))
	}
	return highest > 0 && highest <= 0.01
}

func (r summaryReader) line(cells []string) (gate.Summary, error) {
	var faults []error
	figure := func(name string) schema.Opt[float64] {
		i := column(r.Header, name)
		if i < 0 {
			return schema.Opt[float64]{}
		}
		value, err := r.number(cells[i], name == tasksColumn)
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %s: %q %w", r.Origin, name, cells[i], err))
		}
		return value
	}
	line := gate.Summary{Strategy: cells[column(r.Header, strategyColumn)], Tasks: int(figure(tasksColumn).Or(0)), Axes: map[gate.Axis]float64{}}
	if percent, ok := figure(passColumn).Get(); ok {
		line.PassRate = schema.Some(percent / 100)
	}
	for _, c := range axisColumns() {
		if value, ok := figure(c.name).Get(); ok {
			line.Axes[c.axis] = value
		}
	}
	return line, errors.Join(faults...)
}

// number reads a blank or NaN as missing, which blocks a verdict.
func (r summaryReader) number(cell string, whole bool) (schema.Opt[float64], error) {
	text := savedtable.TrimDollars(strings.TrimRight(cell, "% "))
	if text == "" || strings.EqualFold(text, "nan") {
		return schema.Opt[float64]{}, nil
	}
	text, err := savedtable.Number(text, r.mark, whole)
	if err != nil {
		return schema.Opt[float64]{}, err
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || whole && (value != math.Trunc(value) || value > math.MaxInt32) {
		return schema.Opt[float64]{}, errors.New("is out of range, or is not a whole number")
	}
	return schema.Some(value), nil
}
