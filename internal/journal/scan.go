package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/assay-eval/assay/internal/textfile"
)

// Scan calls visit with each line that is not blank, numbered from 1. The bytes
// are valid only during the call. It reports whether it skipped a torn last
// line, and puts the file's name and the line before an error of visit's.
func Scan(name string, r io.Reader, visit func(number int, line []byte) error) (torn bool, err error) {
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Buffer(make([]byte, 256<<10), MaxLine)
	unended := false
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		unended = advance > 0 && data[advance-1] != '\n'
		return advance, line, err
	})
	number := 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		switch {
		case len(line) == 0:
		case unended && isTorn(line):
			torn = true
		default:
			if err := visit(number, line); err != nil {
				return false, fmt.Errorf("%s:%d: %w", name, number, err)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return false, fmt.Errorf("%s:%d: the line is longer than the limit of %d bytes", name, number+1, MaxLine)
	}
	return torn, lines.Err()
}

// isTorn reports whether a last line with no newline is what a crash leaves: the
// start of a record, with or without the zeros of blocks that were never filled.
func isTorn(tail []byte) bool {
	tail = bytes.Trim(tail, "\x00")
	if len(tail) == 0 {
		return true
	}
	var record json.RawMessage
	err := json.NewDecoder(bytes.NewReader(tail)).Decode(&record)
	return tail[0] == '{' && errors.Is(err, io.ErrUnexpectedEOF)
}
