package experiment

import (
	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing"
)

// Caller returns a caller of one model, for paid work outside a run. It reads the
// model's key, and leaves the Meter for whoever holds the wall.
func (b Backends) Caller(m ModelConfig, prices *pricing.Sheet) (*agent.Caller, error) {
	f := &faults{file: m.Model}
	access := m.access("model", f)
	if err := f.err(); err != nil {
		return nil, err
	}
	adapter, err := b.adapter(access.Model.API)
	if err != nil {
		return nil, err
	}
	key, err := readKey(access.APIKeyEnv)
	if err != nil {
		return nil, err
	}
	client, err := adapter(access.Model, agent.Endpoint{BaseURL: access.BaseURL, APIKey: key})
	if err != nil {
		return nil, err
	}
	return &agent.Caller{Client: client, Model: access.Model, Prices: prices}, nil
}
