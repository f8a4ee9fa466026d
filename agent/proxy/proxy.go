package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/tally"
	"github.com/assay-eval/assay/agent/internal/wire"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// Options configures a [Proxy].
type Options struct {
	// Model is the agent's own model. Its API says which provider is at Endpoint,
	// and its MaxOutputTokens bounds every reply; both are required. The agent
	// chooses its own settings, so Effort is not applied here, and Sampling and
	// CachePolicy are refused.
	Model    schema.Model
	Endpoint agent.Endpoint

	// Prices prices each call by the model that it asks for. It may be nil only
	// with no Meter and no dollar limit, and then no other model may be called.
	Prices *pricing.Sheet

	Meter  spend.Meter // nil means no limit
	Retry  agent.Retry
	Logger *slog.Logger // nil means silence

	// Limits bounds the answered calls, by its Steps and USD. The call that
	// crosses the dollar limit is billed, and its reply is withheld.
	Limits schema.Limits

	// Step, if set, is wrapped round every call, one at a time. It sees what was
	// said, and may wait. If it returns an error, whether or not it ran call, the
	// agent gets a refusal. A request that the proxy will not send comes through
	// too, as an exchange with no Calls. [agent.Session.Step] is such a function.
	Step func(ctx context.Context, call func(context.Context) (agent.Exchange, error)) error

	// RefusalStatus is the HTTP status that tells the agent to make no more calls.
	// The default, 402, stops most programs. Codex retries it, and stops on 400.
	RefusalStatus int

	// KeepAlive is the longest that a waiting agent hears nothing. The default is
	// 15 seconds.
	KeepAlive time.Duration
}

const (
	// maxWaiting bounds the requests that are held in memory at once.
	maxWaiting = 32

	// A key shorter than this is a local server's "none" or "ollama". Removing it
	// from a reply would change what the model wrote.
	shortestSecret = 12
)

var (
	errPaused = errors.New("the proxy is paused")
	errClosed = errors.New("the proxy is closed")
)

// A Proxy meters the calls of one attempt. It is an [http.Handler], and is safe
// for concurrent use.
type Proxy struct {
	opts   Options
	ctx    context.Context // of every call, which a client's connection must not end
	conn   *wire.Conn
	key    string
	server *http.Server
	places chan struct{} // holds a token for each request in memory

	secretKey bool // the real key is to be removed from replies, as well as from errors

	// The holder of the one token in turn makes a call, and owns the fields below it.
	turn      chan struct{}
	tally     tally.Tally
	reasoning int64            // tokens of earlier replies that a request may refer to
	pending   []agent.ToolCall // of the last reply that had any

	mu             sync.Mutex
	paused, closed bool
	calls          []schema.Call
	end            error
}

// New returns a proxy, which must be closed. It sends nothing yet. When ctx ends,
// a call under way is given up, and counts at its worst case.
func New(ctx context.Context, opts Options) (*Proxy, error) {
	opts.RefusalStatus = cmp.Or(opts.RefusalStatus, http.StatusPaymentRequired)
	opts.KeepAlive = cmp.Or(opts.KeepAlive, 15*time.Second)
	if err := opts.check(); err != nil {
		return nil, err
	}
	conn, err := wire.Connect(opts.Model.API, opts.Endpoint)
	if err != nil {
		return nil, err
	}
	if opts.Model.Route != "" && !conn.AtOpenRouter(opts.Model) {
		return nil, errors.New("route: only OpenRouter's Chat API can pin a route")
	}
	secretKey := len(opts.Endpoint.APIKey) >= shortestSecret
	opts.Endpoint = agent.Endpoint{} // conn holds the key where printing cannot reach it
	p := &Proxy{
		opts: opts, ctx: ctx, conn: conn, secretKey: secretKey, key: "placeholder-" + rand.Text(),
		places: make(chan struct{}, maxWaiting), turn: make(chan struct{}, 1),
	}
	if p.tally, err = tally.New(opts.Limits, opts.Model, opts.Prices); err != nil {
		return nil, err
	}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	return p, nil
}

func (o Options) check() error {
	m := o.Model
	switch {
	case m.Name == "":
		return errors.New("the proxy's model has no name")
	case len(formatsOf(m.API)) == 0:
		return fmt.Errorf(`the proxy cannot serve the API %q: use "anthropic", "openai", "openai-chat" or "gemini"`, m.API)
	case m.MaxOutputTokens <= 0:
		return fmt.Errorf("%q has no limit on output tokens, so a call has no worst case: set MaxOutputTokens", m.Name)
	case len(m.Sampling) > 0 || m.CachePolicy != "":
		return errors.New("an agent behind the proxy writes its own requests: leave out the model's sampling and cache_policy")
	case o.RefusalStatus < 400 || o.RefusalStatus > 499 || o.KeepAlive < 0:
		return errors.New("RefusalStatus must be from 400 to 499, and KeepAlive not negative")
	case o.Prices == nil && o.Meter != nil:
		return fmt.Errorf("calls to %q cannot be metered without prices", m.Name)
	case o.Prices == nil:
		return nil
	}
	_, err := o.Prices.Lookup(m)
	return err
}

// Key returns the placeholder that the agent must send as its API key. It is
// random, and good for this proxy alone.
func (p *Proxy) Key() string { return p.key }

// Env returns the variables by which the provider's SDKs find a proxy that is
// served at addr.
func (p *Proxy) Env(addr net.Addr) map[string]string {
	return formatsOf(p.opts.Model.API)[0].env("http://"+addr.String(), p.key)
}

// Serve answers the listener's connections in the background. [Proxy.Close] closes it.
func (p *Proxy) Serve(l net.Listener) {
	go func() {
		// A listener that fails shows as an agent that cannot connect.
		_ = p.server.Serve(l)
	}()
}

// Pause refuses calls until [Proxy.Resume], as while a submission is graded. It
// returns once a call under way has been settled, so Options.Step must not call it.
func (p *Proxy) Pause() {
	p.locked(func() { p.paused = true })
	p.drain()
}

// Resume serves calls again.
func (p *Proxy) Resume() { p.locked(func() { p.paused = false }) }

// Close refuses all further calls, waits until one under way has been settled, and
// closes the listeners and their connections. Closing twice is harmless.
func (p *Proxy) Close() error {
	p.locked(func() { p.closed = true })
	p.drain()
	if err := p.server.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil // a listener went first, with its sandbox
}

// Calls returns a record of every request that was sent, retries included.
func (p *Proxy) Calls() (calls []schema.Call) {
	p.locked(func() { calls = slices.Clone(p.calls) })
	return calls
}

// Err returns why the proxy refuses all further calls, or nil if no call has ended
// so. It is an [*agent.StopError] for one of Options.Limits, matches [spend.ErrWall]
// when the Meter has refused, and is an [*agent.Error] for a provider's failure
// that another request would not cure.
func (p *Proxy) Err() (err error) {
	p.locked(func() { err = p.end })
	return err
}

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *Proxy) drain() {
	p.turn <- struct{}{}
	<-p.turn
}

// shut returns why no call may begin now, if none may.
func (p *Proxy) shut() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return errClosed
	case p.paused:
		return errPaused
	}
	return nil
}
