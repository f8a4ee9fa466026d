// Package jsonfile decodes the small JSON files that users write by hand.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode decodes the text of the file at path into v. Its errors name the file,
// line and key.
func Decode(path string, data []byte, v any) error {
	err := json.Unmarshal(data, v)
	line := func(offset int64) int {
		return 1 + bytes.Count(data[:min(offset, int64(len(data)))], []byte("\n"))
	}
	if err == nil {
		if bad := repeatedKey(data, reflect.TypeOf(v).Elem()); bad != nil {
			return fmt.Errorf("%s:%d: the key %q is set twice, in this case or another: remove one", path, line(bad.ByteOffset), bad.JSONPointer.LastToken())
		}
		return nil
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

// repeatedKey finds a setting that encoding/json would let override an earlier one.
func repeatedKey(data []byte, t reflect.Type) *jsontext.SyntacticError {
	if t.Kind() != reflect.Struct {
		return nil
	}
	err := strict.Unmarshal(data, reflect.New(t).Interface(), strict.MatchCaseInsensitiveNames(true))
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return bad
	}
	return nil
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
