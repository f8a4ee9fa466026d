package schema_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/schema"
)

func TestRubricByHand(t *testing.T) {
	rubric := func(blocker, gate float64) schema.Rubric {
		return schema.Rubric{
			BlockerCap: 0.6,
			Criteria:   []schema.Criterion{{Weight: 0.2, Score: blocker, Blocker: true}, {Weight: 0.5, Score: 1}, {Weight: 0.3, Score: 0.5}},
			Gates:      []schema.Gate{{Passed: true}, {Passed: gate == 1}},
		}
	}
	for _, c := range []struct{ blocker, gate, weighted, capped, score float64 }{
		{1, 1, 0.85, 0.85, 0.85},
		{0.5, 1, 0.75, 0.6, 0.6},
		{0, 1, 0.65, 0.6, 0.6},
		{1, 0, 0.85, 0.85, 0},
	} {
		r := rubric(c.blocker, c.gate)
		if math.Abs(r.Weighted()-c.weighted)+math.Abs(r.Capped()-c.capped)+math.Abs(r.Score()-c.score) > 1e-12 {
			t.Errorf("%+v: got %v, %v, %v", c, r.Weighted(), r.Capped(), r.Score())
		}
	}
}

var rubrics = rapid.Custom(func(t *rapid.T) schema.Rubric {
	r := schema.Rubric{BlockerCap: rapid.Float64Range(0.01, 0.99).Draw(t, "cap")}
	total := 0.0
	for range rapid.IntRange(1, 26).Draw(t, "criteria") {
		c := schema.Criterion{
			Weight:  float64(rapid.IntRange(1, 100).Draw(t, "weight")),
			Score:   rapid.OneOf(rapid.Just(1.0), rapid.Float64Range(0, 1)).Draw(t, "score"),
			Blocker: rapid.IntRange(0, 4).Draw(t, "blocker") == 0,
		}
		r.Criteria, total = append(r.Criteria, c), total+c.Weight
	}
	for i := range r.Criteria {
		r.Criteria[i].Weight /= total
	}
	for range rapid.IntRange(0, 3).Draw(t, "gates") {
		r.Gates = append(r.Gates, schema.Gate{Passed: rapid.IntRange(0, 4).Draw(t, "passed") > 0})
	}
	return r
})

func TestRubricScoreIsInUnitInterval(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if s := rubrics.Draw(t, "rubric").Score(); !(s >= 0 && s <= 1) {
			t.Fatalf("score %v", s)
		}
	})
}

func TestRubricScoreNeverFallsWhenACriterionRises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rubrics.Draw(t, "rubric")
		before := r.Score()
		r.Criteria = slices.Clone(r.Criteria)
		c := &r.Criteria[rapid.IntRange(0, len(r.Criteria)-1).Draw(t, "which")]
		c.Score = rapid.Float64Range(c.Score, 1).Draw(t, "higher")
		if r.Score() < before {
			t.Fatalf("the score fell from %v to %v", before, r.Score())
		}
	})
}

func TestRubricFailedGateGivesZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rubrics.Draw(t, "rubric")
		r.Gates = slices.Insert(r.Gates, rapid.IntRange(0, len(r.Gates)).Draw(t, "where"), schema.Gate{})
		if r.Score() != 0 {
			t.Fatalf("score %v", r.Score())
		}
	})
}

func TestRubricFullMarksAreExactlyOneAndABlockerCaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rubrics.Draw(t, "rubric")
		r.Gates = nil
		for i := range r.Criteria {
			r.Criteria[i].Score = 1
		}
		if r.Score() != 1 {
			t.Fatalf("full marks score %v", r.Score())
		}
		r.Criteria[0].Blocker, r.Criteria[0].Score = true, 0.999
		if r.Score() > r.BlockerCap {
			t.Fatalf("score %v is above the cap %v", r.Score(), r.BlockerCap)
		}
	})
}
