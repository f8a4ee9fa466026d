// Package setup writes the experiment file and the price sheet that a run
// starts from, with prices from a catalogue so that none is typed.
//
// [New] checks the models and finds their prices, and [Setup.Write] writes the
// files. A caller with slow work to do, such as mining tasks, does it between them.
package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/examples/starter"
	"github.com/assay-eval/assay/internal/scaffold"
	"github.com/assay-eval/assay/schema"
)

// The names of the files that are written.
const (
	ExperimentFile = "experiment.toml"
	SheetFile      = "prices.json"
)

// Options says what the experiment compares, and on what. The zero value gives
// the starter suite and its scripted stand-ins, which need no key.
type Options struct {
	// Models are written as PROVIDER/MODEL, such as "anthropic/claude-sonnet-4-5"
	// or "openrouter/moonshotai/kimi-k2". The error for an unknown provider lists them all.
	Models []string

	// Agent is the program that drives every model: "claude-code", "codex",
	// "gemini-cli" or "opencode". It is Assay's own loop by default.
	Agent string

	// BaseURL is a gateway or a server of your own that serves every model. It is
	// sent the key that the model's provider would be.
	BaseURL string

	// Catalogues are the files or URLs of OpenRouter's list of models or LiteLLM's
	// price table. With none, the sheet's rates are left blank, and no run starts
	// until they are filled in.
	Catalogues []string

	// Date is the day on which the prices held, as YYYY-MM-DD. It is today by default.
	Date string

	// Tasks, Sandbox and Images are the experiment's tasks, sandbox.kind and
	// sandbox.images. With no Tasks, the starter suite is written too.
	Tasks   []string
	Sandbox string
	Images  map[string]string
}

// Setup is an experiment that is ready to be written.
type Setup struct {
	// Keys are the environment variables from which a run will read its keys.
	Keys     []string
	Warnings schema.Warnings

	experiment, sheet []byte
	starterTasks      bool
}

// New checks the options and reads the catalogues. It writes nothing.
func New(ctx context.Context, opts Options) (*Setup, error) {
	models, err := parseModels(opts.Models)
	if err != nil {
		return nil, err
	}
	s := &Setup{starterTasks: len(opts.Tasks) == 0}
	if len(models) == 0 {
		if len(opts.Catalogues) > 0 {
			return nil, errors.New("a catalogue prices real models: name them with Options.Models")
		}
		if opts.Agent != "" || opts.BaseURL != "" {
			return nil, errors.New("an agent or a base URL is for real models: name them with Options.Models")
		}
		return s, s.useStandIns(opts)
	}
	if err := checkAccess(models, opts); err != nil {
		return nil, err
	}
	if s.sheet, s.Warnings, err = sheetText(ctx, models, opts); err != nil {
		return nil, err
	}
	text := "# Check it with assay doctor, then run it. docs/running.md describes every key.\n\n" + settings(opts)
	for _, m := range models {
		text += m.block(opts)
		if !slices.Contains(s.Keys, m.key()) {
			s.Keys = append(s.Keys, m.key())
		}
	}
	s.experiment = []byte(text)
	return s, nil
}

func (s *Setup) useStandIns(opts Options) error {
	experiment, errExperiment := starter.Files.ReadFile(ExperimentFile)
	sheet, errSheet := starter.Files.ReadFile(SheetFile)
	s.experiment, s.sheet = experiment, sheet
	if !s.starterTasks || opts.Sandbox != "" || len(opts.Images) > 0 {
		const block = "\n[[models]]"
		comment, _, _ := strings.Cut(string(experiment), "\n\n")
		_, models, _ := strings.Cut(string(experiment), block)
		s.experiment = []byte(comment + "\n\n" + settings(opts) + block + models)
	}
	return errors.Join(errExperiment, errSheet)
}

// starterImages lets the starter suite run with nothing to pull.
var starterImages = map[string]string{"debian:12-slim": "host", "buildpack-deps:bookworm-scm": "host"}

// settings returns all of an experiment file but its models.
func settings(opts Options) string {
	if len(opts.Tasks) == 0 {
		opts.Tasks = []string{"tasks/*"}
		if opts.Sandbox == "" && len(opts.Images) == 0 {
			opts.Sandbox, opts.Images = "namespace", starterImages
		}
	}
	text := fmt.Sprintf(`tasks      = %s
prices     = %q
replicates = 1
workers    = 4
max_usd    = 10.0             # the whole run, across resumes

[limits]                      # per attempt, never shown to the model
submissions = 3
steps       = 100
usd         = 2.0
`, literal(opts.Tasks), SheetFile)
	if opts.Sandbox != "" {
		text += "\n[sandbox]\nkind = " + literal(opts.Sandbox) + "\n"
	}
	if len(opts.Images) > 0 {
		text += "\n[sandbox.images]\n"
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Images)) {
		text += literal(name) + " = " + literal(opts.Images[name]) + "\n"
	}
	return text
}

// literal writes text, or a list of it, in the form that JSON and TOML share.
func literal[T string | []string](value T) string {
	text, _ := json.Marshal(value) // text never fails
	return strings.ReplaceAll(string(text), "\x7f", `\u007f`)
}

// Write writes the files to dir, and returns their paths. If any is in the way
// of another file, it writes none.
func (s *Setup) Write(dir string) (paths []string, err error) {
	paths = []string{filepath.Join(dir, ExperimentFile), filepath.Join(dir, SheetFile)}
	for _, path := range paths {
		if err := scaffold.CheckFree(path); err != nil {
			return nil, err
		}
	}
	if s.starterTasks {
		tasks, _ := fs.Sub(starter.Files, "tasks") // the name is valid
		written, err := scaffold.Copy(filepath.Join(dir, "tasks"), tasks)
		if err != nil {
			return nil, err
		}
		paths = append(paths, written...)
	}
	return paths, errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(paths[0], s.experiment, 0o666), os.WriteFile(paths[1], s.sheet, 0o666))
}
