package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/assay-eval/assay/internal/refdata"
)

// FuzzScanner holds the scanner to what a general decoder accepts and reads.
func FuzzScanner(f *testing.F) {
	f.Add([]byte(`{"a":1, "b\n" : "x\u00e9", "c":null,"d":{"e":[1.5e3,true]},"f":-0.5}`))
	f.Add([]byte(`{"a":01}`))
	f.Add([]byte(`{"a":12, "b\n" : 2.5,"a":3e1}`))
	f.Add([]byte(`{"a":1, "b\n" : 2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if !bytes.HasPrefix(data, []byte("{")) {
			return
		}
		// What it remembers of an earlier object must never change what it reads.
		var s scanner
		if _, err := s.object([]byte(`{"a":1, "b\n" : 2,"a":3}`)); err != nil {
			t.Fatal(err)
		}
		n, err := s.object(data)
		if err != nil {
			if jsontext.Value(data).IsValid() {
				t.Fatalf("refused valid JSON: %v", err)
			}
			return
		}
		var want map[string]json.RawMessage
		if err := json.Unmarshal(data[:n], &want); err != nil {
			if !bytes.Contains(data, []byte("NaN")) && !bytes.Contains(data, []byte("Infinity")) {
				t.Fatalf("accepted bad JSON: %v", err)
			}
			return
		}
		got := map[string]string{}
		for _, m := range s.members() {
			got[string(m.key)] = m.value
		}
		for key, raw := range want {
			var text string
			if json.Unmarshal(raw, &text) != nil {
				text = string(raw)
			}
			if got[key] != strings.TrimSpace(text) {
				t.Errorf("%q: got %q, want %q", key, got[key], text)
			}
		}
	})
}

func TestObjectsSpanTheBuffer(t *testing.T) {
	const object = "{\"n\": %d,\n\"text\": \"\\u00e9é\", \"list\": [1, {\"a\": null}], \"x\": 1.5e3}"
	var objects []string
	for i := range 20 {
		objects = append(objects, fmt.Sprintf(object, i))
	}
	for size := 1; size < 150; size++ {
		src := newObjects(iotest.HalfReader(strings.NewReader("[" + strings.Join(objects, ",\n") + "]")))
		src.buf = make([]byte, size)
		var c record
		for i := range objects {
			if err := src.next(&c); err != nil || c.origin.Line != 2*i+1 || strings.Join(c.cells, "|") != fmt.Sprintf(`%d|éé|[1, {"a": null}]|1.5e3`, i) {
				t.Fatalf("buffer of %d, object %d: line %d, %q, %v", size, i, c.origin.Line, c.cells, err)
			}
		}
		if err := src.next(&c); err != io.EOF { //nolint:errorlint // the source's contract is the bare value
			t.Fatalf("buffer of %d: got %v at the end", size, err)
		}
	}
}

// Whatever came before it, even a bad line, an object must give the cells that it gives alone.
func TestAnObjectIsReadAsIfAlone(t *testing.T) {
	pair := rapid.StringMatching(`"[abc]": ?(1|12|null|"x"|\[1\]|tru)`)
	object := rapid.Map(rapid.SliceOfN(pair, 0, 3), func(pairs []string) string { return "{" + strings.Join(pairs, ",") + "}\n" })
	read := func(src *objects, c *record) map[string]string {
		if src.next(c) != nil {
			return nil
		}
		cells := map[string]string{}
		for i, text := range c.cells {
			if text != "" {
				cells[c.columns[i].name] = text
			}
		}
		return cells
	}
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(object, 1, 12).Draw(t, "lines")
		src, c := newObjects(strings.NewReader(strings.Join(lines, ""))), new(record)
		for _, line := range lines {
			if got, want := read(src, c), read(newObjects(strings.NewReader(line)), new(record)); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s gives %q, and alone %q", line, got, want)
			}
		}
	})
}

// BenchmarkScanner splits ShallowSWE's published rows into members, beside the
// general decoder doing the same.
func BenchmarkScanner(b *testing.B) {
	data, err := os.ReadFile(refdata.Path(b, "shallowswe/site/rollouts.json"))
	if err != nil {
		b.Fatal(err)
	}
	b.Run("assay", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		var s scanner
		for b.Loop() {
			for rest := data; bytes.IndexByte(rest, '{') >= 0; {
				rest = rest[bytes.IndexByte(rest, '{'):]
				s.parsed = s.parsed[:0]
				n, err := s.object(rest)
				if rest = rest[n:]; err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("jsontext", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
			for err = nil; err == nil; {
				if dec.StackDepth() < 2 || dec.PeekKind() == '}' {
					_, err = dec.ReadToken()
				} else if _, err = dec.ReadValue(); err == nil {
					_, err = dec.ReadValue()
				}
			}
			if !errors.Is(err, io.EOF) {
				b.Fatal(err)
			}
		}
	})
}
