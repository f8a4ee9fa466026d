package schema

// Usage counts tokens in classes that do not overlap, so each is billed once.
type Usage struct {
	Input          int64 `json:"input"` // neither read from nor written to a cache
	CacheRead      int64 `json:"cache_read,omitzero"`
	CacheWrite     int64 `json:"cache_write,omitzero"`      // with the provider's default lifetime
	CacheWriteLong int64 `json:"cache_write_long,omitzero"` // with its longer, dearer one
	Output         int64 `json:"output"`

	// Reasoning is the part of Output spent on reasoning. It is not a class.
	Reasoning Opt[int64] `json:"reasoning,omitzero"`

	// CacheUnknown says that the source gave only a total for the prompt, which
	// Input then holds. Some of it may have been cached.
	CacheUnknown bool `json:"cache_unknown,omitzero"`
}

// Prompt returns the tokens that the model read, cached or not.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.CacheWriteLong }

// Total returns the tokens that the model read and wrote.
func (u Usage) Total() int64 { return u.Prompt() + u.Output }

// Add returns the two usages together. Reasoning is missing if a usage with
// output lacks it.
func (u Usage) Add(v Usage) Usage {
	sum := Usage{
		Input:          u.Input + v.Input,
		CacheRead:      u.CacheRead + v.CacheRead,
		CacheWrite:     u.CacheWrite + v.CacheWrite,
		CacheWriteLong: u.CacheWriteLong + v.CacheWriteLong,
		Output:         u.Output + v.Output,
		CacheUnknown:   u.CacheUnknown || v.CacheUnknown,
	}
	if u.reasoningKnown() && v.reasoningKnown() && (u.Reasoning.ok || v.Reasoning.ok) {
		sum.Reasoning = Some(u.Reasoning.value + v.Reasoning.value)
	}
	return sum
}

func (u Usage) reasoningKnown() bool { return u.Reasoning.ok || u.Output == 0 }

// Rates are list prices for a million tokens of each class. A declared zero
// is free.
type Rates struct {
	Input  USD `json:"input"`
	Output USD `json:"output"`

	// Without CacheRead, a usage with cache reads has no price.
	CacheRead Opt[USD] `json:"cache_read,omitzero"`
	// Without CacheWrite, writes cost the input rate.
	CacheWrite Opt[USD] `json:"cache_write,omitzero"`
	// Without CacheWriteLong, a usage with long-lived writes has no price.
	CacheWriteLong Opt[USD] `json:"cache_write_long,omitzero"`
}
