package strategy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/internal/versioned"
)

const (
	savedVersion = 1
	maxSavedSize = 1 << 30
	maxNesting   = 32
)

var errTooDeep = fmt.Errorf("the strategy is nested beyond the limit of %d parts", maxNesting)

// Saved is a strategy with what a router needs to use it.
type Saved struct {
	Name     string
	Strategy Strategy
	Models   []string // the candidates that it was evaluated with, cheapest first

	// Unknown holds the stored fields that this version does not know.
	Unknown json.RawMessage
}

// Driver returns a driver for the strategy and its models.
func (s Saved) Driver() Driver { return Driver{Name: s.Name, Strategy: s.Strategy, Models: s.Models} }

type savedFile struct {
	Version  int      `json:"version"`
	Name     string   `json:"name"`
	Models   []string `json:"models"`
	Strategy *part    `json:"strategy"`
}

// Save writes a strategy as JSON. It must be made of this package's parts. An
// embedder is recorded by name alone, and past tasks as vectors, not as text.
func Save(w io.Writer, s Saved) error {
	root, err := storeStrategy(s.Strategy, 0)
	if err != nil {
		return fmt.Errorf("save strategy %q: %w", s.Name, err)
	}
	file := savedFile{savedVersion, s.Name, s.Models, root}
	if err := file.check(); err != nil {
		return fmt.Errorf("save strategy %q: %w", s.Name, err)
	}
	// What Load would refuse is better refused now, while it can still be put right.
	if _, err := (loader{models: s.Models, trial: true}).strategy(root, 0); err != nil {
		return fmt.Errorf("save strategy %q: %w", s.Name, err)
	}
	data, err := versioned.Marshal(file, s.Unknown)
	if err != nil {
		return fmt.Errorf("save strategy %q: %w", s.Name, err)
	}
	_, err = w.Write(append(data, '\n'))
	return err
}

// LoadOptions configures [Load].
type LoadOptions struct {
	// Embedder is needed for a strategy that was trained with any but [Lexical],
	// and must have the same name.
	Embedder Embedder
}

// Load reads what [Save] wrote, up to 1 GiB.
func Load(r io.Reader, opts LoadOptions) (Saved, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxSavedSize+1))
	if err != nil {
		return Saved{}, err
	}
	if len(data) > maxSavedSize {
		return Saved{}, errors.New("the saved strategy is larger than the limit of 1 GiB")
	}
	var file savedFile
	unknown, err := versioned.Unmarshal(bytes.TrimSpace(data), &file)
	if err != nil { // decode again for the line and key
		err = fmt.Errorf("this is not a saved strategy: %w", cmp.Or(jsonfile.Decode("JSON", data, new(savedFile)), err))
	}
	if err := versioned.CheckVersion("strategy", file.Version, savedVersion, err); err != nil {
		return Saved{}, err
	}
	if err := file.check(); err != nil {
		return Saved{}, fmt.Errorf("saved strategy %q: %w", file.Name, err)
	}
	s, err := loader{embedder: opts.Embedder, models: file.Models}.strategy(file.Strategy, 0)
	if err != nil {
		return Saved{}, fmt.Errorf("saved strategy %q: %w", file.Name, err)
	}
	return Saved{file.Name, s, file.Models, unknown}, nil
}

func (f savedFile) check() error {
	if f.Strategy == nil {
		return errors.New("there is no strategy")
	}
	if len(f.Models) == 0 {
		return errors.New("it lists no models")
	}
	for i, model := range f.Models {
		if model == "" || slices.Contains(f.Models[:i], model) {
			return fmt.Errorf("the model %q is blank or listed twice", model)
		}
	}
	return nil
}
