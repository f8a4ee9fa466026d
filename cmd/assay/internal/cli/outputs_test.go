package cli

import (
	"io"
	"regexp"
	"testing"

	"github.com/spf13/pflag"
)

func TestEveryFlagThatWritesAFileIsChecked(t *testing.T) {
	writing := regexp.MustCompile("\\b(write|append|save)\\b[^`]* to `FILE`")
	for _, cmd := range (Env{Stdout: io.Discard, Stderr: io.Discard}).root().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if _, declared := f.Annotations[outputAnnotation]; writing.MatchString(f.Usage) && (!declared || cmd.PreRunE == nil) {
				t.Errorf("%s --%s writes a file: declare it with writes", cmd.Name(), f.Name)
			}
		})
	}
}
