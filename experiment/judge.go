package experiment

import (
	"context"
	"fmt"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier"
)

// modelJudge scores criteria with a model whose calls go through the wall.
type modelJudge struct{ caller agent.Caller }

func (j modelJudge) Judge(ctx context.Context, q verifier.Question) (verifier.Judgement, error) {
	reply, calls, err := j.caller.Call(ctx, agent.Request{Messages: []agent.Message{{Role: agent.User, Text: q.Prompt}}})
	judgement := verifier.Judgement{Reason: reply.Message.Text}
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

// judgeMeter marks a judge's calls, which tells them from the attempt's own if only
// the wall's journal survives.
func judgeMeter(meter spend.Meter) spend.Meter {
	return wrappedMeter{meter, func(settle spend.Settle, call schema.Call, charge schema.USD) error {
		call.Kind, call.Step = schema.CallJudge, -1 // a meter that knows no Kind goes by the step
		if !recorded(call).OK() {
			call.Unsettled = charge // the sheet lacks a rate, and only a bound is known
		}
		return settle(call, charge)
	}}
}
