// Package jsonfile decodes the small JSON files that users write by hand.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// Decode decodes the text of the file at path into v. Its errors name the file,
// line and key.
func Decode(path string, data []byte, v any) error {
	err := json.Unmarshal(data, v)
	if err == nil {
		return nil
	}
	line := func(offset int64) int {
		return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not valid JSON: %w", path, line(bad.Offset), err)
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		at := fmt.Sprintf("%s:%d", path, line(bad.Offset))
		if bad.Field != "" {
			at += ": " + bad.Field
		}
		return fmt.Errorf("%s: expected %s, found %s", at, describe(bad.Type), bad.Value)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "an array"
	case reflect.Float64:
		return "a number"
	case reflect.Int:
		return "a whole number"
	default:
		return "a " + t.Kind().String()
	}
}
