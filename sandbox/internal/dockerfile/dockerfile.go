// Package dockerfile builds a task's Dockerfile inside any sandbox.
package dockerfile

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/assay-eval/assay/internal/textfile"
)

const maxSize = 1 << 20

// File is a parsed Dockerfile and its context.
type File struct {
	// From is the base image's reference.
	From string

	path    string
	text    []byte
	escape  rune
	globals map[string]string // the ARGs above FROM
	steps   []*parser.Node
	context *buildContext
}

// Load reads the Dockerfile in dir. It refuses, by name, whatever it cannot build.
func Load(dir string) (*File, error) {
	f := &File{path: filepath.Join(dir, "Dockerfile"), globals: map[string]string{}}
	var err error
	if f.text, err = textfile.Read(f.path, maxSize); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(bytes.NewReader(f.text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	f.escape = parsed.EscapeToken
	for _, node := range parsed.AST.Children {
		if err := f.add(node); err != nil {
			return nil, f.at(node, err)
		}
	}
	if f.From == "" {
		return nil, fmt.Errorf("%s: there is no FROM", f.path)
	}
	f.context, err = loadContext(dir)
	return f, err
}

func (f *File) at(node *parser.Node, err error) error {
	return fmt.Errorf("%s:%d: %s: %w", f.path, node.StartLine, strings.ToUpper(node.Value), err)
}

func (f *File) add(node *parser.Node) (err error) {
	flags, known := map[string][]string{
		"from": nil, "arg": nil, "env": nil, "workdir": nil, "user": nil, "run": nil, "copy": {"--chown", "--chmod"},
	}[strings.ToLower(node.Value)]
	if !known {
		return errors.New("the instruction is not supported: use only FROM, ARG, ENV, WORKDIR, COPY, RUN and USER")
	}
	for _, flag := range node.Flags {
		if name, _, _ := strings.Cut(flag, "="); !slices.Contains(flags, name) {
			return fmt.Errorf("%s is not supported", name)
		}
	}
	switch {
	case node.Next == nil:
		return errors.New("it needs an argument")
	case len(node.Heredocs) > 0 && !is(node, "run"):
		return errors.New("a here-document is supported only in RUN")
	case is(node, "from") && f.From != "":
		return errors.New("a second stage is not supported")
	case is(node, "from"):
		f.From, err = f.expand(node.Next.Value, f.globals)
	case f.From != "":
		f.steps = append(f.steps, node)
	case is(node, "arg"):
		err = f.declare(node, f.globals, f.globals)
	default:
		return errors.New("only ARG may stand above FROM")
	}
	return err
}

func is(node *parser.Node, instruction string) bool {
	return strings.EqualFold(node.Value, instruction)
}

func words(node *parser.Node) (words []string) {
	for n := node.Next; n != nil; n = n.Next {
		words = append(words, n.Value)
	}
	return words
}

func (f *File) expand(word string, vars map[string]string) (string, error) {
	var list []string
	for key, value := range vars {
		list = append(list, key+"="+value)
	}
	expanded, _, err := shell.NewLex(f.escape).ProcessWord(word, shell.EnvsFromSlice(list))
	return expanded, err
}

// declare adds an ARG line's values to args. One with no value takes the global's.
func (f *File) declare(node *parser.Node, args, vars map[string]string) (err error) {
	for _, word := range words(node) {
		if name, value, ok := strings.Cut(word, "="); ok {
			if args[name], err = f.expand(value, vars); err != nil {
				return err
			}
		} else if global, ok := f.globals[name]; ok {
			args[name] = global
		}
	}
	return nil
}
