package program

import (
	"cmp"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// An installation is a CLI as the host has it.
type installation struct {
	version string
	mounts  []sandbox.Mount // of its own files alone, and never of a folder that it shares

	lacksHelper bool // it is Codex, without codexHelper
}

const (
	geminiScript    = "bundle/gemini.js"
	codexHelper     = "codex-code-mode-host" // runs the commands of newer models,
	codexScriptTool = "exec"                 // which are offered this tool in place of a shell
)

// find locates the CLI, whether npm installed it or it is a lone executable.
func (c Config) find() (found installation, err error) {
	program := c.program()
	file, err := resolve(cmp.Or(c.Path, program.executable))
	if err != nil {
		return found, fmt.Errorf(`%s is not installed: run "npm install -g %s", or give its path (%w)`, c.CLI, program.npm, err)
	}
	pkg, version := npmPackage(file, program.npm)
	if program.native == "" {
		found.version = version
		found.mounts, err = geminiMounts(pkg)
		return found, err
	}
	if pkg != "" && !forLinux(file) { // it is npm's launcher
		file = cmp.Or(nativeOf(pkg, program.native), file)
	}
	if !forLinux(file) {
		return found, fmt.Errorf(`%s is not a program for Linux, as the sandbox needs: run "npm install --os=linux --libc=glibc --ignore-scripts %s" in a new folder, and give node_modules/.bin/%s there as the path`,
			file, program.npm, program.executable)
	}
	if version == "" {
		version, err = askVersion(file)
	}
	lacksHelper := program.executable == "codex" && !exists(filepath.Join(filepath.Dir(file), codexHelper))
	return installation{version, nativeMounts(file, program.executable), lacksHelper}, err
}

// resolve returns the file that a command leads to.
func resolve(command string) (string, error) {
	file, err := exec.LookPath(command)
	if err == nil {
		file, err = filepath.Abs(file)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(file)
}

func forLinux(file string) bool {
	f, err := elf.Open(file)
	return err == nil && f.Close() == nil
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// npmPackage returns the folder and version of the package that holds the file, if
// it has that name.
func npmPackage(file, name string) (dir, version string) {
	dir = filepath.Dir(filepath.Dir(file))
	var manifest struct{ Name, Version string }
	data, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if err != nil || json.Unmarshal(data, &manifest) != nil || manifest.Name != name {
		return "", ""
	}
	return dir, manifest.Version
}

// nativeOf looks for a package's executable wherever Node would look for its package.
func nativeOf(pkg, pattern string) string {
	pattern = strings.ReplaceAll(pattern, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	for dir := pkg; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		modules := filepath.Join(dir, "node_modules")
		if names, _ := fs.Glob(os.DirFS(modules), pattern); len(names) > 0 {
			file, _ := resolve(filepath.Join(modules, names[0]))
			return file
		}
	}
	return ""
}

func nativeMounts(file, executable string) []sandbox.Mount {
	bin := filepath.Dir(file)
	if executable == "codex" && filepath.Base(file) == executable && exists(filepath.Join(bin, "..", "codex-package.json")) {
		return []sandbox.Mount{{Source: filepath.Dir(bin), Target: programDir}}
	}
	mounts := []sandbox.Mount{{Source: file, Target: programDir + "/bin/" + executable}}
	if helper := filepath.Join(bin, codexHelper); executable == "codex" && exists(helper) {
		mounts = append(mounts, sandbox.Mount{Source: helper, Target: programDir + "/bin/" + codexHelper})
	}
	return mounts
}

// geminiMounts brings the host's Node too, since an image's may be missing or old.
func geminiMounts(pkg string) ([]sandbox.Mount, error) {
	if pkg == "" || !exists(filepath.Join(pkg, geminiScript)) {
		return nil, errors.New("gemini-cli must be the npm package @google/gemini-cli: give the path of its " + geminiScript)
	}
	node, err := resolve("node")
	if err != nil || !forLinux(node) {
		return nil, errors.New("gemini-cli needs Node 20 or later: put the node executable for Linux first on PATH, and not a version manager's script")
	}
	return []sandbox.Mount{{Source: pkg, Target: programDir + "/gemini"}, {Source: node, Target: programDir + "/node"}}, nil
}

var versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+[\w.+-]*`)

// askVersion runs the program on the host, with an empty home and none of the keys.
func askVersion(file string) (string, error) {
	home, err := os.MkdirTemp("", "assay-agent-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, file, "--version")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "OPENCODE_DISABLE_MODELS_FETCH=1"}
	out, err := cmd.Output()
	if version := versionNumber.Find(out); err == nil && version != nil {
		return string(version), nil
	}
	return "", fmt.Errorf("%s does not tell its version: %w", file, cmp.Or(err, fmt.Errorf("it printed %.80q", out)))
}
