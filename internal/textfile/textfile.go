// Package textfile reads the files that users write and save by hand.
package textfile

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns r as UTF-8, honouring and dropping a byte order mark.
func NewReader(r io.Reader) io.Reader { return &reader{in: r} }

// A reader spares text that has no mark the transformer's copying.
type reader struct {
	in      io.Reader
	started bool
}

func (r *reader) Read(p []byte) (int, error) {
	if !r.started {
		buffered := bufio.NewReader(r.in)
		first, err := buffered.Peek(1)
		if err != nil {
			return 0, err
		}
		if r.in, r.started = buffered, true; first[0] >= utf8.RuneSelf {
			r.in = transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
		}
	}
	return r.in.Read(p)
}

// Read returns a file's text as UTF-8, and refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(NewReader(f), limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d bytes", path, limit)
	}
	return data, nil
}
