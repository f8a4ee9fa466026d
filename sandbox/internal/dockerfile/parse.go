// Package dockerfile builds a task's image on any back end that can run
// commands, copy files and commit the result.
package dockerfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/assay-eval/assay/internal/textfile"
)

// maxSize bounds a Dockerfile or .dockerignore.
const maxSize = 1 << 20

// supported lists the instructions, each with its flags.
var supported = map[string][]string{
	"FROM": {"platform"}, "ARG": nil, "ENV": nil, "WORKDIR": nil, "RUN": nil, "USER": nil,
	"COPY": {"from", "chown", "chmod", "link"},
}

// A file is a parsed Dockerfile.
type file struct {
	lex     *shell.Lex
	globals []*instruction   // the ARGs before the first FROM
	stages  [][]*instruction // each starts with its FROM
}

type instruction struct {
	where    string // file and line
	name     string
	args     []string
	json     bool
	flags    map[string]string
	heredocs []parser.Heredoc
}

func (in *instruction) fault(err error) error {
	return fmt.Errorf("%s: %s: %w", in.where, in.name, err)
}

// readLines returns a file's text with every line ending as a line feed.
func readLines(path string) (io.Reader, error) {
	text, err := textfile.Read(path, maxSize)
	return strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), err
}

func parse(path string) (*file, error) {
	text, err := readLines(path)
	if err != nil {
		return nil, err
	}
	result, err := parser.Parse(text)
	if located := (*parser.LocationError)(nil); errors.As(err, &located) && len(located.Locations) > 0 && len(located.Locations[0]) > 0 {
		return nil, fmt.Errorf("%s:%d: %w", path, max(1, located.Locations[0][0].Start.Line), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &file{lex: shell.NewLex(result.EscapeToken)}
	for _, node := range result.AST.Children {
		in, err := newInstruction(path, node)
		switch last := len(f.stages) - 1; {
		case err != nil:
			return nil, err
		case in.name == "FROM":
			f.stages = append(f.stages, []*instruction{in})
		case last >= 0:
			f.stages[last] = append(f.stages[last], in)
		case in.name == "ARG":
			f.globals = append(f.globals, in)
		default:
			return nil, in.fault(errors.New("only ARG may come before the first FROM"))
		}
	}
	if len(f.stages) == 0 {
		return nil, fmt.Errorf("%s: there is no FROM line", path)
	}
	return f, nil
}

func newInstruction(path string, node *parser.Node) (*instruction, error) {
	in := &instruction{
		where: fmt.Sprintf("%s:%d", path, node.StartLine), name: strings.ToUpper(node.Value),
		json: node.Attributes["json"], flags: map[string]string{}, heredocs: node.Heredocs,
	}
	flags, ok := supported[in.name]
	if !ok {
		return nil, fmt.Errorf("%s: the instruction %.40q is not supported; use FROM, ARG, ENV, WORKDIR, COPY, RUN and USER, or build the image elsewhere and name it in docker_image", in.where, in.name)
	}
	for _, flag := range node.Flags {
		key, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		if !slices.Contains(flags, key) {
			return nil, in.fault(fmt.Errorf("the flag --%s is not supported; remove it", key))
		}
		in.flags[key] = value
	}
	for arg := node.Next; arg != nil; arg = arg.Next {
		in.args = append(in.args, arg.Value)
	}
	switch n := len(in.args); {
	case n == 0 || in.name == "COPY" && n < 2:
		return nil, in.fault(errors.New("an argument is missing"))
	case in.name == "FROM" && n != 1 && (n != 3 || !strings.EqualFold(in.args[1], "as")):
		return nil, in.fault(errors.New("write FROM IMAGE or FROM IMAGE AS NAME"))
	case in.name == "COPY" && len(in.heredocs) > 0:
		return nil, in.fault(errors.New("a here-document is not supported; use RUN cat <<EOF >FILE"))
	}
	return in, nil
}

// command returns the program and arguments of a RUN.
func (in *instruction) command() ([]string, error) {
	if in.json {
		return in.args, nil
	}
	script := in.args[0]
	if len(in.heredocs) == 1 && parser.MustParseHeredoc(script) != nil {
		if script = in.heredocs[0].Content; in.heredocs[0].Chomp {
			script = parser.ChompHeredocContent(script)
		}
		if strings.HasPrefix(script, "#!") {
			return nil, errors.New("a here-document that starts with #! is not supported; name the interpreter, as in RUN python3 <<EOF")
		}
	} else {
		for _, doc := range in.heredocs {
			script += "\n" + doc.Content + doc.Name
		}
	}
	return []string{"/bin/sh", "-c", script}, nil
}
