package importer_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/schema/importer"
)

// repeatSite writes ShallowSWE's published rows that many times, under new task
// names.
func repeatSite(b *testing.B, times int) (path string, size int64) {
	b.Helper()
	site, err := os.ReadFile(refdata.Path(b, "shallowswe/site/rollouts.json"))
	if err != nil {
		b.Fatal(err)
	}
	site = bytes.Trim(site, "[]\n")
	path = filepath.Join(b.TempDir(), "rollouts.json")
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w, before := bufio.NewWriter(f), "["
	for i := range times {
		fmt.Fprintf(w, "%s\n%s", before, bytes.ReplaceAll(site, []byte(`"task_id": "`), fmt.Appendf(nil, `"task_id": "%d-`, i)))
		before = ","
	}
	fmt.Fprint(w, "\n]\n")
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	return path, int64(times * len(site))
}

func drain(b *testing.B, path string, want int) {
	for b.Loop() {
		n := 0
		for _, err := range importer.Rows(importer.Options{}, path) {
			if n++; err != nil {
				b.Fatal(err)
			}
		}
		if n != want {
			b.Fatalf("%d rows, want %d", n, want)
		}
	}
}

func BenchmarkSiteRows(b *testing.B) {
	for _, times := range []int{10, 100} {
		b.Run(fmt.Sprintf("x%d", times), func(b *testing.B) {
			path, size := repeatSite(b, times)
			b.Run("assay", func(b *testing.B) {
				b.SetBytes(size)
				drain(b, path, 864*times)
			})
			b.Run("python-json.load", func(b *testing.B) {
				b.SetBytes(size)
				for b.Loop() {
					if err := exec.Command("python3", "-c", "import json,sys; json.load(open(sys.argv[1]))", path).Run(); err != nil {
						b.Skip(err)
					}
				}
			})
		})
	}
}

func BenchmarkTable(b *testing.B) {
	const rows = 100_000
	text := []byte("task,model,passed,cost\n")
	for i := range rows {
		text = fmt.Appendf(text, "task-%d,model-%d,%d,0.%04d\n", i/20, i%20, i%3%2, i%9973)
	}
	b.SetBytes(int64(len(text)))
	drain(b, save(b, "results.csv", string(text)), rows)
}
