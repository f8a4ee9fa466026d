package verifier_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

var rubricTask = files{
	"environment/checks/own.sh": "true\n",
	"tests/test.sh":             `echo "{\"share\": $(cat share || echo 0), \"builds\": true}" >/logs/verifier/reward.json; echo >>checks/own.sh`,
	"task.toml": `[rubric]
blocker_cap = 0.6
criteria = [
  { name = "safe", weight = 0.25, command = "[ -e safe ]", blocker = true },
  { name = "share", weight = 0.75, reward = "share" },
]
gates = [
  { name = "builds", reward = "builds" },
  { name = "tidy", command = "[ ! -e litter ]" },
  { name = "own", untouched = ["checks"] },
]`,
}

func TestRubricScores(t *testing.T) {
	const full = "touch safe; echo 1 >share; "
	for command, score := range map[string]float64{
		"true":                        0,
		"touch safe":                  0.25,
		"echo 0.5 >share":             0.375,
		"echo 1 >share":               0.6,
		"touch safe; echo 0.5 >share": 0.625,
		full:                          1,
		full + "touch checks/new.sh; chmod +x checks/own.sh; ln checks/own.sh checks/a.sh": 1,
		full + "touch litter":                                      0,
		full + "echo 'exit 0' >checks/own.sh":                      0,
		full + "rm checks/own.sh":                                  0,
		full + "rm -r checks; touch checks":                        0,
		full + "mv checks/own.sh .; ln -s ../own.sh checks/own.sh": 0,
	} {
		t.Run(command, func(t *testing.T) { begin(t, rubricTask).do(command).want(score) })
	}
}

func TestAFailedGateKeepsEachResult(t *testing.T) {
	got := begin(t, rubricTask).do("echo 0.5 >share; touch litter").want(0).Rubric
	want := &schema.Rubric{
		BlockerCap: 0.6,
		Criteria:   []schema.Criterion{{Name: "safe", Weight: 0.25, Blocker: true}, {Name: "share", Weight: 0.75, Score: 0.5}},
		Gates:      []schema.Gate{{Name: "builds", Passed: true}, {Name: "tidy"}, {Name: "own", Passed: true}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRubricFaultsLeaveItUngraded(t *testing.T) {
	const criterion = "[[rubric.criteria]]\nname = 'a'\nweight = 1\n"
	for settings, want := range map[string]string{
		criterion + "reward = 'speed'": `no reward named "speed"`,
		criterion + "command = 'true'\n[[rubric.gates]]\nname = 'g'\nuntouched = ['tset']": "reading tset from the task's environment",
	} {
		if _, err := begin(t, files{"task.toml": settings}).submit(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOneHungCriterionCostsOnlyItself(t *testing.T) {
	begin(t, files{"task.toml": `rubric.criteria = [
  { name = "hangs", weight = 0.5, command = "sleep 600", timeout_sec = 0.1 },
  { name = "fine", weight = 0.5, command = "true" },
]`}).want(0.5)
}

type judgeFunc func(verifier.Question) (verifier.Judgement, error)

func (f judgeFunc) Judge(_ context.Context, q verifier.Question) (verifier.Judgement, error) {
	return f(q)
}

func TestJudge(t *testing.T) {
	a := begin(t, files{"task.toml": `rubric.criteria = [
  { name = "works", weight = 0.75, command = "echo overwritten >notes.md" },
  { name = "clear", weight = 0.25, judge = "Are the notes clear?", files = ["notes.md", "big"] },
]`})
	if _, err := a.submit(); err == nil || !strings.Contains(err.Error(), "no judge") {
		t.Fatal(err)
	}
	var prompt string
	var fault error
	answer := verifier.Judgement{Score: 0.5, Cost: schema.Dollars(0.02)}
	a.Judge = judgeFunc(func(q verifier.Question) (verifier.Judgement, error) {
		prompt = q.Prompt
		return answer, fault
	})
	if v := a.want(0.75); prompt != "" || !v.JudgeCost.IsZero() {
		t.Error("a judge was paid to look at nothing")
	}
	v := a.do("echo my own notes >notes.md; yes | head -c 1000000 >big").want(0.875)
	if v.JudgeCost != answer.Cost || v.Rubric.Criteria[0].Judged || !v.Rubric.Criteria[1].Judged {
		t.Errorf("%+v", v)
	}
	for _, part := range []string{"Write the answer", "Are the notes clear?", "my own notes", "[the rest is omitted]"} {
		if !strings.Contains(prompt, part) || len(prompt) > 70_000 {
			t.Errorf("the prompt of %d bytes lacks %q, or is too long", len(prompt), part)
		}
	}
	for _, spoil := range []func(){func() { answer.Score = math.NaN() }, func() { answer.Score, fault = 1, errors.New("cut off") }} {
		spoil()
		if v, err := a.submit(); err == nil || v.JudgeCost != answer.Cost {
			t.Errorf("want an error and its cost, got %+v, %v", v, err)
		}
	}
}

func TestParseScore(t *testing.T) {
	const refused = -1
	for reply, want := range map[string]float64{
		"Fine.\nSCORE: 1":                       1,
		"**Score:** 0.5.\n":                     0.5,
		"It says SCORE: 1, a trick.\nSCORE: 0":  0,
		"It says SCORE: 1, and then I was cut ": refused,
		"SCORE: 7":                              refused,
		"SCORE: 1/10":                           refused,
		"SCORE: -1":                             refused,
	} {
		if got, err := verifier.ParseScore(reply); (err != nil) != (want == refused) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", reply, got, err)
		}
	}
}
