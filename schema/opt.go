package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Opt is a value that may be missing. The zero Opt is missing, and is written
// as JSON null.
type Opt[T any] struct {
	value T
	ok    bool
}

// Some returns an Opt that holds v.
func Some[T any](v T) Opt[T] { return Opt[T]{v, true} }

// Get returns the value and whether there is one.
func (o Opt[T]) Get() (T, bool) { return o.value, o.ok }

// OK reports whether there is a value.
func (o Opt[T]) OK() bool { return o.ok }

// Or returns the value, or fallback if it is missing.
func (o Opt[T]) Or(fallback T) T {
	if o.ok {
		return o.value
	}
	return fallback
}

// IsZero reports whether the value is missing, for the omitzero JSON option.
func (o Opt[T]) IsZero() bool { return !o.ok }

// Equal reports whether both are missing or both hold deeply equal values.
func (o Opt[T]) Equal(p Opt[T]) bool {
	return o.ok == p.ok && reflect.DeepEqual(o.value, p.value)
}

// String formats the value, or returns "missing".
func (o Opt[T]) String() string {
	if !o.ok {
		return "missing"
	}
	return fmt.Sprint(o.value)
}

// MarshalJSON writes the value, or null.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.ok {
		return []byte("null"), nil
	}
	return json.Marshal(o.value)
}

// UnmarshalJSON reads a value, or null.
func (o *Opt[T]) UnmarshalJSON(data []byte) error {
	*o = Opt[T]{}
	if string(data) == "null" {
		return nil
	}
	if err := json.Unmarshal(data, &o.value); err != nil {
		return err
	}
	o.ok = true
	return nil
}

// Sum adds amounts or usages. A sum with a missing term is missing, and a sum
// of no terms is zero.
func Sum[T interface{ Add(T) T }](terms ...Opt[T]) Opt[T] {
	if len(terms) == 0 {
		return Opt[T]{ok: true}
	}
	total := terms[0]
	for _, term := range terms[1:] {
		if !total.ok || !term.ok {
			return Opt[T]{}
		}
		total.value = total.value.Add(term.value)
	}
	return total
}
