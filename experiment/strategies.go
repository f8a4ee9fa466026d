package experiment

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay-eval/assay/experiment/internal/vendors"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
	"github.com/assay-eval/assay/strategy/remote"
)

// A router is a live strategy.
type router struct {
	strategy.Driver
	digest string // of what its file holds, if it has one

	// reference says that the strategy decides for free and keeps no state, so it can be
	// asked what it would do.
	reference bool
}

// labels returns the labels of the router's rows. With its name, they identify it.
func (d router) labels() map[string]string {
	labels := map[string]string{collectionLabel: string(Live), "strategy_models": strings.Join(d.Models, ", ")}
	if d.digest != "" {
		labels["strategy_digest"] = d.digest
	}
	return labels
}

// router returns the strategy that the experiment names. With no meter it only
// checks it, and needs no key.
func (p *Plan) router(meter spend.Meter) (router, error) {
	name := p.config.Collect.Strategy
	named := map[string]strategy.Strategy{
		"always-cheap":    strategy.Cheapest{},
		"always-frontier": strategy.Frontier{},
		"price-cascade":   strategy.Ladder{},
		"session-cascade": strategy.SessionCascade(),
		"random":          strategy.Random{Seed: p.config.Seed},
	}
	if s, ok := named[name]; ok {
		return router{Driver: strategy.Driver{Name: name, Strategy: s, Models: p.cheapestFirst()}, reference: true}, nil
	}
	file, err := os.Open(p.config.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return router{}, fmt.Errorf("strategy: %q is neither a file nor one of %s", name, strings.Join(slices.Sorted(maps.Keys(named)), ", "))
	} else if err != nil {
		return router{}, fmt.Errorf("strategy: %w", err)
	}
	defer file.Close()
	var opts strategy.LoadOptions
	if p.config.Collect.Embedder != nil {
		if opts.Embedder, err = p.embedder(meter); err != nil {
			return router{}, fmt.Errorf("embedder: %w", err)
		}
	}
	saved, err := strategy.Load(file, opts)
	if err != nil {
		return router{}, fmt.Errorf("strategy: %s: %w", name, err)
	}
	// Saved afresh, so that how an editor left the file changes no identity.
	var canonical bytes.Buffer
	if err := strategy.Save(&canonical, saved); err != nil {
		return router{}, fmt.Errorf("strategy: %s: %w", name, err)
	}
	return router{Driver: saved.Driver(), digest: schema.Digest(canonical.Bytes()).Short()}, p.checkDriver(saved.Driver())
}

func (p *Plan) embedder(meter spend.Meter) (*remote.Embedder, error) {
	c := p.config.Collect.Embedder
	if err := cmp.Or(vendors.CheckBaseURL(c.BaseURL), checkKeyEnv(c.APIKeyEnv)); err != nil {
		return nil, fmt.Errorf("base_url or api_key_env: %w", err)
	}
	listing, err := p.Sheet.Lookup(schema.Model{Name: c.Model})
	if err != nil {
		return nil, err
	}
	config := remote.Config{BaseURL: c.BaseURL, Model: c.Model, Price: schema.Some(listing.Input), Dimensions: c.Dimensions, MaxBytes: c.MaxBytes, Wall: meter}
	if meter != nil {
		if config.APIKey, err = readKey(c.APIKeyEnv); err != nil {
			return nil, err
		}
	}
	return remote.New(config)
}
