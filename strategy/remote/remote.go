// Package remote embeds texts through an OpenAI-compatible /embeddings endpoint.
// It is apart from package strategy so that a router that needs no network links
// no HTTP client.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/assay-eval/assay/internal/retry"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

// OpenAI accepts 8,192 tokens for each text and 300,000 for each request, and a
// token is at least one byte.
const (
	defaultMaxBytes = 8000
	batchSize       = 32
)

// Config describes an endpoint. BaseURL, Model and Price are required.
type Config struct {
	BaseURL string // up to but not including "/embeddings"
	APIKey  string // sent as a bearer token, if set
	Model   string

	// Price is the price of a million tokens. Declare zero for a free endpoint.
	Price schema.Opt[schema.USD]

	// Dimensions, if set, asks a model that can shorten its vectors to do so.
	Dimensions int

	// MaxBytes is how much of each text is embedded. The default is 8,000.
	MaxBytes int

	// MaxUSD, if set, is the most that the embedder spends in its life. A request
	// whose worst case would pass it is not sent, and gives [ErrMaxUSD].
	MaxUSD schema.Opt[schema.USD]

	// Wall, if set, is a limit that the embedder shares with other paid calls. Its
	// refusal is wrapped in Embed's error.
	Wall spend.Meter

	// Meter, if set, is called before every request with the most that it can
	// cost. An error stops the request, and is wrapped in Embed's. Otherwise settle
	// is called once afterwards with the cost, which is missing if the request may
	// have been billed and no usage arrived. Meter may be called concurrently.
	//
	// Deprecated: Use Wall.
	Meter func(ctx context.Context, worst schema.USD) (settle func(billed schema.Opt[schema.USD]), err error)

	// Client defaults to one that gives up on a request after a minute.
	Client *http.Client
}

// Embedder is a [strategy.Embedder]. It tries a request up to three times after a
// rate limit or a server's fault.
type Embedder struct {
	config Config
	url    string
	meter  spend.Meter
}

// New checks the configuration. It sends nothing.
func New(config Config) (*Embedder, error) {
	base, err := url.Parse(config.BaseURL)
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("the embedder's base URL must start with http:// or https:// and name a host")
	case config.Model == "":
		return nil, errors.New("the embedder has no model")
	case !config.Price.OK():
		return nil, fmt.Errorf("the embedder %q has no price: give the dollars for a million tokens, or 0 if it is free", config.Model)
	case config.Price.Or(schema.USD{}).Nanos() < 0 || config.MaxUSD.Or(schema.USD{}).Nanos() < 0 || config.Dimensions < 0 || config.MaxBytes < 0:
		return nil, errors.New("an embedder's price, dimensions and limits cannot be negative")
	}
	config.APIKey = strings.TrimSpace(config.APIKey)
	config.MaxBytes = cmp.Or(config.MaxBytes, defaultMaxBytes)
	config.Client = cmp.Or(config.Client, &http.Client{Timeout: time.Minute})
	return &Embedder{config: config, url: base.JoinPath("embeddings").String(), meter: config.meter()}, nil
}

// Name returns the model's name and any setting that changes its vectors. It
// holds no address or key, so a saved strategy can move to another server.
func (e *Embedder) Name() string {
	name := e.config.Model
	if e.config.Dimensions > 0 {
		name += fmt.Sprintf(" dimensions=%d", e.config.Dimensions)
	}
	if e.config.MaxBytes != defaultMaxBytes {
		name += fmt.Sprintf(" max_bytes=%d", e.config.MaxBytes)
	}
	return name
}

// Embed implements [strategy.Embedder]. A request whose usage never arrives
// leaves Usage missing, and adds its worst case to Cost.
func (e *Embedder) Embed(ctx context.Context, texts []string) (strategy.Embedding, error) {
	total := strategy.Embedding{Usage: schema.Some(schema.Usage{})}
	inputs := make([]string, len(texts))
	for i, text := range texts {
		if inputs[i] = strings.ToValidUTF8(text[:min(len(text), e.config.MaxBytes)], ""); inputs[i] == "" {
			return total, fmt.Errorf("text %d is empty, and cannot be embedded", i+1)
		}
	}
	for batch := range slices.Chunk(inputs, batchSize) {
		if err := e.embedBatch(ctx, batch, &total); err != nil {
			total.Vectors = nil
			return total, err
		}
	}
	return total, nil
}

func (e *Embedder) embedBatch(ctx context.Context, texts []string, total *strategy.Embedding) error {
	var last answer
	err := retry.Policy{
		Tries: maxTries, Backoff: time.Second, Doublings: 1,
		Transient: func(error) (time.Duration, bool) { return last.wait, last.retry },
	}.Do(ctx, func() (err error) {
		last, err = e.metered(ctx, texts, total)
		return err
	})
	total.Vectors = append(total.Vectors, last.vectors...)
	return err
}

// metered makes one request, and books it with the meter and in the total.
func (e *Embedder) metered(ctx context.Context, texts []string, total *strategy.Embedding) (answer, error) {
	var most spend.Bound
	for _, text := range texts {
		most.Prompt += int64(len(text)) + specialTokens
	}
	try, err := spend.Begin(ctx, e.meter, pricing.Listing{Rates: schema.Rates{Input: e.config.Price.Or(schema.USD{})}}, most)
	if err != nil {
		return answer{}, err
	}
	got, err := e.post(ctx, texts)
	var call schema.Call
	if tokens, ok := got.tokens.Get(); ok {
		call.Usage = schema.Some(schema.Usage{Input: tokens})
	}
	bill, unrecorded := try.End(call)
	total.Usage, total.Cost = schema.Sum(total.Usage, call.Usage), total.Cost.Add(bill.Charge)
	return got, cmp.Or(unrecorded, err)
}
