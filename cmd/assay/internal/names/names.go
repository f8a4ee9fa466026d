// Package names finds the tasks and policies in results, fast enough to answer the
// Tab key. It checks nothing, and of a huge file it may miss a rare name.
package names

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/schema/ledger"
)

// A table of more than sampledAbove bytes is read in that many stretches of lines.
const (
	sampledAbove = 4 << 20
	stretches    = 256
	stretchBytes = 4 << 10
)

// A Cell is a task and a policy that attempted it.
type Cell struct{ Task, Policy string }

// Find returns the cells of the results, run folders and experiment files at paths, or
// as many as it has seen when the context ends. What it cannot read has none.
func Find(ctx context.Context, opts importer.Options, paths ...string) map[Cell]bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	opts.AcceptIdentical, opts.Warn, opts.OnWarning = true, nil, nil
	found, done := make(chan Cell), make(chan struct{})
	for _, path := range paths {
		// A reader may parse a whole document before its first row, so none is waited for.
		go func() {
			seen := map[Cell]bool{}
			read(path, opts, func(c Cell) bool {
				if !seen[c] {
					seen[c] = true
					send(ctx, found, c)
				}
				return ctx.Err() == nil
			})
			send(ctx, done, struct{}{})
		}()
	}
	cells := map[Cell]bool{}
	for left := len(paths); left > 0; {
		select {
		case c := <-found:
			cells[c] = true
		case <-done:
			left--
		case <-ctx.Done():
			return cells
		}
	}
	return cells
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func read(path string, opts importer.Options, yield func(Cell) bool) {
	if _, err := os.Stat(filepath.Join(path, ledger.FileName)); err == nil {
		path = filepath.Join(path, ledger.FileName)
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() { // to read a pipe would empty it
		return
	}
	rows := importer.Rows(opts, path)
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case ext == ".toml":
		readExperiment(path, yield)
		return
	case filepath.Base(path) == ledger.FileName:
		readLedger(path, info.Size(), yield)
		return
	case info.Size() > sampledAbove && slices.Contains([]string{".csv", ".tsv", ".jsonl", ".ndjson"}, ext):
		rows = importer.RowsFrom(opts, path, sample(path, info.Size()))
	}
	for row, err := range rows {
		if err == nil && !yield(Cell{row.Task.Name, row.Label()}) {
			return
		}
	}
}

func readExperiment(path string, yield func(Cell) bool) {
	config, err := experiment.Load(path)
	if err != nil {
		return
	}
	plan, err := experiment.NewPlan(config)
	if err != nil {
		return
	}
	for _, t := range plan.Tasks {
		for _, p := range plan.Policies {
			yield(Cell{t.Name, p.Name})
		}
	}
}

// readLedger starts a large one with a sample, in case there is no time for the whole.
func readLedger(path string, size int64, yield func(Cell) bool) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	var all io.Reader = file
	if size > sampledAbove {
		all = io.MultiReader(sample(path, size), file)
	}
	lines := bufio.NewScanner(all)
	for lines.Buffer(make([]byte, 1<<20), 64<<20); lines.Scan(); {
		if c, ok := cellOf(lines.Bytes()); ok && !yield(c) {
			return
		}
	}
}

// cellOf decodes only the start of a row, if both names are there: its calls can be a
// hundred times as long.
func cellOf(line []byte) (Cell, bool) {
	var row struct {
		Task   struct{ Name string }
		Policy string
		Model  schema.Model
	}
	start, _, _ := bytes.Cut(line, []byte(`,"model":`))
	err := json.Unmarshal(append(slices.Clip(start), '}'), &row)
	if err != nil || row.Policy == "" || row.Task.Name == "" {
		err = json.Unmarshal(line, &row)
	}
	return Cell{row.Task.Name, schema.Row{Policy: row.Policy, Model: row.Model}.Label()}, err == nil && row.Task.Name != ""
}

// sample returns whole lines from the start of a file and from all through it, since
// results are often sorted by policy.
func sample(path string, size int64) io.Reader {
	var text bytes.Buffer
	file, err := os.Open(path)
	if err != nil {
		return &text
	}
	defer file.Close()
	for i := range int64(stretches + 1) {
		from := (size - stretchBytes) * i / stretches
		lines := bufio.NewReader(io.NewSectionReader(file, from, sampledAbove/4))
		if i > 0 {
			_, _ = lines.ReadBytes('\n') // the end of a line; the next read meets any error again
		}
		for end := text.Len() + stretchBytes; text.Len() < end; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				break
			}
			text.Write(line)
		}
	}
	return &text
}
