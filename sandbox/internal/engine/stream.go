package engine

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/internal/clip"
)

// numberWidth is the width of the number that ends a mark.
const numberWidth = 10

// A stream takes the wrapper's marks out of one of a command's outputs. It
// discards what comes after the last of them.
type stream struct {
	prefix []byte
	marks  chan int // their numbers

	mu      sync.Mutex
	left    int    // marks still to come
	pending []byte // what may be the start of a mark
	kept    *clip.Buffer
}

func newStream(key string, marks, limit int) *stream {
	return &stream{prefix: []byte("\x01\x02" + key), marks: make(chan int, marks), left: marks, kept: clip.New(limit)}
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left == 0 {
		return len(p), nil
	}
	data, size := append(s.pending, p...), len(s.prefix)+numberWidth
	rest := data
	for s.left > 0 {
		at := bytes.Index(rest, s.prefix)
		if at < 0 {
			at = max(0, len(rest)-len(s.prefix)+1)
		}
		_, _ = s.kept.Write(rest[:at])
		if rest = rest[at:]; len(rest) < size {
			s.pending = append(data[:0], rest...)
			return len(p), nil
		}
		number, _ := strconv.Atoi(strings.TrimSpace(string(rest[len(s.prefix):size])))
		s.marks <- number
		s.left, rest = s.left-1, rest[size:]
	}
	s.pending = nil
	return len(p), nil
}

// finish returns what was kept, and discards all that follows.
func (s *stream) finish() sandbox.Output {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.kept.Write(s.pending)
	output := s.kept.Output()
	s.left, s.pending, s.kept = 0, nil, nil
	return output
}

// An input is a command's standard input. It ends when the command does, and
// keeps a failure to read for Exec to report, as daemons see only an end.
type input struct {
	source io.Reader

	mu    sync.Mutex
	ended bool
	err   error
}

func (in *input) Read(p []byte) (int, error) {
	in.mu.Lock()
	ended := in.ended
	in.mu.Unlock()
	if ended {
		return 0, io.EOF
	}
	n, err := in.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.err, err = err, io.EOF
	}
	return n, err
}

func (in *input) finish() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ended = true
	return in.err
}
