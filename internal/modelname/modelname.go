// Package modelname knows how providers date the names of their models.
package modelname

import (
	"regexp"
	"strings"
)

const (
	month = `(0[1-9]|1[0-2])`
	day   = `(0[1-9]|[12]\d|3[01])`
)

// date matches the end of gpt-5-mini-2025-08-07, claude-haiku-4-5-20251001 and its
// form with "@", gpt-4-0613, gemini-2.5-flash-preview-05-20, command-r-08-2024,
// mistral-large-2411 and gemini-2.0-flash-001.
var date = regexp.MustCompile(`[-@](20\d\d-?` + month + `-?` + day + `|` + month + `-?` + day + `|` + month + `-20\d\d|2\d` + month + `|00\d)$`)

// Undated returns the name without the date or revision at its end, if it has one.
func Undated(name string) string { return date.ReplaceAllString(name, "") }

// Answers reports whether a provider that is asked for one name may rightly answer
// with the other: the same, or a dated form of an undated name. An alias may end in
// "-latest" or "-0", and a gateway may leave out the vendor before a slash.
func Answers(asked, answered string) bool {
	if !strings.Contains(answered, "/") {
		asked = asked[strings.LastIndexByte(asked, '/')+1:]
	}
	stem := Undated(answered)
	if stem == answered {
		return asked == answered
	}
	return asked == answered || asked == stem || asked == stem+"-latest" || asked == stem+"-0"
}
