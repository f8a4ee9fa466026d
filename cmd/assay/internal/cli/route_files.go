package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

// checkOutputs keeps imputed episodes from landing on, or among, the results that
// they were derived from.
func (r *routeFlags) checkOutputs(inputs []string) error {
	if r.save != "" && filepath.Clean(r.save) == filepath.Clean(r.episodes) {
		return errors.New("--save and --episodes name the same file")
	}
	for _, output := range []string{r.episodes, r.save} {
		if output == "" {
			continue
		}
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("cannot write %s: %w", output, err)
		}
		if info, err := os.Stat(output); err == nil && info.IsDir() {
			return fmt.Errorf("cannot write %s: it is a folder", output)
		}
		for _, input := range inputs {
			if liesWithin(output, input) {
				return fmt.Errorf("writing %s would change the input %s: choose another place", output, input)
			}
		}
	}
	return nil
}

// liesWithin reports whether path is the file or folder outer, or is below it.
func liesWithin(path, outer string) bool {
	want, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, want) {
			return true
		}
	}
	return false
}

func (r *routeFlags) write(ctx context.Context, result *replay.Result) error {
	var data bytes.Buffer
	if r.episodes != "" {
		enc := json.NewEncoder(&data)
		for _, episode := range result.Episodes() {
			if err := enc.Encode(episode); err != nil {
				return err
			}
		}
		if err := os.WriteFile(r.episodes, data.Bytes(), 0o666); err != nil {
			return err
		}
	}
	if r.save == "" {
		return nil
	}
	trained, err := result.Train(ctx, r.saveStrategy)
	if err != nil {
		return err
	}
	data.Reset()
	if err := strategy.Save(&data, trained); err != nil {
		return err
	}
	return os.WriteFile(r.save, data.Bytes(), 0o666)
}
