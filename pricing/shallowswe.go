package pricing

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

const (
	longPrefix   = "long_context_"
	thresholdKey = longPrefix + "threshold_tokens"
)

var (
	shortKeys = []string{"input_per_1m", "output_per_1m", "cached_input_per_1m", "cache_write_per_1m"}
	longKeys  = []string{
		longPrefix + shortKeys[0], longPrefix + shortKeys[1], longPrefix + shortKeys[2], longPrefix + shortKeys[3],
	}
)

// readShallowSWE reads the sheet layout of ShallowSWE.
func readShallowSWE(data []byte, models map[string]entry) (Contents, error) {
	var file struct {
		Date         string   `json:"effective_date"`
		Gateway      string   `json:"gateway"`
		Sources      []string `json:"source_urls"`
		ControlModel string   `json:"control_model"`
		Models       map[string]struct {
			Provider   string   `json:"provider"`
			Aliases    []string `json:"aliases"`
			AsOf       string   `json:"price_as_of"`
			Arms       []string `json:"arms"`
			DefaultArm string   `json:"default_arm"`
			Threshold  int64    `json:"long_context_threshold_tokens"`
		} `json:"models"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return Contents{}, describeType(err)
	}
	c := Contents{
		Date: file.Date, Gateway: file.Gateway, Sources: file.Sources, ControlModel: file.ControlModel,
		Models: map[string]Listing{},
	}
	return c, eachModel(models, func(name string, e entry) error {
		if err := e.check(shortKeys, slices.Concat(longKeys, []string{thresholdKey})...); err != nil {
			return err
		}
		m := file.Models[name]
		tiers, err := e.longTier(m.Threshold)
		c.Models[name] = Listing{
			Rates: e.rates(shortKeys), Tiers: tiers,
			Aliases: m.Aliases, Provider: m.Provider, AsOf: m.AsOf, Arms: m.Arms, DefaultArm: m.DefaultArm,
		}
		return err
	})
}

func (e entry) longTier(threshold int64) ([]Tier, error) {
	long := entry{}
	for key, raw := range e {
		if strings.HasPrefix(key, longPrefix) && string(raw) != "null" {
			long[key] = raw
		}
	}
	if len(long) == 0 {
		return nil, nil
	}
	if threshold <= 0 {
		return nil, errors.New(thresholdKey + ": long-context rates need a positive threshold")
	}
	return []Tier{{Above: threshold, Rates: long.rates(longKeys)}}, long.check(longKeys, thresholdKey)
}

// rates reads input, output, cache read and cache write, which check has passed.
func (e entry) rates(keys []string) schema.Rates {
	var rate [4]schema.Opt[schema.USD]
	for i, key := range keys {
		rate[i], _ = e.rate(key)
	}
	var zero schema.USD
	return schema.Rates{Input: rate[0].Or(zero), Output: rate[1].Or(zero), CacheRead: rate[2], CacheWrite: rate[3]}
}
