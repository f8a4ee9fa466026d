package modelname_test

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/modelname"
)

func TestAnswers(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"m m", "gpt-5-mini gpt-5-mini-2025-08-07", "gpt-4 gpt-4-0613", "claude-haiku-4-5 claude-haiku-4-5-20251001",
			"claude-haiku-4-5 claude-haiku-4-5@20251001", "claude-sonnet-4-0 claude-sonnet-4-20250514",
			"claude-3-5-haiku-latest claude-3-5-haiku-20241022", "gemini-2.0-flash gemini-2.0-flash-001",
			"mistral-large-latest mistral-large-2411", "command-r command-r-08-2024",
			"openai/gpt-5 openai/gpt-5-2025-08-07", "openai/gpt-5 gpt-5-2025-08-07", "models/gemini-2.5-pro gemini-2.5-pro",
		},
		false: {
			"gpt-5 gpt-5-mini", "gpt-5 gpt-5-mini-2025-08-07", "gpt-5-mini gpt-5-2025-08-07", "gpt-4 gpt-4-1106-preview",
			"claude-opus-4 claude-opus-4-1-20250805", "claude-opus-4 claude-opus-4-1", "llama3-8b llama3-8b-8192",
			"gpt-4o-2024-05-13 gpt-4o-2024-08-06", "gpt-4o-2024-05-13 gpt-4o", "a/m b/m-2025-08-07", "m-latest m", "m m-2025-13-40",
		},
	} {
		for _, pair := range pairs {
			if asked, answered, _ := strings.Cut(pair, " "); modelname.Answers(asked, answered) != want {
				t.Errorf("asked for %s and answered by %s: want %t", asked, answered, want)
			}
		}
	}
}
