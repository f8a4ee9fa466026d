package openai_test

import (
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/openai"
)

func TestChatConformance(t *testing.T) {
	agenttest.TestClient(t, agenttest.Config{API: agenttest.Chat, New: openai.NewChat})
}

func TestChatDialects(t *testing.T) {
	agenttest.TestDialects(t, agenttest.Config{API: agenttest.Chat, New: openai.NewChat})
}

func TestResponsesConformance(t *testing.T) {
	agenttest.TestClient(t, agenttest.Config{API: agenttest.Responses, New: openai.NewResponses})
}

func TestResponsesDialects(t *testing.T) {
	agenttest.TestDialects(t, agenttest.Config{API: agenttest.Responses, New: openai.NewResponses})
}
