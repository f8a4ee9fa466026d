package metrics

import (
	"fmt"
	"iter"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// CollectEpisodes makes a [Sample] in which each strategy is a policy and each
// episode an attempt. Its one variant is [RoutingPolicy]: all that the strategy
// bought, overhead included, over the tasks that it solved. Costs are cache-aware
// if every episode has such a cost, and plain otherwise.
func CollectEpisodes(episodes []schema.Episode, opts Options) (*Sample, error) {
	return CollectEpisodeStream(slices.Values(episodes), opts)
}

// CollectEpisodeStream is [CollectEpisodes] for more episodes than can be held. It
// keeps no part of one.
func CollectEpisodeStream(episodes iter.Seq[schema.Episode], opts Options) (*Sample, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	protocol := schema.Routing()
	protocol.Name, protocol.Replicates, protocol.Missing = "episodes", schema.AllReplicates, schema.PartialBasket
	c := newCollector(protocol, opts)
	var withCache []amount // of each of the collector's attempts
	cacheAware, replayed, imputed := true, false, 0
	for e := range episodes {
		row := e.Row()
		if err := c.add(&row); err != nil {
			return nil, err
		}
		if cacheAware = cacheAware && e.CacheAware.OK(); cacheAware && len(withCache) < len(c.attempts) {
			withCache = append(withCache, amountOf(e.CacheAware))
		}
		replayed, imputed = replayed || e.Replayed, imputed+int(indicator(!e.Measured()))
	}
	for i := 0; cacheAware && i < len(c.attempts); i++ {
		a := c.attempts[i]
		a.recorded = withCache[i]
		if err := a.validate(); err != nil {
			return nil, fmt.Errorf("%v: %w", a, err)
		}
	}
	s, err := c.sample(RoutingPolicy)
	if err != nil {
		return nil, err
	}
	if cacheAware {
		s.note("Costs are cache-aware, and include each strategy's overhead.")
	} else {
		s.note("Costs are the attempts' own plus each strategy's overhead, with no cache modelled.")
	}
	if replayed {
		s.note("Replayed episodes assume a fresh context for each attempt, and a perfect verifier unless they record what a check accepted.")
	}
	if imputed > 0 {
		s.warn("imputed_attempts", "imputed attempts, which were never run, are part of %s", words.Count(imputed, "episode"))
	}
	return s, nil
}
