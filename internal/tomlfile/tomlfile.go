// Package tomlfile reads TOML settings strictly, so that a misspelt key is an
// error and never a silent default.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/assay-eval/assay/internal/textfile"
)

// MaxSize is the largest settings file, in bytes.
const MaxSize = 1 << 20

// Read decodes the file at path into v. Its errors name the file, line and key.
func Read(path string, v any) error {
	data, err := textfile.Read(path, MaxSize)
	if err != nil {
		return err
	}
	return Decode(path, data, v)
}

// Decode is Read for the text of a file that has been read already.
func Decode(path string, data []byte, v any) error {
	return DecodeExcept(path, data, v, func([]string) bool { return false })
}

// DecodeExcept is Decode for a format that leaves some keys free. It passes
// over the unknown keys for which free returns true.
func DecodeExcept(path string, data []byte, v any, free func(key []string) bool) error {
	err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(v)
	strict, unknown := errors.AsType[*toml.StrictMissingError](err)
	if faults := check(path, data, reflect.TypeOf(v), err != nil && !unknown); faults != nil || err == nil {
		return faults
	}
	if unknown {
		faults := make([]error, len(strict.Errors))
		for i := range strict.Errors {
			if !free(strict.Errors[i].Key()) {
				faults[i] = located(path, &strict.Errors[i], "unknown key")
			}
		}
		return errors.Join(faults...)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		return located(path, bad, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	return fmt.Errorf("%s: %w", path, err)
}

func located(path string, at *toml.DecodeError, cause string) error {
	line, _ := at.Position()
	if key := at.Key(); len(key) > 0 {
		return fmt.Errorf("%s:%d: %s: %s", path, line, strings.Join(key, "."), cause)
	}
	return fmt.Errorf("%s:%d: %s", path, line, cause)
}
