package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/assay-eval/assay/internal/retry"
)

// Options says how to reach a cluster. The server's address, namespace, TLS and
// API key come from Temporal's usual settings: the TEMPORAL_* variables, and the
// profile of its temporal.toml.
type Options struct {
	// Store is a folder, a file:// URL or an s3:// URL that the coordinator and
	// every worker can read and write.
	Store string

	// Queue is the task queue that the workers serve, "assay" by default.
	Queue string

	// Address and Namespace, if set, replace those of the usual settings.
	Address, Namespace string

	// LostAfter is how long the coordinator lets a worker stay silent before its
	// attempt is lost. It is at least a second, and a minute by default.
	LostAfter time.Duration

	Logger *slog.Logger // nil means silence
}

// Cluster is a connection to a Temporal server and a store. It is an attempter
// for experiment.Open, and is safe for concurrent use.
type Cluster struct {
	client    client.Client
	store     *store
	queue     string
	lostAfter time.Duration
	log       *slog.Logger

	mu   sync.Mutex
	runs map[string]*coordinator // by label
}

const (
	connectTimeout = 30 * time.Second

	// callTimeout is thrice the SDK's: a slow server that is given up on and asked
	// again only gets slower.
	callTimeout = 30 * time.Second
)

// Connect checks that the store and the server's namespace can be reached.
func Connect(ctx context.Context, opts Options) (*Cluster, error) {
	c := &Cluster{
		queue: cmp.Or(opts.Queue, "assay"), lostAfter: cmp.Or(opts.LostAfter, time.Minute),
		log: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)), runs: map[string]*coordinator{},
	}
	if c.lostAfter < time.Second {
		return nil, fmt.Errorf("a worker cannot be taken for lost after %v: allow it at least 1s", c.lostAfter)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var err error
	if c.store, err = openStore(ctx, opts.Store); err != nil {
		return nil, err
	}
	if c.client, err = dial(ctx, opts, c.log); err != nil {
		c.store.bucket.Close()
		return nil, err
	}
	return c, nil
}

func dial(ctx context.Context, opts Options, log *slog.Logger) (client.Client, error) {
	settings, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("the settings for Temporal: %w", err)
	}
	settings.HostPort = cmp.Or(opts.Address, settings.HostPort, client.DefaultHostPort)
	settings.Namespace = cmp.Or(opts.Namespace, settings.Namespace, client.DefaultNamespace)
	settings.Logger, settings.RPCTimeout = sdkLog{log}, callTimeout
	c, err := client.DialContext(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("no Temporal server accepts us at %s (%w): start one, "+
			"or set TEMPORAL_ADDRESS, and TEMPORAL_API_KEY or TEMPORAL_TLS_* if it needs them", settings.HostPort, err)
	}
	// Any key that may run workflows may ask this, unlike DescribeNamespace.
	_, err = c.DescribeWorkflow(ctx, "assay", "")
	if err != nil && !is[*serviceerror.NotFound](err) {
		c.Close()
		return nil, fmt.Errorf("the Temporal namespace %q at %s cannot be used (%w): create it, or set TEMPORAL_NAMESPACE", settings.Namespace, settings.HostPort, err)
	}
	return c, nil
}

// Close ends the connection. No attempt and no call of Work may be under way.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, run := range c.runs {
		run.stop()
	}
	clear(c.runs)
	c.client.Close()
	return c.store.bucket.Close()
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// persist calls the server until it gives an answer, or ctx ends. An outage, such
// as a restart of the server, then costs no attempt.
func (c *Cluster) persist(ctx context.Context, call func() error) error {
	err := retry.Policy{
		Tries: math.MaxInt, Backoff: time.Second,
		Transient: func(err error) (time.Duration, bool) {
			return 0, ctx.Err() == nil && (is[*serviceerror.Unavailable](err) || is[*serviceerror.DeadlineExceeded](err) ||
				is[*serviceerror.ResourceExhausted](err) || is[*serviceerror.Internal](err) || errors.Is(err, context.DeadlineExceeded))
		},
		Waiting: func(try int, _ time.Duration, err error) {
			if try == 1 {
				c.log.Warn("the Temporal server does not answer; waiting for it", "error", err)
			}
		},
	}.Do(ctx, call)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// sdkLog passes the SDK's messages on as debugging aids. Whatever a user must act
// on also reaches us as an error.
type sdkLog struct{ log *slog.Logger }

func (l sdkLog) Debug(string, ...any)           {}
func (l sdkLog) Info(text string, args ...any)  { l.log.Debug(text, args...) }
func (l sdkLog) Warn(text string, args ...any)  { l.log.Debug(text, args...) }
func (l sdkLog) Error(text string, args ...any) { l.log.Debug(text, args...) }
