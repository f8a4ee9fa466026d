// Package brief writes a task's instruction from the messages of a change, and
// judges whether it is fair: whether someone who sees only the instruction and the
// starting tree could pass the hidden tests, and would have to work to do so.
package brief

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/leak"
	"github.com/assay-eval/assay/internal/words"
)

// Beyond these counts an instruction is a listing, which someone should read first.
const (
	maxDeclarations = 30
	maxTexts        = 12
)

// A File is a text file that a change edits.
type File struct {
	leak.File
	AddedLines []int // from 0
}

// A Change is what an instruction is written from.
type Change struct {
	Messages      []string // the first gives the title
	Source, Tests []File

	// Failure is what the hidden tests print before the change, and Compiled says
	// whether they then compile or load.
	Failure  string
	Compiled bool

	// Known returns those of the names that the starting tree mentions.
	Known func(names []string) ([]string, error)
}

// A Brief is an instruction, in two parts.
type Brief struct {
	Request string // what the change's authors wrote
	Details string // the names and texts that the tests need and Request lacks

	// Each of these is empty, or says why the task may be unfair.
	Terse, Revealing, Private, Unexplained, Long string
}

// Instruction returns the whole instruction.
func (b Brief) Instruction() string {
	return strings.TrimSpace(cmp.Or(b.Request, "This change had no message.") + "\n\n" + b.Details)
}

// Write returns the instruction for a change.
func Write(c Change) (Brief, error) {
	source, tests := scanAll(c.Source), scanAll(c.Tests)
	b := Brief{Request: Request(c.Messages, c.Tests)}
	needed := neededDeclarations(source, tests, c)
	given := b.Request + "\n" + describe(needed)
	names, err := otherNames(source, tests, given, c.Known)
	if err != nil {
		return b, err
	}
	texts := neededTexts(source, tests, c.Failure, given)

	sections := unsaidBehaviour(source, tests, given)
	if len(needed) > 0 {
		sections = append(sections, "Other code will rely on these declarations, so keep their names and signatures.\n\n"+describe(needed))
	}
	if len(names) > 0 {
		sections = append(sections, "Other code will use these names: `"+strings.Join(names, "`, `")+"`.")
		b.Unexplained = "the tests use " + words.List(names) + ", and neither the message nor a declaration says what for"
	}
	if len(texts) > 0 {
		sections = append(sections, "Other code will rely on this exact text.\n\n"+describeTexts(texts))
	}
	b.Details = strings.Join(sections, "\n\n")

	var private []string
	for _, d := range needed {
		if d.private && !slices.Contains(private, d.name) {
			private = append(private, d.name)
		}
	}
	if len(private) > 0 {
		b.Private = "the tests reach into " + words.List(private) + ", so another design would fail them"
	}
	if len(needed) > maxDeclarations || len(texts) > maxTexts {
		b.Long = fmt.Sprintf("the tests need %s and %s spelt out", words.Count(len(needed), "declaration"), words.Count(len(texts), "exact text"))
	}
	if terse(b.Request) && !slices.ContainsFunc(needed, func(d declaration) bool { return d.doc != "" }) {
		b.Terse = fmt.Sprintf("%.80q does not say what should happen", b.Request)
	}
	b.Revealing = revelation(b.Request, source)
	return b, nil
}

// fenced returns text as a block of Markdown that nothing in it can end.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + text + "\n" + fence
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }
