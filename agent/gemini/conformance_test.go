package gemini_test

import (
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/gemini"
)

func TestConformance(t *testing.T) {
	agenttest.TestClient(t, agenttest.Config{API: agenttest.Gemini, New: gemini.New})
}

func TestDialects(t *testing.T) {
	agenttest.TestDialects(t, agenttest.Config{API: agenttest.Gemini, New: gemini.New})
}
