package experiment

import (
	"os"
	"path/filepath"
	"time"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/schema/ledger"
)

// ReadProgress returns how far the runs at some paths have got, for
// [metrics.Options]. It is zero unless one of them still wants cells. A path that
// is neither a run's folder nor its ledger adds nothing.
func ReadProgress(paths ...string) (total metrics.Progress, _ error) {
	for _, path := range paths {
		m, err := manifestAt(path)
		if err != nil {
			return metrics.Progress{}, err
		}
		total = total.Add(m.Progress)
	}
	if !total.Unfinished() {
		return metrics.Progress{}, nil
	}
	return total, nil
}

// manifestAt returns the zero manifest for a path that is neither a run's folder nor its ledger.
func manifestAt(dir string) (manifest, error) {
	if filepath.Base(dir) == ledger.FileName {
		dir = filepath.Dir(dir)
	}
	if !exists(dir, manifestFile) || !exists(dir, ledger.FileName) {
		return manifest{}, nil
	}
	return readManifest(dir)
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// progressEvery spaces the writes of a count that only says how provisional a result is.
const progressEvery = time.Second

// saveProgress stores the summary's count, at once if it is the last or the plan has
// changed. The caller holds c.mu.
func (c *collection) saveProgress(last bool) {
	now := metrics.Progress{Planned: c.summary.Planned, Done: c.summary.Done}
	c.manifestMu.Lock()
	defer c.manifestMu.Unlock()
	was := c.manifest.Progress
	routine := !last && now.Planned == was.Planned && was.Unfinished() == now.Unfinished()
	if now == was || now.Planned == 0 || routine && time.Since(c.saved) < progressEvery {
		return
	}
	c.manifest.Progress, c.saved = now, time.Now()
	if err := c.manifest.write(c.dir); err != nil && c.summary.Stopped == nil {
		c.summary.Stopped = err
	}
}
