package verifier

import (
	"context"
	"fmt"
	"time"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/task"
)

// An inspection is what is read from the submitted files before anything runs
// on them, by the name of the rule that needs it.
type inspection struct {
	untouched map[string]bool
	exhibits  map[string]string
}

func (s *session) inspect(ctx context.Context) (inspection, error) {
	seen := inspection{map[string]bool{}, map[string]string{}}
	var err error
	for _, g := range s.task.Rubric.Gates {
		if len(g.Untouched) > 0 {
			if seen.untouched[g.Name], err = s.untouched(ctx, g); err != nil {
				return seen, fmt.Errorf("gate %s: %w", g.Name, err)
			}
		}
	}
	for _, c := range s.task.Rubric.Criteria {
		if c.Judge != "" {
			if seen.exhibits[c.Name], err = s.exhibit(ctx, c.Files); err != nil {
				return seen, fmt.Errorf("criterion %s: %w", c.Name, err)
			}
		}
	}
	return seen, nil
}

// blankRubric returns the result of a submission that failed every rule.
func blankRubric(r *task.Rubric) *schema.Rubric {
	if r == nil {
		return nil
	}
	result := &schema.Rubric{BlockerCap: r.BlockerCap}
	for _, c := range r.Criteria {
		result.Criteria = append(result.Criteria, schema.Criterion{Name: c.Name, Weight: c.Weight, Blocker: c.Blocker, Judged: c.Judge != ""})
	}
	for _, g := range r.Gates {
		result.Gates = append(result.Gates, schema.Gate{Name: g.Name})
	}
	return result
}

// gradeRubric decides every rule, even once a gate has failed, so that rows
// show how much credit the gate took.
func (s *session) gradeRubric(ctx context.Context, seen inspection) (err error) {
	rubric, result := s.task.Rubric, blankRubric(s.task.Rubric)
	var reported rewards
	if rubric.ReadsReward() {
		if reported, err = s.runScript(ctx); err != nil {
			return err
		}
	}
	for i, c := range rubric.Criteria {
		if c.Judge == "" {
			if result.Criteria[i].Score, err = s.decide(ctx, c.Name, c.Command, c.Timeout, c.Reward, reported); err != nil {
				return err
			}
		}
	}
	for i, g := range rubric.Gates {
		score := credit(seen.untouched[g.Name])
		if len(g.Untouched) == 0 {
			if score, err = s.decide(ctx, g.Name, g.Command, g.Timeout, g.Reward, reported); err != nil {
				return err
			}
		}
		result.Gates[i].Passed = score == 1
	}
	if err := s.readFeedback(ctx); err != nil {
		return err
	}
	// The judge comes last, so that nothing is paid for a grade that cannot be given.
	for i, c := range rubric.Criteria {
		if c.Judge != "" {
			if result.Criteria[i].Score, err = s.judge(ctx, c, seen.exhibits[c.Name]); err != nil {
				return fmt.Errorf("judging %s: %w", c.Name, err)
			}
		}
	}
	s.verdict.Rubric, s.verdict.Score = result, result.Score()
	return nil
}

// decide scores a rule by its command, or else by its key among the rewards.
func (s *session) decide(ctx context.Context, name, command string, timeout time.Duration, key string, reported rewards) (float64, error) {
	switch {
	case command != "":
		res, err := s.test(ctx, name, shell(command, s.user(), timeout))
		return credit(succeeded(res)), err
	case reported == nil:
		return 0, nil
	default:
		return reported.score(key)
	}
}
