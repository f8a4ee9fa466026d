package evidence

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func readJSON(path string, v any) error {
	data, err := textfile.Read(path, maxSmallFile)
	if err != nil {
		return err
	}
	return jsonfile.Decode(path, data, v)
}

// readLines decodes a file of JSON lines. Unlike a ledger's, a cut-off last line
// is an error here, since evidence must be whole.
func readLines[T any](path string, check func(v *T, line []byte) error) ([]T, error) {
	data, err := textfile.Read(path, maxLinesFile)
	if err != nil {
		return nil, err
	}
	var values []T
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var v T
		if err = json.Unmarshal(line, &v); err == nil {
			err = check(&v, line)
		}
		if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s: found a JSON %s where the type is %s", cmp.Or(strings.TrimPrefix(bad.Field, "Run."), "the line"), bad.Value, bad.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
		values = append(values, v)
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("%s: the file is empty", path)
	}
	return values, nil
}

// readEpisodes reads a file of episodes, or a live run's folder or ledger, which
// also holds the rows behind them.
func readEpisodes(path string) (ledger.Contents, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return ledger.Contents{}, err
	case isTable(path):
		return ledger.Contents{}, fmt.Errorf("%s: a summary table is judged on its own", path)
	case !info.IsDir() && filepath.Base(path) != ledger.FileName:
		episodes, err := readLines(path, checkEpisode)
		return ledger.Contents{Episodes: episodes}, err
	}
	contents, err := ledger.Read(path)
	if err == nil && len(contents.Episodes) == 0 {
		err = fmt.Errorf("%s: the run has no episodes: run a strategy live, or replay one with assay route and save its episodes", path)
	}
	return contents, err
}

// checkEpisode refuses the omissions that would read as a failure or as no
// sessions at all.
func checkEpisode(e *schema.Episode, line []byte) error {
	var given struct {
		Attempts *[]struct{ Passed *bool }
	}
	if err := json.Unmarshal(line, &given); err != nil {
		return err
	}
	if e.Task == "" || e.Strategy == "" || given.Attempts == nil && e.CacheAware.Or(e.Overhead) != e.Overhead {
		return errors.New(`an episode needs "task", "strategy" and "attempts"`)
	}
	for i := range e.Attempts {
		if (*given.Attempts)[i].Passed == nil {
			return fmt.Errorf(`attempt %d needs "passed"`, i+1)
		}
	}
	return nil
}
