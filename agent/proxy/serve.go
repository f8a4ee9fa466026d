package proxy

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
)

// maxRequest is the largest body that the proxy reads.
const maxRequest = 32 << 20

// ServeHTTP answers one request of the agent. It returns when the call has been
// settled, even if the agent has gone.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, routed := route(p.opts.Model.API, r)
	out := &answer{w: w, format: req.format}
	switch {
	case !routed:
		out.fail(problem{status: http.StatusNotFound, message: "Only model calls are served here."})
		return
	case !p.authorised(r):
		out.fail(problem{status: http.StatusUnauthorized, message: "The API key is not this proxy's."})
		return
	}
	select {
	case p.places <- struct{}{}:
		defer func() { <-p.places }()
	case <-r.Context().Done():
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		req.refuse(fmt.Sprintf("a request of more than %d MiB", maxRequest>>20))
	} else if err != nil {
		return // the agent has gone
	} else {
		p.prepare(req, body)
	}

	out.stream = req.stream
	stop := out.keepAlive(p.opts.KeepAlive)
	defer stop()
	held, err := p.step(r.Context(), req)
	stop()
	if err != nil {
		out.fail(p.problemOf(err))
		return
	}
	out.send(held)
}

// authorised reports whether the request has the placeholder wherever any SDK puts
// a key. Sandboxes that share the host's network can reach one another's proxies.
func (p *Proxy) authorised(r *http.Request) bool {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	keys := []string{bearer, r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key")}
	return slices.ContainsFunc(keys, func(key string) bool { return subtle.ConstantTimeCompare([]byte(key), []byte(p.key)) == 1 })
}

// problemOf says what the agent is told of an error. It learns what was wrong with
// its own request, and nothing of limits, the account or the key.
func (p *Proxy) problemOf(err error) problem {
	if failure, ok := requestFault(err); ok {
		return problem{status: http.StatusBadRequest, message: failure.Message, overflow: failure.Class == agent.ContextOverflow}
	}
	return problem{status: p.opts.RefusalStatus, message: "No more calls are served.", final: true}
}

// requestFault returns the failure of a request that a different one could avoid.
func requestFault(err error) (*agent.Error, bool) {
	if _, over := errors.AsType[*agent.StopError](err); over {
		return nil, false
	}
	failure, ok := errors.AsType[*agent.Error](err)
	if !ok {
		return nil, false
	}
	class := failure.Class
	return failure, class == agent.ContextOverflow || class == agent.MalformedCall || class == agent.Invalid && failure.Unbilled
}
