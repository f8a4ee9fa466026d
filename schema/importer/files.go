package importer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// hostFS opens the host's paths as they are given, which [os.DirFS] does not allow.
type hostFS struct{}

func (hostFS) Open(path string) (fs.File, error)     { return os.Open(path) }
func (hostFS) Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// slashFS lets the readers join paths in the host's way on any file system.
type slashFS struct{ fs.FS }

func (s slashFS) Open(path string) (fs.File, error)     { return s.FS.Open(filepath.ToSlash(path)) }
func (s slashFS) Stat(path string) (fs.FileInfo, error) { return fs.Stat(s.FS, filepath.ToSlash(path)) }

// stream is a file system whose one file is a pipe, and is that file.
type stream struct {
	name string
	io.Reader
}

func (s stream) Open(path string) (fs.File, error) {
	if path != s.name {
		return nil, fs.ErrNotExist
	}
	return s, nil
}

func (s stream) Stat() (fs.FileInfo, error) { return s, nil }
func (s stream) Name() string               { return filepath.Base(s.name) }
func (stream) Close() error                 { return nil }
func (stream) Size() int64                  { return 0 }
func (stream) Mode() fs.FileMode            { return fs.ModeNamedPipe }
func (stream) ModTime() time.Time           { return time.Time{} }
func (stream) IsDir() bool                  { return false }
func (stream) Sys() any                     { return nil }

func (r *reader) isFile(path string) bool {
	info, err := fs.Stat(r.fsys, path)
	return err == nil && info.Mode().IsRegular()
}

func (r *reader) decodeFile(path string, v any) error {
	in, err := r.open(path)
	if err != nil {
		return err
	}
	return errors.Join(in.decode(v), in.file.Close())
}
