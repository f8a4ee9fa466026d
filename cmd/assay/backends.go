package main

import (
	"github.com/assay-eval/assay/agent/anthropic"
	"github.com/assay-eval/assay/agent/gemini"
	"github.com/assay-eval/assay/agent/openai"
	"github.com/assay-eval/assay/experiment"
)

// backends returns every adapter and sandbox that the command links.
func backends() experiment.Backends {
	return experiment.Backends{
		Adapters: map[string]experiment.Adapter{
			"anthropic":   anthropic.New,
			"gemini":      gemini.New,
			"openai":      openai.NewResponses,
			"openai-chat": openai.NewChat,
		},
		Sandboxes: sandboxes,
	}
}
