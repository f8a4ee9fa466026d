package scripted_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/scripted"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// firstRound returns a stand-in's replies up to its first submission, when every
// command prints that output.
func firstRound(t *testing.T, m scripted.Model, tk *task.Task, replicate int, seed uint64, output string) (replies []agent.Response) {
	t.Helper()
	client, err := m.Play(tk, replicate, seed)
	if err != nil {
		t.Fatal(err)
	}
	req := agent.Request{Messages: []agent.Message{{Role: agent.User, Text: tk.Instruction}}, MaxOutputTokens: 8192}
	for {
		reply, err := client.Complete(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		if replies = append(replies, reply); len(reply.Message.Calls) == 0 {
			return replies
		}
		req.Messages = append(req.Messages, reply.Message, agent.Message{Role: agent.User, Results: []agent.ToolResult{{Content: output}}})
	}
}

func TestAnAttemptDependsOnlyOnItsSeed(t *testing.T) {
	tk := tasktest.Load(t, nil)
	rapid.Check(t, func(rt *rapid.T) {
		m := scripted.Model{Name: "a", Skill: rapid.Float64Range(0, 1).Draw(rt, "skill"), Verbosity: rapid.Float64Range(1, 3).Draw(rt, "verbosity")}
		seed, other := rapid.Uint64().Draw(rt, "seed"), m
		other.Name = "b"
		replies := firstRound(t, m, tk, 0, seed, "")
		if !reflect.DeepEqual(replies, firstRound(t, m, tk, 0, seed, "took 0.01 s")) {
			rt.Fatal("a command's output changed the attempt")
		}
		var last schema.Usage
		for _, reply := range replies {
			u, _ := reply.Usage.Get()
			if u.Input <= 0 || u.Prompt() <= last.Total() || u.CacheRead > last.Prompt() || u.Reasoning.Or(0) > u.Output || reply.Resolved != "a" {
				rt.Fatalf("%+v cannot follow %+v", u, last)
			}
			last = u
		}
	})
}

func TestSkillAndVerbosity(t *testing.T) {
	const tasks = 1000
	tk := *tasktest.Load(t, nil)
	measure := func(m scripted.Model) (solved float64, total schema.Usage) {
		for i := range tasks {
			tk.Name = fmt.Sprint("task-", i)
			for _, reply := range firstRound(t, m, &tk, 0, 1, "") {
				total = total.Add(reply.Usage.Or(schema.Usage{}))
				if strings.Contains(fmt.Sprint(reply.Message.Calls), "echo 42") {
					solved++
				}
			}
		}
		return solved / tasks, total
	}
	// Difficulty is symmetric in the log of the odds, so a skill of a half averages a half.
	half, terse := measure(scripted.Model{Name: "m", Skill: 0.5})
	none, wordy := measure(scripted.Model{Name: "m", Verbosity: 3, Uncached: true})
	all, _ := measure(scripted.Model{Name: "m", Skill: 1})
	if none != 0 || all != 1 || math.Abs(half-0.5) > 0.05 {
		t.Errorf("skills of 0, 0.5 and 1 solved %v, %v and %v", none, half, all)
	}
	if wordy.Output < 3*terse.Output || wordy.CacheRead != 0 || terse.CacheRead < terse.Input {
		t.Errorf("the terse model used %+v, and the wordy, uncached one %+v", terse, wordy)
	}
}

func TestReplicatesAndSeedsDiffer(t *testing.T) {
	tk, m := tasktest.Load(t, nil), scripted.Model{Name: "m", Skill: 0.5}
	base := firstRound(t, m, tk, 0, 0, "")
	if reflect.DeepEqual(base, firstRound(t, m, tk, 1, 0, "")) || reflect.DeepEqual(base, firstRound(t, m, tk, 0, 1, "")) {
		t.Error("another replicate or seed gave the same attempt")
	}
}

func TestBadStandIns(t *testing.T) {
	tk := tasktest.Load(t, tasktest.Files{"solution/solve.sh": tasktest.Absent})
	for want, m := range map[string]scripted.Model{
		"needs a name":          {},
		"skill: 80":             {Name: "m", Skill: 80},
		"verbosity: NaN":        {Name: "m", Verbosity: math.NaN()},
		`script[1]: "ls"`:       {Name: "m", Script: []scripted.Action{"submit", "ls"}},
		"no reference solution": {Name: "m", Skill: 1},
		"no control":            {Name: "m", Script: []scripted.Action{scripted.Control}},
	} {
		if _, err := m.Play(tk, 0, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
