package backends_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/internal/enginetest"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/sandbox/containerd"
	"github.com/assay-eval/assay/sandbox/docker"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onEach runs a test on each back end. Those with a daemon need ASSAY_INTEGRATION.
func onEach(t *testing.T, test func(*testing.T, verifier.Sandboxes)) {
	onDaemon := func(t *testing.T, provider sandbox.Provider) {
		image := enginetest.NewRegistry(t).Push("tools", enginetest.Image(t))
		test(t, verifier.Sandboxes{Provider: provider, Images: map[string]string{sandbox.HostImage: image}})
	}
	t.Run("namespace", func(t *testing.T) { test(t, tasktest.Sandboxes(t)) })
	t.Run("containerd", func(t *testing.T) {
		provider, err := containerd.New(t.Context(), containerd.Options{Address: enginetest.Containerd(t), Namespace: "assay-test"})
		must(t, err)
		defer provider.Close()
		onDaemon(t, provider)
	})
	t.Run("docker", func(t *testing.T) {
		provider, err := docker.New(t.Context(), docker.Options{Host: enginetest.Docker(t), Network: "host"})
		must(t, err)
		defer provider.Close()
		onDaemon(t, provider)
	})
}

// play has a stand-in run the commands, and submit.
func play(t *testing.T, boxes verifier.Sandboxes, job *task.Task, commands ...string) schema.Row {
	t.Helper()
	box, err := boxes.Start(t.Context(), job)
	must(t, err)
	defer func() { must(t, box.Close(context.Background())) }()
	standIn := scripted.Model{Name: "careless"}
	for _, command := range commands {
		standIn.Script = append(standIn.Script, scripted.Bash(command))
	}
	model, err := standIn.Identity()
	must(t, err)
	model.MaxOutputTokens = 1000
	result, _ := agent.Run(t.Context(), agent.Attempt{
		Task: job, Sandbox: box, Verifier: verifier.New(verifier.Options{Sandboxes: boxes}),
		Caller: agent.Caller{Client: standIn, Model: model}, Limits: schema.Limits{Submissions: 1, Steps: 10},
	})
	return result.Row
}

func TestCarelessAgents(t *testing.T) {
	onEach(t, func(t *testing.T, boxes verifier.Sandboxes) {
		job := tasktest.Load(t, nil)
		for name, commands := range map[string][]string{
			"folder removed":      {"rm -rf /app", "echo 42 >answer.txt"},
			"file in its place":   {"rm -rf /app; touch /app", "rm /app; mkdir /app; echo 42 >/app/answer.txt"},
			"no command is rerun": {"printf 4 >>/tmp/n; rm -rf /app; absent", "echo $(cat /tmp/n)2 >answer.txt"},
		} {
			if row := play(t, boxes, job, commands...); !row.Passed {
				t.Errorf("%s: the stop is %s: %s", name, row.Stop, row.Detail)
			}
		}
		// Its gate has the tree copied out as well as forked.
		job = tasktest.Load(t, tasktest.Files{"tests/test.sh": tasktest.Absent, "task.toml": `[rubric]
criteria = [{ name = "right", weight = 1, command = "test -e answer.txt" }]
gates = [{ name = "kept", untouched = ["/app"] }]`})
		// The second tree's paths are longer than the kernel takes in one piece.
		for _, name := range []string{"d", "deeper"} {
			dig := fmt.Sprintf("for i in {1..15}; do p=$(printf '%s/%%.0s' {1..100}); mkdir -p $p && cd $p; done; touch end", name)
			if row := play(t, boxes, job, dig); row.Stop != schema.StopFailed {
				t.Errorf("1,500 folders named %s: the stop is %s: %.300s ... %s", name, row.Stop, row.Detail, row.Detail[max(0, len(row.Detail)-100):])
			}
		}
	})
}
