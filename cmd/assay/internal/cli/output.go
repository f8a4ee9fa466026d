package cli

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/assay-eval/assay/internal/table"
)

// printJSON writes a result for programs to read.
func (e Env) printJSON(v any) error {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(e.Stdout, table.PlainJSON(text.String()))
	return err
}

// plainLines keeps names quoted in a message from driving the terminal.
func plainLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = table.Plain(line)
	}
	return strings.Join(lines, "\n")
}
