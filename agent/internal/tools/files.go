package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

var (
	fileParam = param{name: "file_path", kind: "string", description: "The file's path."}
	dirParam  = param{name: "dir_path", kind: "string", description: "The folder to look in. The default is the project's.", optional: true}
)

type fileArgs struct {
	Path       string  `json:"file_path"`
	Content    *string `json:"content"`
	Old        *string `json:"old_string"`
	New        *string `json:"new_string"`
	ReplaceAll bool    `json:"replace_all"`
	Offset     int     `json:"offset"`
	Limit      int     `json:"limit"`
}

// onFile is takes for a tool that needs a file's path.
func onFile(run func(context.Context, *Workspace, fileArgs) (string, error)) func(context.Context, *Workspace, []byte) (string, error) {
	return takes(func(ctx context.Context, w *Workspace, a fileArgs) (string, error) {
		if a.Path == "" {
			return "", missing("file_path")
		}
		return run(ctx, w, a)
	})
}

func readTool(name string) Tool {
	return Tool{
		Name: name, Description: "Read a text file, with line numbers.",
		Parameters: object(fileParam,
			param{name: "offset", kind: "integer", description: "The first line to read, from 1.", optional: true},
			param{name: "limit", kind: "integer", description: "How many lines to read.", optional: true}),
		run: onFile(func(ctx context.Context, w *Workspace, a fileArgs) (string, error) {
			return w.view(ctx, a.Path, max(a.Offset, 1), a.Limit)
		}),
	}
}

func writeTool(name string) Tool {
	return Tool{
		Name: name, Description: "Create a file, or replace all of its contents.",
		Parameters: object(fileParam, param{name: "content", kind: "string", description: "The file's new contents."}),
		run: onFile(func(ctx context.Context, w *Workspace, a fileArgs) (string, error) {
			if a.Content == nil {
				return "", missing("content")
			}
			return "Wrote " + a.Path + ".", w.write(ctx, a.Path, *a.Content)
		}),
	}
}

func editTool(name string) Tool {
	return Tool{
		Name: name, Description: "Replace text in a file. It must match exactly, and only once unless replace_all is set.",
		Parameters: object(fileParam,
			param{name: "old_string", kind: "string", description: "The text to replace."},
			param{name: "new_string", kind: "string", description: "What to put in its place."},
			param{name: "replace_all", kind: "boolean", description: "Replace every match.", optional: true}),
		run: onFile(func(ctx context.Context, w *Workspace, a fileArgs) (string, error) {
			switch {
			case a.Old == nil:
				return "", missing("old_string")
			case a.New == nil:
				return "", missing("new_string")
			}
			return w.replace(ctx, a.Path, *a.Old, *a.New, a.ReplaceAll)
		}),
	}
}

type searchArgs struct {
	Pattern string `json:"pattern"`
	Dir     string `json:"dir_path"`
	Include string `json:"include"`
}

func grepTool(name string) Tool {
	// grep exits 1 when nothing matches, which is no failure.
	const script = `grep -rnIE --exclude-dir=.git --include="$3" -e "$1" -- "$2"; [ $? -le 1 ]`
	return Tool{
		Name: name, Description: "List the lines that match an extended regular expression.",
		Parameters: object(dirParam,
			param{name: "pattern", kind: "string", description: "The regular expression."},
			param{name: "include", kind: "string", description: "Search only files with such names, like *.go.", optional: true}),
		run: takes(func(ctx context.Context, w *Workspace, a searchArgs) (string, error) {
			if a.Pattern == "" {
				return "", missing("pattern")
			}
			return w.list(ctx, script, a.Pattern, cmp.Or(a.Dir, "."), cmp.Or(a.Include, "*"))
		}),
	}
}

func globTool() Tool {
	const script = `cd -- "$2" || exit; shopt -s globstar nullglob; IFS=; for f in $1; do [ ! -e "$f" ] || printf '%s\n' "$f"; done`
	return Tool{
		Name: "glob", Description: "List the paths that match a pattern.",
		Parameters: object(dirParam, param{name: "pattern", kind: "string", description: "A pattern such as src/**/*.go."}),
		run: takes(func(ctx context.Context, w *Workspace, a searchArgs) (string, error) {
			if a.Pattern == "" {
				return "", missing("pattern")
			}
			return w.list(ctx, script, a.Pattern, cmp.Or(a.Dir, "."))
		}),
	}
}

func listTool() Tool {
	return Tool{
		Name: "list_directory", Description: "List what a folder holds.", Parameters: object(dirParam),
		run: takes(func(ctx context.Context, w *Workspace, a searchArgs) (string, error) {
			return w.list(ctx, `ls -Ap -- "$1"`, cmp.Or(a.Dir, "."))
		}),
	}
}

// view numbers count lines from first, or all the rest if count is not positive.
func (w *Workspace) view(ctx context.Context, path string, first, count int) (string, error) {
	content, err := w.read(ctx, path)
	if err != nil || content == "" {
		return "The file is empty.", err
	}
	var b strings.Builder
	n := 0
	for line := range strings.Lines(content) {
		if n++; n >= first && (count <= 0 || n-first < count) {
			fmt.Fprintf(&b, "%6d\t%s", n, line)
		}
	}
	if first > n {
		return "", failf("%s has only %d lines.", path, n)
	}
	return w.clip(b.String()), nil
}

func (w *Workspace) replace(ctx context.Context, path, old, replacement string, all bool) (string, error) {
	if old == "" {
		return "", failure("The text to replace is empty.")
	}
	content, err := w.read(ctx, path)
	if err != nil {
		return "", err
	}
	switch n := strings.Count(content, old); {
	case n == 0:
		return "", failf("The text to replace is not in %s.", path)
	case n > 1 && !all:
		return "", failf("The text to replace occurs %d times in %s. Include more of what surrounds it.", n, path)
	case len(content)+n*(len(replacement)-len(old)) > 2*maxFile:
		return "", failf("That would make %s larger than %d MiB. Use the shell.", path, 2*maxFile>>20)
	}
	return "Edited " + path + ".", w.write(ctx, path, strings.ReplaceAll(content, old, replacement))
}
