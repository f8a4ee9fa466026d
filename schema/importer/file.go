package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/schema"
)

// headSize is how much of a file decides its format.
const headSize = 1 << 20

var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*([{\]]|$))`)

// An input is an open file, as UTF-8 text.
type input struct {
	path string
	file fs.File
	info fs.FileInfo
	head []byte
	text io.Reader // from the start

	reopen func(path string) (*input, error)
}

func (r *reader) open(path string) (*input, error) {
	file, err := r.fsys.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{path: path, file: file, reopen: r.open}
	if in.info, err = file.Stat(); err == nil {
		text := textfile.NewReader(bufio.NewReaderSize(file, 64<<10))
		in.head, err = io.ReadAll(io.LimitReader(text, headSize))
		in.text = io.MultiReader(bytes.NewReader(in.head), text)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return in, nil
}

// seekable returns the file itself, if it can be read in any order.
func (in *input) seekable() (*io.SectionReader, bool) {
	file, ok := in.file.(io.ReaderAt)
	return io.NewSectionReader(file, 0, in.info.Size()), ok && in.info.Mode().IsRegular()
}

// whole returns the file for reading in any order, from memory if need be.
func (in *input) whole() (*io.SectionReader, error) {
	if file, ok := in.seekable(); ok {
		return file, nil
	}
	data, err := in.readAll()
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func (in *input) readAll() ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(in.text, maxDocument+1))
	if int64(len(data)) > maxDocument {
		err = fmt.Errorf("%s: the file is larger than the limit of %d GiB for one that is held in memory", in.path, maxDocument>>30)
	}
	return data, err
}

func (r *reader) readFile(path string) error {
	in, err := r.open(path)
	if err != nil {
		return err
	}
	defer in.file.Close()
	if err := r.once(in); err != nil {
		return err
	}
	switch {
	case bytes.HasPrefix(in.head, []byte("PK\x03\x04")):
		return r.readArchive(in)
	case bytes.IndexByte(in.head[:min(len(in.head), 512)], 0) >= 0:
		return unrecognised(path, "this is not UTF-8 text: unpack it if it is compressed, or save it as CSV UTF-8")
	case jsonStart.Match(in.head):
		return r.readJSON(in)
	}
	return r.readDelimited(in)
}

// once refuses a file that has been read already, under any name.
func (r *reader) once(in *input) error {
	size := in.info.Size()
	same := func(other *input) bool {
		return os.SameFile(in.info, other.info) || filepath.Clean(in.path) == filepath.Clean(other.path)
	}
	if slices.ContainsFunc(r.files[size], same) {
		return fmt.Errorf("%s: the file is named twice, and would count twice", in.path)
	}
	if r.files == nil {
		r.files = map[int64][]*input{}
	}
	r.files[size] = append(r.files[size], &input{path: in.path, info: in.info})
	return nil
}

func (r *reader) readJSON(in *input) error {
	first, listed := outline(in.head)
	switch {
	case first["record"] == '"' && first["version"] == '0' && !listed, first["task"] == '{' && first["version"] == '0':
		if listed || !in.isLedger() {
			return r.readOwnRows(in)
		}
		return r.readLedger(in)
	case first.isEpisode():
		return r.readEpisodes(in)
	case !listed:
		if read := r.documentReader(first); read != nil {
			return read(in)
		}
		if key := wrappedList(first, r.opts.Columns); key != "" {
			return r.readWrapped(in, key)
		}
		if first.mayNest() && !isResults(first.roles(r.opts.Columns)) {
			if nested, err := r.readNested(in); nested {
				return err
			}
		}
	}
	return r.readObjects(in.path, newObjects(in.text))
}

func (r *reader) readObjects(path string, src *objects) error {
	c := &record{origin: schema.Origin{File: path}, decimal: savedtable.Point}
	return r.readTable(src.records(c), c)
}

// A shape is the kind of each member of a JSON object.
type shape map[string]jsontext.Kind

// outline returns the shape of the first object, as far as head holds it, and
// whether it is in a list. A member whose own "resolved" is a boolean has kind 'r'.
func outline(head []byte) (first shape, listed bool) {
	first = shape{}
	dec := jsontext.NewDecoder(bytes.NewBuffer(head), jsontext.AllowDuplicateNames(true))
	if listed = dec.PeekKind() == '['; listed {
		_, _ = dec.ReadToken() // it was just peeked
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		var key jsontext.Token
		if key, err = dec.ReadToken(); err != nil {
			break
		}
		name := key.String()
		first[name] = dec.PeekKind()
		var value jsontext.Value
		if value, err = dec.ReadValue(); len(first) == 1 && first[name] == '{' && hasVerdict(value) {
			first[name] = 'r'
		}
	}
	return first, listed
}

func hasVerdict(object []byte) bool {
	var report struct {
		Resolved *bool `json:"resolved"`
	}
	return json.Unmarshal(object, &report) == nil && report.Resolved != nil
}

// roles returns the columns that an object of this shape has for each role.
func (s shape) roles(chosen map[string]string) map[string][]string {
	c, err := withHeader(slices.Collect(maps.Keys(s)))
	if err != nil {
		return nil
	}
	return bind(c, chosen)
}

var wrapperKeys = []string{"results", "rows", "records", "data"}

// wrappedList returns the key under which an object that is not itself a record
// holds the list of them, as in {"results": [...]}, or "".
func wrappedList(s shape, chosen map[string]string) string {
	i := slices.IndexFunc(wrapperKeys, func(key string) bool { return s[key] == '[' })
	if i < 0 || isResults(s.roles(chosen)) {
		return ""
	}
	return wrapperKeys[i]
}

func (r *reader) readWrapped(in *input, key string) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(in.head), jsontext.AllowDuplicateNames(true))
	for dec.StackDepth() != 1 || dec.PeekKind() != '[' || dec.StackPointer().LastToken() != key {
		if _, err := dec.ReadToken(); err != nil {
			return fmt.Errorf("%s: bad JSON: %w", in.path, err)
		}
	}
	start := int(dec.InputOffset())
	start += bytes.IndexByte(in.head[start:], '[')
	if _, err := io.CopyN(io.Discard, in.text, int64(start)); err != nil {
		return err
	}
	src := newObjects(in.text)
	src.line, src.wrapped = 1+bytes.Count(in.head[:start], []byte("\n")), true
	return r.readObjects(in.path, src)
}
