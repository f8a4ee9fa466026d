package table

import "strings"

// Page is paragraphs and tables for people to read, as text or as Markdown.
type Page struct {
	Markdown bool
	blocks   []string
}

// String returns the page, with a blank line between its blocks.
func (p *Page) String() string { return strings.Join(p.blocks, "\n") }

// Title adds a heading, which must be in our own words: it is not escaped.
func (p *Page) Title(title string) {
	if p.Markdown {
		title = "## " + title
	}
	p.blocks = append(p.blocks, title+"\n")
}

// Say adds a block with each sentence on a line of its own. Markdown would run
// those together, so there several make a list.
func (p *Page) Say(sentences ...string) { p.lines(p.Markdown && len(sentences) > 1, sentences) }

// List adds a block with a bullet for each item.
func (p *Page) List(items ...string) { p.lines(true, items) }

func (p *Page) lines(bullets bool, texts []string) {
	escape, bullet := Plain, ""
	if p.Markdown {
		escape = EscapeMarkdown
	}
	if bullets {
		bullet = "- "
	}
	var b strings.Builder
	for _, text := range texts {
		if text != "" {
			b.WriteString(bullet + escape(text) + "\n")
		}
	}
	if b.Len() > 0 {
		p.blocks = append(p.blocks, b.String())
	}
}

// Table adds a table, under its title if it has one.
func (p *Page) Table(title string, t *Table) {
	switch {
	case p.Markdown && title != "":
		p.blocks = append(p.blocks, "### "+EscapeMarkdown(title)+"\n", t.Markdown())
	case p.Markdown:
		p.blocks = append(p.blocks, t.Markdown())
	case title != "":
		p.blocks = append(p.blocks, Plain(title)+"\n"+t.Text())
	default:
		p.blocks = append(p.blocks, t.Text())
	}
}
