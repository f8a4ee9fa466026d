package importer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

// A member is one key and value of a JSON object, with strings unquoted and trimmed,
// null empty, and anything else as it was written.
type member struct {
	key    []byte
	value  string
	column int // of the key, if the scanner's user has looked it up, or -1

	// text runs from the end of the value before to the end of this one. The value
	// starts at lead, and is left off if it could not be read.
	text []byte
	lead int
}

// startsWhole reports whether data starts with the member's key and all of its value.
func (m *member) startsWhole(data []byte) bool {
	n := len(m.text)
	return n > m.lead && n < len(data) && class[data[n]]&isWord == 0 && string(data[:n]) == string(m.text)
}

// A scanner splits JSON objects into members. Rows are wide, flat and mostly
// null, so it walks the outer level itself, and hands escapes and nested values to
// a general decoder. BenchmarkScanner holds the reason: that is over twice as fast
// as the decoder alone, and scanning is half the work of scoring a large file. It
// also lets a column judge Python's NaN, and JSON Lines go on after a bad line.
//
// An object in a list nearly always repeats the keys of the one before, and most of
// its values, so the scanner compares before it parses.
type scanner struct {
	known  []member // the latest at each place
	size   int      // of the latest object, in members
	parsed []int    // the places that did not repeat, since the scanner's user emptied this
	nested jsontext.Decoder
	buffer bytes.Buffer
}

// members returns those of the latest object.
func (s *scanner) members() []member { return s.known[:s.size] }

// object scans the object that starts data, and returns its length, or else how
// far it got. It fails with io.ErrUnexpectedEOF if data ends too soon.
func (s *scanner) object(data []byte) (i int, err error) {
	for k := 0; ; k++ {
		if k == len(s.known) {
			s.known = append(s.known, member{})
		}
		m, start := &s.known[k], i
		if s.size = k; m.startsWhole(data[i:]) {
			i += len(m.text)
			continue
		}
		if m.lead > 0 && bytes.HasPrefix(data[i:], m.text[:m.lead]) {
			i += m.lead
		} else {
			var closed bool
			if i, closed, err = s.newLead(data, i, m); closed || err != nil {
				return i, err
			}
		}
		var value []byte
		if value, i, err = s.value(data, skipSpace(data, i)); err != nil {
			return i, err
		}
		m.text, m.value = append(m.text[:m.lead], data[start+m.lead:i]...), string(bytes.TrimSpace(value))
		s.parsed = append(s.parsed, k)
	}
}

// newLead scans a member up to its value, unless the object closes first.
func (s *scanner) newLead(data []byte, start int, m *member) (i int, closed bool, err error) {
	if i = skipSpace(data, max(start, 1)); i < len(data) && data[i] == '}' {
		return i + 1, true, nil
	}
	if start > 0 {
		if i == len(data) || data[i] != ',' {
			return i, false, expected(data, i, "a comma or a closing brace")
		}
		i = skipSpace(data, i+1)
	}
	if i == len(data) || data[i] != '"' {
		return i, false, expected(data, i, "a key in double quotes")
	}
	key, i, err := s.text(data, i)
	if err != nil {
		return i, false, err
	}
	if i = skipSpace(data, i); i == len(data) || data[i] != ':' {
		return i, false, expected(data, i, "a colon")
	}
	i = skipSpace(data, i+1)
	*m = member{key: append(m.key[:0], key...), column: -1, text: append(m.text[:0], data[start:i]...), lead: i - start}
	return i, false, nil
}

func expected(data []byte, i int, what string) error {
	if i == len(data) {
		return io.ErrUnexpectedEOF
	}
	return fmt.Errorf("found %q where %s should be", data[i], what)
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && class[data[i]]&isSpace != 0 {
		i++
	}
	return i
}

const (
	isSpace = 1 << iota
	isWord  // may be part of a number or a literal
	isText  // stands for itself in a string
)

var class = func() (class [256]uint8) {
	for c := ' '; c < 0x7f; c++ {
		if c != '"' && c != '\\' {
			class[c] = isText
		}
		if c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '-' || c == '+' || c == '.' {
			class[c] |= isWord
		}
	}
	for _, c := range " \t\r\n" {
		class[c] |= isSpace
	}
	return class
}()

// notText looks at eight bytes at once. The lowest bit that it sets is in the
// first that is a quote, a backslash, a control character or not ASCII.
func notText(x uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (x | (x - ones*' ') | ((x ^ ones*'"') - ones) | ((x ^ ones*'\\') - ones)) & highs
}

func (s *scanner) text(data []byte, start int) (text []byte, end int, err error) {
	i := start + 1
	for ; i+8 <= len(data); i += 8 {
		if stops := notText(binary.LittleEndian.Uint64(data[i:])); stops != 0 {
			i += bits.TrailingZeros64(stops) / 8
			break
		}
	}
	for i < len(data) && class[data[i]]&isText != 0 {
		i++
	}
	if i < len(data) && data[i] == '"' {
		return data[start+1 : i], i + 1, nil
	}
	quoted, end, err := s.general(data, start)
	if err == nil {
		text, err = jsontext.AppendUnquote(nil, quoted)
	}
	return text, end, err
}

func (s *scanner) value(data []byte, start int) (value []byte, end int, err error) {
	if start == len(data) {
		return nil, start, io.ErrUnexpectedEOF
	}
	switch data[start] {
	case '"':
		return s.text(data, start)
	case '{', '[':
		return s.general(data, start)
	case 'n':
		if end = start + len("null"); end < len(data) && string(data[start:end]) == "null" {
			return nil, end, nil
		}
	}
	for end = start; end < len(data) && class[data[end]]&isWord != 0; {
		end++
	}
	if end == len(data) {
		return nil, end, io.ErrUnexpectedEOF
	}
	// Python writes NaN and Infinity. They pass as text, for the column to judge.
	switch word := data[start:end]; string(word) {
	case "true", "false", "NaN", "Infinity", "-Infinity":
		return word, end, nil
	default:
		if !isInteger(word) && !jsontext.Value(word).IsValid() {
			return nil, start, expected(data, start, "a value")
		}
		return word, end, nil
	}
}

func isInteger(word []byte) bool {
	for _, c := range word {
		if c < '0' || c > '9' {
			return false
		}
	}
	return len(word) == 1 || len(word) > 1 && word[0] != '0'
}

func (s *scanner) general(data []byte, start int) (raw []byte, end int, err error) {
	s.buffer = *bytes.NewBuffer(data[start:]) // the decoder reads a Buffer in place
	s.nested.Reset(&s.buffer)
	value, err := s.nested.ReadValue()
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, min(start+int(bad.ByteOffset), len(data)), bad.Err
	}
	return data[start : start+len(value)], start + len(value), err
}
