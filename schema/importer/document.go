package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay-eval/assay/schema"
)

// documentReader returns the reader for a file that is one JSON document of
// that shape, or nil.
func (r *reader) documentReader(s shape) func(*input) error {
	switch {
	case s.isTrial():
		return r.readTrial
	case s["n_total_trials"] == '0':
		return r.readJobSummary
	case s["eval"] == '{':
		return r.readInspect
	case s["info"] == '{' && (s["messages"] == '[' || s["trajectory_format"] == '"' || len(s) == 1):
		return r.readMiniSWE
	case s["steps"] == '[' && s["agent"] == '{':
		return r.readATIF
	case s["resolved_ids"] == '[' || s["total_instances"] == '0':
		return r.readRunReport
	}
	for _, kind := range s {
		if kind == 'r' && s.allObjects() {
			return r.readInstanceReports
		}
	}
	return nil
}

// mayNest reports whether an object holds only groups of records, or wraps them.
func (s shape) mayNest() bool {
	only := len(s) > 0
	for key, kind := range s {
		if kind == '{' && wrapsGroups(key) {
			return true
		}
		only = only && (kind == '{' || kind == '[' || kind == 'r' || kind == 0)
	}
	return only
}

func wrapsGroups(key string) bool { return key == "models" || slices.Contains(wrapperKeys, key) }

func (s shape) allObjects() bool {
	for _, kind := range s {
		if kind != 'r' && kind != '{' && kind != 0 {
			return false
		}
	}
	return true
}

// decode reads the whole file into v. It streams past what v has no field for,
// so a transcript is never held.
func (in *input) decode(v any) error {
	if in.info.Size() > maxDocument {
		return fmt.Errorf("%s: the file is larger than the limit of %d GiB for one JSON document", in.path, maxDocument>>30)
	}
	offset, err := decodeJSON(in.text, v)
	if err == nil {
		return nil
	}
	if line := in.lineAt(offset); line > 0 {
		return fmt.Errorf("%s:%d: %w", in.path, line, err)
	}
	return fmt.Errorf("%s: %w", in.path, err)
}

// decodeJSON returns the offset of an error, and words it without Go's types.
func decodeJSON(text io.Reader, v any) (offset int64, err error) {
	err = json.UnmarshalRead(&finite{in: bufio.NewReader(io.LimitReader(text, maxDocument))}, v, jsontext.AllowInvalidUTF8(true), decoding)
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return bad.ByteOffset, errors.New("the file is cut off")
		}
		return bad.ByteOffset, fmt.Errorf("bad JSON: %w", bad.Err)
	}
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		return bad.ByteOffset, fmt.Errorf("%s: the value is NaN, out of range or of the wrong type", bad.JSONPointer)
	}
	return 0, err
}

// decoding is how other tools' documents are decoded.
var decoding = json.WithUnmarshalers(json.JoinUnmarshalers(
	noTranscript,
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, n *schema.Opt[int]) error { return decodeCount(dec, n) }),
	json.UnmarshalFromFunc(func(dec *jsontext.Decoder, n *schema.Opt[int64]) error { return decodeCount(dec, n) }),
))

// decodeCount also takes the 0.0 that Python writes for a whole number that has
// been a float.
func decodeCount[T int | int64](dec *jsontext.Decoder, n *schema.Opt[T]) error {
	var f *float64
	if err := json.UnmarshalDecode(dec, &f); err != nil || f == nil {
		return err
	}
	if *n = schema.Some(T(*f)); float64(T(*f)) != *f {
		return errors.New("not a whole number")
	}
	return nil
}

// lineAt reads the file again to find an offset's line, or returns zero.
func (in *input) lineAt(offset int64) int {
	if !in.info.Mode().IsRegular() {
		return 0
	}
	again, err := in.reopen(in.path)
	if err != nil {
		return 0
	}
	defer again.file.Close()
	lines := lineCount(1)
	if _, err := io.CopyN(&lines, again.text, offset); err != nil && !errors.Is(err, io.EOF) {
		return 0
	}
	return int(lines)
}

type lineCount int

func (n *lineCount) Write(p []byte) (int, error) {
	*n += lineCount(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// finite turns the NaN and Infinity that Python writes, which are not JSON, into
// strings of the same length. Inspect's logs hold them in statistics that are
// not read; where a number is needed, a string is still an error.
type finite struct {
	in               *bufio.Reader
	inString, escape bool
	left             int // letters of the word that are still to rewrite
}

func (f *finite) Read(p []byte) (int, error) {
	n, err := f.in.Read(p)
	for i, c := range p[:n] {
		switch {
		case f.escape:
			f.escape = false
		case f.inString:
			f.escape, f.inString = c == '\\', c != '"'
		case f.left > 0:
			if f.left--; f.left == 0 {
				p[i] = '"'
			}
		case c == '"':
			f.inString = true
		case c == 'N':
			p[i], f.left = '"', len("NaN")-1
		case c == 'I':
			p[i], f.left = '"', len("Infinity")-1
		case c == '-' && f.infinityNext(p[i+1:n]):
			p[i] = ' '
		}
	}
	return n, err
}

func (f *finite) infinityNext(rest []byte) bool {
	if len(rest) == 0 {
		rest, _ = f.in.Peek(1) // the next Read meets the same error
	}
	return len(rest) > 0 && rest[0] == 'I'
}

// rewrittenNaN is the string that finite makes of NaN.
const rewrittenNaN = "a"
