package mine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/mine"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

func TestReadDescriptions(t *testing.T) {
	read := func(text string) ([]mine.Description, error) {
		path := filepath.Join(t.TempDir(), "pulls.json")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return mine.ReadDescriptions(path)
	}
	want := []mine.Description{{Commit: "abcdef1", Number: 7, Title: "T", Body: "B"}}
	for _, text := range []string{
		`[{"number": 7, "title": "T", "body": "B", "mergeCommit": {"oid": "abcdef1"}}]`,
		"\ufeff" + `{"number": 7, "title": "T", "body": "B", "merge_commit_sha": "abcdef1", "mergeCommit": null}` + "\r\n\r\n",
		"{\n" + `"iid": 7, "title": "T", "description": "B", "commit": "abcdef1"}`,
	} {
		if got, err := read(text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                  "holds no description",
		"number,title\n7,T": "pulls.json:1: expected a JSON array",
		`{"number": 1, "title": "T"}` + "\n" + `{"number": 2, "ti`: "pulls.json:2:",
		`[{"number": "7", "title": "T"}]`:                          "expected a whole number",
		`[{"id": 7, "title": "T"}]`:                                `neither a "number" nor a "commit"`,
		`[{"commit": "abc", "title": "T"}]`:                        "is not a commit",
		`[{"number": 7, "text": "T"}]`:                             `neither a "title" nor a "body"`,
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestADescriptionMendsATerseMessage(t *testing.T) {
	r, opts := shellRepo(t)
	commit := r.commit("Fix bug (#8)", priceChange(2))
	expect(t, r.mine(opts), commit, mine.Review, mine.Terse)
	opts.Descriptions = []mine.Description{
		{Number: 8, Title: "Raise the price", Body: "<!-- Say why. -->\r\nFixes #3\r\n- [x] I ran the tests"},
		{Number: 3, Title: "Delivery loses money", Body: "It should cost at least 2."},
		{Number: 4, Title: "Another matter"},
	}
	const want = "Delivery loses money\n\nIt should cost at least 2.\n\nRaise the price"
	if got := load(t, opts, expect(t, r.mine(opts), commit, mine.Kept)).Instruction; got != want {
		t.Errorf("the instruction is %q", got)
	}
}

// standIn is a scripted editor, whose reply depends on the tests that it is shown.
type standIn map[string]string

func (s standIn) Complete(_ context.Context, req agent.Request) (agent.Response, error) {
	reply := agent.Response{Usage: schema.Some(schema.Usage{Output: 1000}), Resolved: "stand-in"}
	for shown, text := range s {
		if strings.Contains(req.Messages[0].Text, shown) {
			reply.Message.Text = text
		}
	}
	return reply, nil
}

func TestEditorUnderAWall(t *testing.T) {
	r, opts := shellRepo(t)
	garbled, unfair, mended := r.commit(dearer, priceChange(2)), r.commit(dearer, priceChange(3)), r.commit("Fix", priceChange(4))
	// Each call costs a cent.
	sheet, err := pricing.Parse([]byte(`{"version": 1, "date": "2026-01-01", "models": {"stand-in": {"input": 0, "output": 10}}}`))
	r.must(err)
	opts.Workers, opts.Editor = 1, &agent.Caller{Prices: sheet, Model: schema.Model{Name: "stand-in", MaxOutputTokens: 1000}, Client: standIn{
		"price >= 4": "```json\n" + `{"request": "Make delivery cost 4", "fair": true}` + "\n```",
		"price >= 3": `{"request": "Make delivery dearer", "fair": false, "reason": "No amount is given."}`,
		"price >= 2": "I cannot say.",
	}}
	if _, err := mine.Run(t.Context(), r.dir, opts); err == nil || !strings.Contains(err.Error(), "Options.MaxUSD") {
		t.Errorf("with no wall, the error is %v", err)
	}

	opts.MaxUSD = schema.Dollars(0.025)
	for range 2 { // the second run finds the money spent
		result, err := mine.Run(t.Context(), r.dir, opts)
		if !errors.Is(err, spend.ErrWall) || result.Count("tried") != 2 {
			t.Fatalf("%v, after\n%s", err, result)
		}
	}
	opts.MaxUSD = schema.Dollars(0.035)
	result := r.mine(opts)
	expect(t, result, garbled, mine.Review, mine.ModelLabelled)
	if why := expect(t, result, unfair, mine.Review, mine.ModelLabelled).Reasons[0].Message; !strings.Contains(why, "No amount") {
		t.Errorf("the reason is %q", why)
	}
	c := expect(t, result, mended, mine.Kept)
	task := load(t, opts, c)
	if task.Instruction != "Make delivery cost 4" || task.Metadata["instruction"] != "written and model-labelled by stand-in" || c.EditorCost != schema.Dollars(0.01) {
		t.Errorf("for %v, it asks %q, with %v", c.EditorCost, task.Instruction, task.Metadata)
	}
}
