package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// run runs a command. It calls release once the command holds the files itself.
func (s *spawner) run(req Request, files []*os.File, release func(), cancelled <-chan struct{}) Reply {
	who, err := lookUpUser(req.User)
	if err != nil {
		return Reply{Error: err.Error()}
	}
	if req.Env["HOME"] == "" {
		req.Env["HOME"] = who.home()
	}
	attr := &syscall.ProcAttr{Dir: req.Path, Sys: &syscall.SysProcAttr{Setsid: true, Credential: who.credential}}
	for _, key := range slices.Sorted(maps.Keys(req.Env)) {
		attr.Env = append(attr.Env, key+"="+req.Env[key])
	}
	for _, f := range files {
		attr.Files = append(attr.Files, f.Fd())
	}
	p, err := s.spawn(lookPath(req.Args[0], req.Path, req.Env["PATH"]), req.Args, attr)
	if err != nil {
		fmt.Fprintf(files[2], "cannot run %s in %s: %v\n", req.Args[0], req.Path, err)
		if errors.Is(err, fs.ErrNotExist) {
			return Reply{ExitCode: 127}
		}
		return Reply{ExitCode: 126}
	}
	release()
	select {
	case status := <-p.status:
		if status.Signaled() {
			return Reply{ExitCode: 128 + int(status.Signal())}
		}
		return Reply{ExitCode: status.ExitStatus()}
	case <-cancelled:
		p.kill()
		return Reply{ExitCode: 128 + int(syscall.SIGKILL), Killed: true}
	}
}

// lookPath returns "" for a program that is not found, which cannot be run.
func lookPath(name, dir, path string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		candidate := filepath.Join(folder, name)
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return candidate
		}
	}
	return ""
}
