package memory_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"slices"
	"syscall"
	"testing"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/memory"
)

func Example() {
	provider := memory.Provider{
		Files: map[string]string{"notes.txt": "kept in memory"},
		Exec: func(_ context.Context, box *memory.Sandbox, cmd sandbox.Command) (sandbox.Result, error) {
			text, err := box.ReadFile(cmd.Args[1]) // every command is cat
			return sandbox.Result{Stdout: sandbox.Output{Head: text}}, err
		},
	}
	box, err := provider.Start(context.Background(), sandbox.Spec{})
	if err != nil {
		log.Fatal(err)
	}
	res, err := box.Exec(context.Background(), sandbox.Command{Args: []string{"cat", "/app/notes.txt"}})
	fmt.Println(res.Stdout, err)
	// Output: kept in memory <nil>
}

func start(t *testing.T, files map[string]string) *memory.Sandbox {
	t.Helper()
	box, err := memory.Provider{Files: files}.Start(t.Context(), sandbox.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	return box.(*memory.Sandbox)
}

func TestCopiesKeepTheContractsNames(t *testing.T) {
	from, to := start(t, map[string]string{"src/a.go": "a", "/app2/other": "no"}), start(t, nil)
	var archive bytes.Buffer
	if err := from.CopyOut(t.Context(), "/app", &archive); err != nil {
		t.Fatal(err)
	}
	var names []string
	for r := tar.NewReader(bytes.NewReader(archive.Bytes())); ; {
		h, err := r.Next()
		if err != nil {
			break
		}
		names = append(names, h.Name)
	}
	if want := []string{"app/", "app/src/", "app/src/a.go"}; !slices.Equal(names, want) {
		t.Errorf("the archive holds %q, want %q", names, want)
	}
	if err := to.CopyIn(t.Context(), "/new/place", &archive); err != nil {
		t.Fatal(err)
	}
	if got, err := to.ReadFile("/new/place/app/src/a.go"); string(got) != "a" {
		t.Errorf("read %q, %v", got, err)
	}
	if err := from.CopyOut(t.Context(), "/nothing", io.Discard); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing path gave %v", err)
	}
	if err := from.WriteFile("src/a.go/b", nil); !errors.Is(err, syscall.ENOTDIR) {
		t.Errorf("writing below a file gave %v", err)
	}
}

func TestForkAndParentAreApart(t *testing.T) {
	parent := start(t, map[string]string{"dir/a": "1"})
	forked, err := parent.Fork(t.Context(), sandbox.ForkOptions{})
	if err != nil {
		t.Fatal(err)
	}
	fork := forked.(*memory.Sandbox)
	parent.RemoveAll("dir")
	if _, err := parent.ReadFile("dir/a"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a removed file gave %v", err)
	}
	if err := errors.Join(parent.Close(t.Context()), parent.Close(t.Context())); err != nil {
		t.Error(err)
	}
	if got, err := fork.ReadFile("dir/a"); string(got) != "1" {
		t.Errorf("the fork has %q, %v", got, err)
	}
	if _, err := parent.Exec(t.Context(), sandbox.Command{}); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a closed sandbox gave %v", err)
	}
}
