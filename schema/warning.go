package schema

import (
	"fmt"
	"slices"
)

// Warning is a reason to doubt a result, or a notice of what was left out of it.
// A release may reword its text, so programs should read its code.
type Warning struct {
	Code WarningCode `json:"code"`
	Text string      `json:"text"`
}

// WarningCode names a kind of [Warning], such as "few_tasks". A code keeps its
// spelling and meaning in every release; docs/warnings.md lists them all.
type WarningCode string

// Warningf returns a warning whose text is formatted as by [fmt.Sprintf].
func Warningf(code WarningCode, format string, args ...any) Warning {
	return Warning{Code: code, Text: fmt.Sprintf(format, args...)}
}

// String returns the text.
func (w Warning) String() string { return w.Text }

// Warnings are the warnings of one result, in the order that they arose. A result
// holds them as CodedWarnings, and their texts alone as Warnings.
type Warnings []Warning

// Has reports whether any of the warnings has that code.
func (ws Warnings) Has(code WarningCode) bool {
	return slices.ContainsFunc(ws, func(w Warning) bool { return w.Code == code })
}

// Texts returns each warning's text, or nil if there is none.
func (ws Warnings) Texts() []string {
	var texts []string
	for _, w := range ws {
		texts = append(texts, w.Text)
	}
	return texts
}
