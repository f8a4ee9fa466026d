package tools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/sandbox"
)

// Models expect Anthropic's bash tool to be one lasting shell. Each command
// gets a new shell that takes over the folder, exported variables and functions
// of the last, so that a command which hangs or exits cannot break the next.
const (
	sessionFile   = "/tmp/.bash_session"
	resumeSession = `. ` + sessionFile + ` 2>/dev/null; ` +
		`trap '{ declare -px; declare -f; printf "cd -- %q\n" "$PWD"; } 2>/dev/null >` + sessionFile + `' EXIT; `
)

func session(ctx context.Context, w *Workspace, a struct {
	Command *string `json:"command"`
	Restart bool    `json:"restart"`
}) (string, error) {
	switch {
	case a.Restart:
		_, err := w.helper(ctx, sandbox.Command{}, "rm -f "+sessionFile)
		return "The shell was restarted.", err
	case a.Command == nil:
		return "", missing("command")
	}
	return w.shell(ctx, resumeSession+*a.Command)
}

type editorArgs struct {
	Command    string  `json:"command"`
	Path       string  `json:"path"`
	ViewRange  []int   `json:"view_range"`
	FileText   *string `json:"file_text"`
	Old        *string `json:"old_str"`
	New        string  `json:"new_str"`
	InsertLine *int    `json:"insert_line"`
	InsertText string  `json:"insert_text"`
}

func editor(ctx context.Context, w *Workspace, a editorArgs) (string, error) {
	if a.Path == "" {
		return "", missing("path")
	}
	switch a.Command {
	case "view":
		return viewPath(ctx, w, a)
	case "create":
		if a.FileText == nil {
			return "", missing("file_text")
		}
		return "Wrote " + a.Path + ".", w.write(ctx, a.Path, *a.FileText)
	case "str_replace":
		if a.Old == nil {
			return "", missing("old_str")
		}
		return w.replace(ctx, a.Path, *a.Old, a.New, false)
	case "insert":
		return insert(ctx, w, a)
	}
	return "", malformed(fmt.Sprintf("There is no command %q. The commands are view, create, str_replace and insert.", a.Command))
}

func viewPath(ctx context.Context, w *Workspace, a editorArgs) (string, error) {
	const listFolder = `[ ! -d "$1" ] || { cd -- "$1" && find "$PWD" -maxdepth 2 \( ! -path "$PWD" -name '.*' -prune -o -print \) | sort; }`
	folder, err := w.helper(ctx, sandbox.Command{MaxOutput: w.MaxOutput}, listFolder, a.Path)
	if err != nil || len(folder.Head) > 0 {
		return text(folder.String()), err
	}
	r := a.ViewRange
	switch {
	case len(r) == 0:
		return w.view(ctx, a.Path, 1, 0)
	case len(r) != 2 || r[0] < 1 || (r[1] != -1 && r[1] < r[0]):
		return "", failure("view_range takes a first line, from 1, and a last line or -1.")
	}
	return w.view(ctx, a.Path, r[0], r[1]-r[0]+1)
}

func insert(ctx context.Context, w *Workspace, a editorArgs) (string, error) {
	added := cmp.Or(a.InsertText, a.New) // its name in earlier versions of the tool
	switch {
	case a.InsertLine == nil:
		return "", missing("insert_line")
	case added == "":
		return "", missing("insert_text")
	}
	content, err := w.read(ctx, a.Path)
	if err != nil {
		return "", err
	}
	lines, at := slices.Collect(strings.Lines(content)), *a.InsertLine
	if at < 0 || at > len(lines) {
		return "", failf("insert_line must be from 0 to %d.", len(lines))
	}
	before := strings.Join(lines[:at], "")
	content = endLine(before) + endLine(added) + content[len(before):]
	return "Edited " + a.Path + ".", w.write(ctx, a.Path, content)
}

func endLine(s string) string {
	if s == "" || strings.HasSuffix(s, "\n") {
		return s
	}
	return s + "\n"
}
