package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// A page holds plain text and numbers. Only the template makes markup of them.
type page struct {
	Title    string
	Answer   answer
	Sections []section
	Attempts attemptIndex
}

type section struct {
	ID, Title string
	Blocks    []block
}

// A block is one thing in a section, with an optional heading and lead.
type block struct {
	Heading string
	Text    string
	Folded  bool   // shown on request
	Class   string // "roomy" to leave it off a phone, or "unprinted"

	List    []string
	Table   *grid
	Bars    *bars
	Scatter *scatter
	Heat    *heat
	Chooser *chooser
	Duels   []duel
}

// numbered is an item of a list or a menu.
type numbered struct {
	Number int
	Text   string
}

func (s *section) add(b block) { s.Blocks = append(s.Blocks, b) }

func (s *section) say(format string, args ...any) { s.add(block{Text: fmt.Sprintf(format, args...)}) }

func (p page) write(w io.Writer) error {
	t, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	// The policy is a second wall: it lets our one script run, and nothing load.
	sum := sha256.Sum256([]byte(pageJS))
	return t.Execute(w, struct {
		page
		CSS    template.CSS
		JS     template.JS
		Policy string
	}{p, template.CSS(pageCSS), template.JS(pageJS),
		"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"})
}
