// Package versioned reads and writes versioned JSON without losing the fields that
// a later release added, at any depth.
package versioned

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/assay-eval/assay/internal/errkind"
)

// Unmarshal decodes data into the struct that v points to. It returns what v
// has no field for, as a sparse copy of data, or nil if v holds it all.
func Unmarshal(data []byte, v any) (unknown json.RawMessage, err error) {
	if err := json.Unmarshal(data, v); err != nil {
		return nil, err
	}
	known, err := json.Marshal(v)
	if err != nil || bytes.Equal(known, data) {
		return nil, err
	}
	all, have, err := trees(data, known)
	if err != nil {
		return nil, err
	}
	rest := subtract(all, have)
	if rest == nil {
		return nil, nil
	}
	return json.Marshal(rest)
}

// Marshal encodes v with the unknown fields that Unmarshal returned.
func Marshal(v any, unknown json.RawMessage) ([]byte, error) {
	known, err := json.Marshal(v)
	if err != nil || len(unknown) == 0 {
		return known, err
	}
	have, rest, err := trees(known, unknown)
	if err != nil {
		return nil, err
	}
	merge(have, rest)
	return json.Marshal(have)
}

// ErrNewer is schema.ErrNewerFormat.
var ErrNewer = errors.New("a later release of Assay stored it")

// CheckVersion returns the error to report after decoding a stored format. A
// newer version comes first, because it explains any error of decoding.
func CheckVersion(format string, got, newest int, decoding error) error {
	switch {
	case got > newest:
		return errkind.Mark(ErrNewer, fmt.Errorf("this %s has format version %d, and this release reads up to %d: upgrade Assay", format, got, newest))
	case decoding != nil:
		return decoding
	case got < 1:
		return fmt.Errorf(`this is not an Assay %s: it has no "version"`, format)
	}
	return nil
}

func trees(a, b []byte) (x, y any, err error) {
	if x, err = tree(a); err == nil {
		y, err = tree(b)
	}
	return x, y, err
}

func tree(data []byte) (v any, err error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err = dec.Decode(&v)
	return v, err
}

// subtract returns the parts of all that have lacks, or nil.
func subtract(all, have any) any {
	switch all := all.(type) {
	case map[string]any:
		have, _ := have.(map[string]any)
		rest := map[string]any{}
		for key, value := range all {
			if known, ok := have[key]; !ok {
				rest[key] = value
			} else if inner := subtract(value, known); inner != nil {
				rest[key] = inner
			}
		}
		if len(rest) > 0 {
			return rest
		}
	case []any:
		have, _ := have.([]any)
		rest, found := make([]any, min(len(all), len(have))), false
		for i := range rest {
			rest[i] = subtract(all[i], have[i])
			found = found || rest[i] != nil
		}
		if found {
			return rest
		}
	}
	return nil
}

// merge adds to have the parts of rest that it lacks.
func merge(have, rest any) {
	switch have := have.(type) {
	case map[string]any:
		rest, _ := rest.(map[string]any)
		for key, value := range rest {
			if known, ok := have[key]; ok {
				merge(known, value)
			} else {
				have[key] = value
			}
		}
	case []any:
		rest, _ := rest.([]any)
		for i := range min(len(have), len(rest)) {
			merge(have[i], rest[i])
		}
	}
}
