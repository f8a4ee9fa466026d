package pricing_test

import (
	"testing"

	"github.com/assay-eval/assay/internal/refdata"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

func published(t *testing.T, name string) *pricing.Sheet {
	t.Helper()
	s, err := pricing.Load(refdata.Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestPublishedCasesAroundTheLongContextThreshold(t *testing.T) {
	var want struct {
		Cases []struct {
			Model  string
			Input  int64             `json:"input_tokens"`
			Read   int64             `json:"cache_read_tokens"`
			Write  int64             `json:"cache_write_tokens"`
			Output int64             `json:"output_tokens"`
			Peak   schema.Opt[int64] `json:"peak_context_tokens"`
			USD    schema.USD
		} `json:"price_cases"`
	}
	refdata.JSON(t, "shallowswe/expected.json", &want)
	s := published(t, "shallowswe/prices/openai-2026-07-06.json")
	if len(want.Cases) != 5 {
		t.Fatalf("%d cases, want 5", len(want.Cases))
	}
	for _, c := range want.Cases {
		usage := schema.Usage{Input: max(0, c.Input-c.Read-c.Write), CacheRead: c.Read, CacheWrite: c.Write, Output: c.Output}
		got := s.PriceRow(schema.Row{Model: schema.Model{Name: c.Model}, Usage: schema.Some(usage), PeakContext: c.Peak})
		if got.Cost.List != schema.Some(c.USD) {
			t.Errorf("%+v: got %v %s", c, got.Cost.List, got.Cost.Unpriced)
		}
	}
}

func TestPublishedSheetKeepsArmsAndControl(t *testing.T) {
	s := published(t, "shunt/models.json")
	l, err := s.Lookup(schema.Model{Name: "gpt-5-mini"})
	if err != nil || l.DefaultArm != "medium" || len(l.Arms) != 3 || s.Contents().ControlModel != "kimi-k3" {
		t.Errorf("got %+v, %v, control %q", l, err, s.Contents().ControlModel)
	}
}
