// Package status keeps a line on the terminal that says a silent command is at
// work. Every command gets it, so none has to know whether it will be slow.
package status

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	patience = time.Second // of silence, before the line shows
	tick     = 200 * time.Millisecond
)

// Line is the last line of a terminal. A nil Line shows nothing.
type Line struct {
	terminal io.Writer
	rows     atomic.Int64

	mu      sync.Mutex
	command string    // empty when there is nothing to show
	began   time.Time // when the command did
	spoke   time.Time // when it last wrote
	midLine bool      // its last write, such as a progress bar, holds the line
	width   int       // of what is drawn
}

// New returns the line of a terminal.
func New(terminal io.Writer) *Line { return &Line{terminal: terminal} }

// Start shows that the command is at work whenever it is silent, until [Line.Stop].
func (l *Line) Start(command string) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.command, l.began, l.spoke = command, time.Now(), time.Now()
	time.AfterFunc(patience, l.draw)
}

// Stop clears the line for good.
func (l *Line) Stop() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clear()
	l.command = ""
}

// CountRow adds one to the rows that the command has read.
func (l *Line) CountRow() {
	if l != nil {
		l.rows.Add(1)
	}
}

func (l *Line) draw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.command == "" {
		return
	}
	time.AfterFunc(tick, l.draw)
	if l.midLine || time.Since(l.spoke) < patience {
		return
	}
	text := fmt.Sprintf("%s: working for %v", l.command, time.Since(l.began).Truncate(time.Second))
	if rows := l.rows.Load(); rows > 0 {
		text += fmt.Sprintf(", %d rows read", rows)
	}
	l.width = max(l.width, len(text))
	fmt.Fprintf(l.terminal, "\r%-*s", l.width, text)
}

// clear uses no escape code, so it suits every terminal.
func (l *Line) clear() {
	if l.width > 0 {
		fmt.Fprint(l.terminal, "\r", strings.Repeat(" ", l.width), "\r")
		l.width = 0
	}
}

// Write writes a message to the terminal, in place of the line.
func (l *Line) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clear()
	if len(p) > 0 {
		l.spoke, l.midLine = time.Now(), p[len(p)-1] != '\n'
	}
	return l.terminal.Write(p)
}

// Results returns a writer for the command's results. Their first byte stops the
// line, since a pager may have the terminal from then on.
func (l *Line) Results(w io.Writer) io.Writer { return results{l, w} }

type results struct {
	line *Line
	io.Writer
}

func (r results) Write(p []byte) (int, error) {
	r.line.Stop()
	return r.Writer.Write(p)
}
