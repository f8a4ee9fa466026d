// Package stream hands values that are already in memory to code that reads a
// stream.
package stream

import "iter"

// Of yields each value in order, with no error.
func Of[T any](values []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, v := range values {
			if !yield(v, nil) {
				return
			}
		}
	}
}
