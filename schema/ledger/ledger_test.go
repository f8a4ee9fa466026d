package ledger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

func row(id string) schema.Row {
	return schema.Row{ID: id, Task: schema.Task{Name: "tâche"}, Model: schema.Model{Name: "m"}, Stop: schema.StopFailed}
}

func line(id string) string {
	data, _ := json.Marshal(row(id))
	return string(data) + "\n"
}

func folder(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, ledger.FileName), []byte(text), 0o666))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ids(t *testing.T, path string) string {
	t.Helper()
	var got string
	for r, err := range ledger.Rows(path) {
		must(t, err)
		got += r.ID
	}
	return got
}

func appendRow(t *testing.T, dir, id string) {
	t.Helper()
	w, err := ledger.Open(dir)
	must(t, err)
	must(t, w.Append(row(id)))
	must(t, w.Close())
}

func TestFirstFormatOpens(t *testing.T) {
	got, err := ledger.Read("testdata/ledger-v1.jsonl")
	must(t, err)
	if len(got.Rows) != 2 || got.Rows[0].Void != "the step cap was raised" || got.Rows[1].Void != "" {
		t.Fatalf("rows: %+v", got.Rows)
	}
	if b := got.Rows[1]; b.Origin.Line != 4 || string(b.Unknown) != `{"later":{"x":1}}` || b.Cost.List != schema.Some(schema.Nanos(3_500_000)) {
		t.Errorf("second row: %+v", b)
	}
	if a, b := got.Rows[0].Limits.Steps, got.Rows[1].Limits.Steps; a != 2 || b != 12 {
		t.Errorf("step caps %d and %d, want 2, and 12 as carried", a, b)
	}
	if len(got.Episodes) != 1 || !got.Episodes[0].Passed() {
		t.Errorf("episodes: %+v, want only the one whose row stands", got.Episodes)
	}
}

func TestLastLineTornAtEveryByte(t *testing.T) {
	last := line("b")
	for cut := 1; cut < len(last); cut++ {
		dir := folder(t, line("a")+last[:cut]+strings.Repeat("\x00", cut%2*9*min(1, len(last)-1-cut)))
		want := "a"
		if cut == len(last)-1 {
			want = "ab" // only the newline is missing
		}
		got, err := ledger.Read(dir)
		if err != nil || got.Torn != (want == "a") || ids(t, dir) != want {
			t.Fatalf("cut at %d: %+v, %v", cut, got, err)
		}
		if cut%16 == 0 || want == "ab" {
			appendRow(t, dir, "c")
			if got := ids(t, dir); got != want+"c" {
				t.Fatalf("cut at %d, then appended: %q", cut, got)
			}
		}
	}
}

func TestDamageIsReportedByLine(t *testing.T) {
	for text, want := range map[string]string{
		line("a") + line("b")[:20] + "\n" + line("c"):  ":2: the line is damaged",
		line("a") + line("b")[:20] + "\n":              ":2: the line is damaged",
		line("a") + "\nnot json":                       ":3: the line is damaged",
		`{"version":2,"task":7}` + "\n":                ":1: this row has format version 2",
		`{"task":{"name":"t"}}` + "\n":                 ":1: this is not an Assay row",
		`{"record":"retire","version":2}` + "\n":       ":1: this retire record has format version 2",
		`{"record":"retire","version":1,"rows":["a"]}`: `:1: the retire record has no "reason"`,
	} {
		if _, err := ledger.Read(folder(t, text)); err == nil || !strings.Contains(err.Error(), ledger.FileName+want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSavedByAnEditor(t *testing.T) {
	dir := folder(t, "\ufeff"+strings.ReplaceAll(line("a")+"\n"+line("b"), "\n", "\r\n"))
	appendRow(t, dir, "c")
	if got := ids(t, dir); got != "abc" {
		t.Errorf("got %q", got)
	}
}

func TestSecondWriterIsRefused(t *testing.T) {
	dir := t.TempDir()
	w, err := ledger.Open(dir)
	must(t, err)
	if _, err := ledger.Open(dir); !errors.Is(err, ledger.ErrLocked) {
		t.Fatalf("got %v, want ErrLocked", err)
	}
	must(t, w.Close())
	if w.Append(row("a")) == nil {
		t.Error("a closed writer took a row")
	}
	appendRow(t, dir, "b")
}

func TestConcurrentAppendsAreAllKept(t *testing.T) {
	dir := t.TempDir()
	w, err := ledger.Open(dir)
	must(t, err)
	defer w.Close()
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			if err := w.Append(row(fmt.Sprint(i))); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	seen := map[string]bool{}
	for r, err := range ledger.Rows(dir) {
		must(t, err)
		seen[r.ID] = true
	}
	if len(seen) != 200 {
		t.Errorf("read %d of 200 rows", len(seen))
	}
}
