// Package clip keeps the two ends of a stream in a fixed amount of memory.
package clip

import (
	"cmp"

	"github.com/assay-eval/assay/sandbox"
)

// Buffer is a writer that never fails.
type Buffer struct {
	headRoom, tailRoom int
	head, tail         []byte
	total              int64
}

// New returns a buffer that keeps limit bytes, or the default for zero.
func New(limit int) *Buffer {
	limit = cmp.Or(max(limit, 0), sandbox.DefaultMaxOutput)
	return &Buffer{headRoom: limit - limit/2, tailRoom: limit / 2}
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.total += int64(len(p))
	n := min(len(p), b.headRoom-len(b.head))
	b.head = append(b.head, p[:n]...)
	// The tail may grow to twice its room, so that trimming it is rare.
	if b.tail = append(b.tail, last(p[n:], b.tailRoom)...); len(b.tail) > 2*b.tailRoom {
		b.tail = b.tail[:copy(b.tail, last(b.tail, b.tailRoom))]
	}
	return len(p), nil
}

func last(p []byte, n int) []byte { return p[max(len(p)-n, 0):] }

// Output returns what was kept. Write no more after calling it.
func (b *Buffer) Output() sandbox.Output {
	tail := last(b.tail, b.tailRoom)
	if omitted := b.total - int64(len(b.head)+len(tail)); omitted > 0 {
		return sandbox.Output{Head: b.head, Tail: tail, Omitted: omitted}
	}
	return sandbox.Output{Head: append(b.head, tail...)}
}
