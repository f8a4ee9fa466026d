package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/assay-eval/assay/internal/overwrite"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/replay"
)

// checkApart keeps imputed episodes from landing among the results that they were
// derived from, where the next command would read them as results.
func (r *routeFlags) checkApart(results []string) error {
	for _, output := range []string{r.episodes, r.save} {
		for _, folder := range results {
			if output != "" && overwrite.Within(output, folder) {
				return fmt.Errorf("writing %s would change the input %s: choose another place", output, folder)
			}
		}
	}
	return nil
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
