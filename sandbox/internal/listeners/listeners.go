// Package listeners closes a sandbox's listeners along with it.
package listeners

import (
	"errors"
	"net"
	"sync"
)

// A Set holds the listeners of one sandbox. The zero value is ready to use.
type Set struct {
	mu     sync.Mutex
	all    []net.Listener
	closed bool
}

// Add returns the listener, unless the sandbox closed while it was being opened.
func (s *Set) Add(l net.Listener) (net.Listener, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.Join(errors.New("the sandbox is closed"), l.Close())
	}
	s.all = append(s.all, l)
	return l, nil
}

// Close closes the listeners, and any that are added later.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.all {
		_ = l.Close() // its user may have closed it
	}
	s.all, s.closed = nil, true
}
