package importer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

const (
	maxColumns  = 4096
	maxDocument = 2 << 30
	maxErrors   = 20 // that Read reports
)

// Options says how to read what is not plain from the files. The zero value
// reads the usual names and refuses whatever is ambiguous.
type Options struct {
	// Columns names a table's column for a role, such as {"cost": "Spend"}.
	// The usual roles are task, model, agent, outcome, score, stop, cost and
	// replicate, and the error for an unknown one lists them all. An empty name
	// leaves the role unread, and a dotted one reaches into a JSON object.
	Columns map[string]string

	// Outcomes gives the meaning of a table's own words for an outcome or a stop
	// reason, such as {"crashed": schema.StopHarnessFault}. The word "error_ids"
	// stands for the instances that a SWE-bench report lists there.
	Outcomes map[string]schema.Stop

	// Scorer names the Inspect scorer or Harbor reward that decides a pass,
	// where there are several.
	Scorer string

	// AcceptIdentical reads identical rows as replicates, in a table that has no
	// replicate column or in separate tables. Otherwise they are duplicates.
	AcceptIdentical bool

	// OmitLabels lets the reader leave a table's other columns out of Row.Labels, which
	// is quicker. They still tell a row from a duplicate.
	OmitLabels bool

	// Warn, if set, is told what a reader of the results should know, such as
	// which files of a folder were skipped.
	Warn func(message string)

	// OnWarning, if set, is told the same, with each warning's code.
	OnWarning func(schema.Warning)
}

// Rows yields the rows of the files and folders at paths, in order. The rows
// are safe to keep. Tables and ledgers are not held in memory.
//
// An error does not end the iteration, so that a caller can list them all. It
// is a [*schema.Fault] if one record is bad, and any other error if the rest of
// a file could not be read. Compute nothing from rows that came with an error.
func Rows(opts Options, paths ...string) iter.Seq2[schema.Row, error] {
	return rows(opts, hostFS{}, paths)
}

// RowsFS is [Rows] for paths in a file system, such as an embedded one or a zip
// archive. The path "." reads all of it.
func RowsFS(opts Options, fsys fs.FS, paths ...string) iter.Seq2[schema.Row, error] {
	return rows(opts, slashFS{fsys}, paths)
}

// RowsFrom is [Rows] for one file's contents, and can be iterated once. The name
// is used as a file's would be: in messages, and as the policy of results that
// name none. A ledger or an .eval log is held in memory.
func RowsFrom(opts Options, name string, r io.Reader) iter.Seq2[schema.Row, error] {
	return rows(opts, stream{name, r}, []string{name})
}

func rows(opts Options, fsys fs.FS, paths []string) iter.Seq2[schema.Row, error] {
	return func(yield func(schema.Row, error) bool) {
		if err := opts.check(); err != nil {
			yield(schema.Row{}, err)
			return
		}
		r := &reader{opts: opts, fsys: fsys, yield: yield, register: newRegister(), names: map[string]string{}, warned: map[string]bool{}}
		for _, path := range paths {
			r.report(r.readPath(path))
		}
		r.report(r.emitLogs())
		r.report(r.join())
		r.warnDisjoint()
	}
}

// Read returns all that [Rows] yields, or no rows and the first 20 errors.
func Read(opts Options, paths ...string) ([]schema.Row, error) { return Collect(Rows(opts, paths...)) }

