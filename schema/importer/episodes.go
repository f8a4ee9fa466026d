package importer

import (
	"errors"
	"io"
	"slices"

	"github.com/assay-eval/assay/internal/episodelog"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

func (s shape) isEpisode() bool {
	stub := len(s) == 3 || len(s) == 4 && s["replicate"] == '0'
	return s["version"] == '0' && s["task"] == '"' && s["strategy"] == '"' && (s["attempts"] == '[' || s["attempts"] == 'n' || stub)
}

// readEpisodes reads each episode as one attempt of its strategy. The file is held
// whole, since its costs are cache-aware only if all of them can be.
func (r *reader) readEpisodes(in *input) error {
	var episodes []schema.Episode
	var origins []schema.Origin
	src, at := newObjects(in.text), schema.Origin{File: in.path}
	for err := src.scan(&at); !errors.Is(err, io.EOF); err = src.scan(&at) {
		if err != nil {
			return err
		}
		e, err := episodelog.Decode(src.raw)
		if err == nil {
			episodes, origins = append(episodes, e), append(origins, at)
		} else if err := r.reject(at, err); err != nil {
			return err
		}
	}
	episodes, origins = fullest(episodes, origins)
	cacheAware := !slices.ContainsFunc(episodes, func(e schema.Episode) bool { return !e.CacheAware.OK() && !isLost(e) })
	r.describeEpisodes(in.path, episodes, cacheAware)
	for i, e := range episodes {
		row := e.Row()
		// Its tokens are of several models, so no one listing can price them.
		row.Usage, row.Provenance.Source, row.Origin = schema.Opt[schema.Usage]{}, "episode", origins[i]
		if cacheAware {
			row.Cost.Recorded = e.CacheAware
		}
		if isLost(e) {
			row.Stop, row.Detail = schema.StopInterrupted, "only its stub was logged"
			row.Cost, row.Submissions = schema.Cost{}, schema.Opt[int]{}
		}
		if err := r.emit(&row, numbered, nil); err != nil {
			return err
		}
	}
	return nil
}

// isLost tells a stub, whose outcome and cost are unknown, from the empty list of
// attempts of a strategy that declined its task.
func isLost(e schema.Episode) bool { return e.Attempts == nil && episodelog.IsStub(e) }

// fullest drops the lines that another line of the same episode completes: its stub,
// and a copy from before it was graded.
func fullest(episodes []schema.Episode, origins []schema.Origin) (kept []schema.Episode, at []schema.Origin) {
	type place struct {
		task, strategy string
		replicate      int
	}
	best := make(map[place]int, len(episodes))
	for i, e := range episodes {
		p := place{e.Task, e.Strategy, e.Replicate}
		if j, ok := best[p]; !ok || episodelog.Facts(e) > episodelog.Facts(episodes[j]) {
			best[p] = i
		}
	}
	if len(best) == len(episodes) {
		return episodes, origins
	}
	for i, e := range episodes {
		if j := best[place{e.Task, e.Strategy, e.Replicate}]; i == j || !episodelog.Repeats(e, episodes[j]) {
			kept, at = append(kept, e), append(at, origins[i])
		}
	}
	return kept, at
}

func (r *reader) describeEpisodes(path string, episodes []schema.Episode, cacheAware bool) {
	cost, replayed, imputed := "with no cache modelled", "", 0
	if cacheAware {
		cost = "cache-aware"
	}
	for _, e := range episodes {
		if e.Replayed {
			replayed = "; replayed episodes assume a fresh context for each attempt, and a perfect verifier unless they record what a check accepted"
		}
		if !e.Measured() {
			imputed++
		}
	}
	r.warn("episodes_as_attempts", "%s: each episode counts as one attempt of its strategy, at the cost of all that it bought, %s%s", path, cost, replayed)
	if imputed > 0 {
		r.warn("imputed_attempts", "%s: imputed attempts, which were never run, are part of %s", path, words.Count(imputed, "episode"))
	}
}
