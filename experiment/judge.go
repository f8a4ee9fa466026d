package experiment

import (
	"context"
	"fmt"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// judgeStep is the step under which a judge's calls are settled, which tells them
// from the attempt's own if only the wall's journal survives.
const judgeStep = -1

// modelJudge scores criteria with a model whose calls go through the wall.
type modelJudge struct{ caller agent.Caller }

func (j modelJudge) Judge(ctx context.Context, q verifier.Question) (verifier.Judgement, error) {
	reply, calls, err := j.caller.Call(ctx, agent.Request{Messages: []agent.Message{{Role: agent.User, Text: q.Prompt}}})
	var judgement verifier.Judgement
	for _, call := range calls {
		judgement.Cost = judgement.Cost.Add(recorded(call).Or(schema.USD{}))
	}
	switch {
	case err != nil:
		return judgement, fmt.Errorf("the judge %q: %w", j.caller.Model.Name, err)
	case reply.Truncated:
		return judgement, fmt.Errorf("the judge %q ran out of output tokens: raise its max_output_tokens", j.caller.Model.Name)
	}
	judgement.Score, err = verifier.ParseScore(reply.Message.Text)
	return judgement, err
}

func judgeMeter(meter agent.Meter) agent.Meter {
	return tappedMeter{meter, func(call *schema.Call, charge schema.USD) {
		call.Step = judgeStep
		if !recorded(*call).OK() {
			call.Unsettled = charge // the sheet lacks a rate, and only a bound is known
		}
	}}
}
