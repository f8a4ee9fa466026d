// Package testoutput readies what tests printed for storage, and keeps it out of
// the places that get published.
package testoutput

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// Limit is how many bytes of one grading's output are kept, half from each end. It is
	// half of what a sandbox keeps of one command, so the sandbox's own cut, which could
	// split a secret, falls in the part that is dropped.
	Limit = 32 << 10

	// shortestSecret keeps a variable such as CI=true from blanking a common word.
	shortestSecret = 6

	secretMark = "[withheld]"
	covered    = 0xff // stands for each byte of a secret, and is in no valid text
)

// Keep returns the output as valid text, without the secrets and clipped to [Limit],
// and how many bytes were cut from its middle.
func Keep(output string, secrets []string) (kept string, omitted int64) {
	text := cover(output, secrets)
	if len(text) <= Limit {
		return marked(text), 0
	}
	from, to := Limit/2, len(text)-Limit/2
	for !utf8.RuneStart(text[from]) {
		from--
	}
	for !utf8.RuneStart(text[to]) {
		to++
	}
	omitted = printed(text[from:to])
	return fmt.Sprintf("%s\n[%d bytes omitted: the first and last %d KiB are kept]\n%s", marked(text[:from]), omitted, Limit>>11, marked(text[to:])), omitted
}

// Mask returns the text without the secrets.
func Mask(text string, secrets []string) string { return marked(cover(text, secrets)) }

// cover overwrites secrets and keeps the length, so that neither a cut nor another
// secret that overlaps one can leave a part of it behind.
func cover(text string, secrets []string) []byte {
	text = strings.ToValidUTF8(text, "\uFFFD")
	out := []byte(text)
	for _, secret := range secrets {
		if secret = strings.ToValidUTF8(strings.TrimSpace(secret), "\uFFFD"); len(secret) < shortestSecret {
			continue
		}
		for at := 0; ; at++ {
			i := strings.Index(text[at:], secret)
			if i < 0 {
				break
			}
			at += i
			copy(out[at:], bytes.Repeat([]byte{covered}, len(secret)))
		}
	}
	return out
}

// marked puts one mark in the place of each run of covered bytes.
func marked(text []byte) string { return strings.ToValidUTF8(string(text), secretMark) }

var sandboxCut = regexp.MustCompile(`\n\[(\d{1,15}) bytes omitted\]\n`)

// printed returns how long the text was before a sandbox clipped it.
func printed(text []byte) int64 {
	size := int64(len(text))
	for _, m := range sandboxCut.FindAllSubmatch(text, -1) {
		n, _ := strconv.ParseInt(string(m[1]), 10, 64) // 15 digits fit
		size += n - int64(len(m[0]))
	}
	return size
}

// A Quote is the part of an error's message that repeats what hidden tests printed.
// Wrap it with %w.
type Quote string

func (q Quote) Error() string { return string(q) }

// Unquoted returns the error's message without its [Quote].
func Unquoted(err error) string {
	quote, _ := errors.AsType[Quote](err)
	message := err.Error()
	if i := strings.LastIndex(message, string(quote)); i >= 0 {
		return message[:i] + message[i+len(quote):]
	}
	return message
}
