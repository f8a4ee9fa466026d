package anthropic_test

import (
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/agent/anthropic"
)

func TestConformance(t *testing.T) {
	agenttest.TestClient(t, agenttest.Config{API: agenttest.Messages, New: anthropic.New})
}

func TestDialects(t *testing.T) {
	agenttest.TestDialects(t, agenttest.Config{API: agenttest.Messages, New: anthropic.New})
}
