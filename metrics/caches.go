package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// CacheCondition says whether attempts found in a prompt cache what others had left.
type CacheCondition string

// The conditions. Caching within one attempt has no bearing on them.
const (
	CacheCold    CacheCondition = "cold"
	CacheWarm    CacheCondition = "warm"
	CacheMixed   CacheCondition = "mixed"
	CacheUnknown CacheCondition = "unknown" // the rows lack the usage of each call
)

const (
	// Below this share of tokens, what a cache saved is too little to move a ranking.
	slightCacheShare = 0.01

	// Some attempts must fill a cache before the rest can find it warm.
	warmStarts = 0.9
)

// CrossRunCache discloses how a policy's scored attempts started, by [schema.Row.CrossRunRead].
type CrossRunCache struct {
	// Condition is cold if Share is under 1%. Otherwise it is warm if 90% of the
	// attempts whose start is known started warm, and mixed if fewer did.
	Condition CacheCondition `json:"condition"`

	Warm    int `json:"warm"`
	Cold    int `json:"cold"`
	Unknown int `json:"unknown"`

	// Share is what their first calls read from the cache, as a share of the prompt
	// tokens that they would have paid for in full had they all started cold.
	Share float64 `json:"share"`
}

func startOf(crossRunRead schema.Opt[int64]) CacheCondition {
	switch read, known := crossRunRead.Get(); {
	case !known:
		return CacheUnknown
	case read > 0:
		return CacheWarm
	}
	return CacheCold
}

func crossRunCache(attempts []*attempt) (c CrossRunCache) {
	var read, fresh int64
	for _, a := range attempts {
		switch startOf(a.crossRunRead) {
		case CacheWarm:
			c.Warm++
		case CacheCold:
			c.Cold++
		default:
			c.Unknown++
		}
		if n, known := a.crossRunRead.Get(); known {
			u := a.usage.Or(schema.Usage{})
			read, fresh = read+n, fresh+u.Prompt()-u.CacheRead
		}
	}
	switch c.Share = float64(read) / float64(max(1, read+fresh)); {
	case c.Share >= slightCacheShare && float64(c.Warm) < float64(warmStarts*float64(c.Warm+c.Cold))-slack:
		c.Condition = CacheMixed
	case float64(c.Unknown) > float64((1-warmStarts)*float64(len(attempts)))+slack:
		c.Condition = CacheUnknown
	case c.Share >= slightCacheShare:
		c.Condition = CacheWarm
	default:
		c.Condition = CacheCold
	}
	return c
}

// CacheCondition returns the condition that the ranking was made under. It is
// mixed if any policy's is, or if one policy's is warm and another's cold.
func (r *Result) CacheCondition() CacheCondition {
	return jointCondition(mapped(r.scoredPolicies(), func(p Policy) CacheCondition { return cmp.Or(p.Diagnostics.CrossRunCache.Condition, CacheUnknown) }))
}

func jointCondition(all []CacheCondition) CacheCondition {
	has := func(c CacheCondition) bool { return slices.Contains(all, c) }
	switch {
	case has(CacheMixed) || has(CacheWarm) && has(CacheCold):
		return CacheMixed
	case has(CacheUnknown) || len(all) == 0:
		return CacheUnknown
	}
	return all[0]
}

// allowsStart reports whether the row started as CacheStart asks, if it asks.
func (o Options) allowsStart(r *schema.Row) bool {
	return o.CacheStart == "" || startOf(r.CrossRunRead()) == o.CacheStart
}

// checkOtherStarts names the policies and tasks that CacheStart leaves no attempt of.
// They would otherwise vanish from the result, and its winner with them.
func (c *collector) checkOtherStarts(s *Sample) {
	if c.opts.CacheStart == "" {
		return
	}
	for _, a := range c.attempts {
		if a.outcome.Scored() {
			delete(c.otherStarts.policies, a.label)
			delete(c.otherStarts.tasks, a.task.Name)
		}
	}
	if lost := sortedKeys(c.otherStarts.policies); len(lost) > 0 {
		s.warn("cache_start_drops", "for want of a %s start, these policies are left out, and one may be cheaper: %s", c.opts.CacheStart, words.List(lost))
	}
	if lost := sortedKeys(c.otherStarts.tasks); len(lost) > 0 {
		s.warn("cache_start_drops", "for want of a %s start, these tasks are left out: %s", c.opts.CacheStart, words.List(lost))
	}
}

// checkCaches discloses warm starts, and warns if they favour some attempts over others.
func (s *Sample) checkCaches() {
	var conditions []CacheCondition
	var warm []string
	for i, c := range inParallel(s.policies, func(p *policy) CrossRunCache { return crossRunCache(p.scored()) }) {
		attempts := c.Warm + c.Cold + c.Unknown
		if attempts == 0 {
			continue
		}
		if conditions = append(conditions, c.Condition); c.Share >= slightCacheShare {
			warm = append(warm, fmt.Sprintf("%s (%d of %d)", s.policies[i].name, c.Warm, attempts))
		}
	}
	if start := s.opts.CacheStart; start != "" {
		s.note("Only attempts that started with a %s cache are scored.", start)
	}
	if s.mixedCaches = jointCondition(conditions) == CacheMixed; s.mixedCaches {
		s.warn("mixed_caches", "these costs mix warm and cold caches: some attempts found what others had cached, for %s; "+
			`score one kind with Options.CacheStart = "cold", or "warm"`, words.List(warm))
	} else if len(warm) > 0 {
		s.note("These are warm-cache costs. Attempts found what others had cached: %s.", words.List(warm))
	}
}
