// Package clip keeps the two ends of a stream in a fixed amount of memory.
package clip

import "github.com/assay-eval/assay/sandbox"

// A Buffer is a writer that never fails. It is not safe for concurrent use.
type Buffer struct {
	limit      int
	total      int64
	head, tail []byte
}

// New returns a Buffer that keeps limit bytes, or the default if that is not positive.
func New(limit int) *Buffer {
	if limit <= 0 {
		limit = sandbox.DefaultMaxOutput
	}
	return &Buffer{limit: limit}
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.total += int64(len(p))
	keep := b.limit / 2
	n := min(len(p), b.limit-keep-len(b.head))
	b.head = append(b.head, p[:n]...)
	// The tail grows to twice its size between moves, so each byte moves once.
	if b.tail = append(b.tail, last(p[n:], keep)...); len(b.tail) > 2*keep {
		b.tail = append(b.tail[:0], last(b.tail, keep)...)
	}
	return len(p), nil
}

// Output returns what was kept. The Buffer must not be written afterwards.
func (b *Buffer) Output() sandbox.Output {
	if b.total <= int64(b.limit) {
		return sandbox.Output{Head: append(b.head, b.tail...)}
	}
	return sandbox.Output{Head: b.head, Tail: last(b.tail, b.limit/2), Omitted: b.total - int64(b.limit)}
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