// Collect is [Read] for any stream, such as that of [RowsFS] or [RowsFrom], or one
// that has been filtered or priced on its way.
func Collect(seq iter.Seq2[schema.Row, error]) ([]schema.Row, error) {
	var rows []schema.Row
	for row, err := range JoinErrors(seq) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// JoinErrors yields the rows before the stream's first error, and then its first 20
// errors as one. A function that stops at an error, as metrics.Collect does, then
// reports as much as [Read].
func JoinErrors(seq iter.Seq2[schema.Row, error]) iter.Seq2[schema.Row, error] {
	return func(yield func(schema.Row, error) bool) {
		var faults []error
		seq(func(row schema.Row, err error) bool {
			switch {
			case err == nil:
				return faults != nil || yield(row, nil)
			case len(faults) == maxErrors:
				err = errors.New("and more")
			}
			faults = append(faults, err)
			return len(faults) <= maxErrors
		})
		if faults != nil {
			yield(schema.Row{}, errors.Join(faults...))
		}
	}
}

func (o Options) check() error {
	for _, role := range slices.Sorted(maps.Keys(o.Columns)) {
		if usualNames[role] == nil {
			return fmt.Errorf("%q is not a role that a column can have: use one of %s", role, strings.Join(slices.Sorted(maps.Keys(usualNames)), ", "))
		}
	}
	for _, word := range slices.Sorted(maps.Keys(o.Outcomes)) {
		if stop := o.Outcomes[word]; stop.Kind() == schema.KindUnknown {
			return fmt.Errorf("%q cannot mean %q: use a stop reason, such as passed, failed, step_cap, wall_clock or harness_fault", word, stop)
		}
	}
	return nil
}

// errStopped unwinds the readers once the caller has left its loop.
var errStopped = errors.New("stopped by the caller")

// A reader is the state of one pass over the paths.
type reader struct {
	opts    Options
	fsys    fs.FS
	yield   func(schema.Row, error) bool
	stopped bool
	records int // yielded or held, good or bad

	inFolder bool     // the file was found, not named, so a doubtful shape is not read
	disjoint []string // the files whose input tokens left out the cached ones

	register *register
	files    map[int64][]*input // those read so far, by size
	names    map[string]string  // the file that each made-up policy name is from
	warned   map[string]bool

	// These wait for each other until every path has been read.
	trajectories, verdicts []schema.Row
	logs                   []inspectLog
}

func (r *reader) readPath(path string) error {
	if r.stopped {
		return nil
	}
	info, err := fs.Stat(r.fsys, path)
	if err != nil {
		return err
	}
	before := r.records
	if r.inFolder = info.IsDir(); r.inFolder {
		err = r.readFolder(path)
	} else {
		err = r.readFile(path)
	}
	if err == nil && r.records == before {
		return fmt.Errorf("%s: it holds no results", path)
	}
	return err
}

// emit numbers the row and hands it to the caller, or else the fault that err
// describes. It fails only with errStopped.
func (r *reader) emit(row *schema.Row, how numbering, err error) error {
	r.records++
	if how != ledgered {
		cleanNames(row)
	}
	if err == nil {
		err = row.Validate()
	}
	if err == nil {
		err = r.admit(row, how)
	}
	if err != nil {
		return r.reject(row.Origin, err)
	}
	return r.send(row, nil)
}

func (r *reader) reject(at schema.Origin, err error) error {
	r.records++
	fault, ok := errors.AsType[*schema.Fault](err)
	if !ok {
		fault = &schema.Fault{Kind: schema.FaultMalformed, Origin: at, Message: err.Error()}
	}
	return r.send(&schema.Row{}, fault)
}

func (r *reader) send(row *schema.Row, err error) error {
	if r.stopped = r.stopped || !r.yield(*row, err); r.stopped {
		return errStopped
	}
	return nil
}

func (r *reader) report(err error) {
	if err != nil {
		_ = r.send(&schema.Row{}, err) // r.stopped holds the answer
	}
}

func (r *reader) warn(code schema.WarningCode, format string, args ...any) {
	w := schema.Warningf(code, format, args...)
	if r.warned[w.Text] {
		return
	}
	r.warned[w.Text] = true
	if r.opts.Warn != nil {
		r.opts.Warn(w.Text)
	}
	if r.opts.OnWarning != nil {
		r.opts.OnWarning(w)
	}
}

// policyName names the policy of results that name none, after their file. Two
// files with one base name get different names, or they would be pooled.
func (r *reader) policyName(path string) string {
	name := cleanName(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if first, taken := r.names[name]; taken && first != path {
		return filepath.ToSlash(path)
	}
	r.names[name] = path
	return name
}
