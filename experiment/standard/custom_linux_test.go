package standard_test

import (
	"context"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

func TestAFolderRefusesAnotherVerifierOrAgent(t *testing.T) {
	dir := t.TempDir()
	run := func(grader, version string) error {
		_, err := standard.Run(t.Context(), "../../examples/starter/experiment.toml", dir, standard.Options{Edit: func(c *experiment.Config) {
			c.Tasks, c.Models, c.Preflight = []string{"tasks/newest-release"}, []experiment.ModelConfig{{Provider: "scripted", Model: "stand-in-large"}}, new(false)
			c.Verifier = &verifier.Custom{Name: grader, Verifier: verifier.Func(func(context.Context, verifier.Submission) (verifier.Verdict, error) {
				return verifier.Verdict{Passed: true}, nil
			})}
			c.Agent.Custom = agent.Func(schema.Agent{Name: "idle", Version: version}, func(context.Context, *agent.Session, string) error { return nil })
		}})
		return err
	}
	for _, c := range []struct{ grader, version, refusal string }{{"a", "1", ""}, {"a", "1", ""}, {"b", "1", "verifier"}, {"a", "2", "version"}} {
		if err := run(c.grader, c.version); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
