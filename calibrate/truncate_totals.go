package calibrate

import "github.com/assay-eval/assay/schema"

// spendOf returns the list price, or the recorded cost of a row that no sheet
// has been applied to.
func spendOf(r schema.Row) schema.Opt[schema.USD] {
	if r.Cost.List.OK() || !r.Cost.Sheet.IsZero() {
		return r.Cost.List
	}
	return r.Cost.Recorded
}

// cutByTotals truncates a row that has only totals and checkpoints, as imported
// rows do. Those fix the outcome, but not always the cost of a failure.
func cutByTotals(r schema.Row, to schema.Limits) (schema.Row, ending) {
	overSteps := to.Steps > 0 && r.Steps.Or(0) > to.Steps
	overSpend := exceeds(spendOf(r).Or(schema.USD{}), to)
	made := r.Submissions.Or(len(r.Checkpoints))
	overSubmissions := to.Submissions > 0 && (made > to.Submissions || made == to.Submissions && !r.Passed && r.Stop.Kind() != schema.KindFault)

	sooner := overSteps || overSpend && r.Stop != schema.StopDollarCap || overSubmissions && !outOfSubmissions(r)
	if sameStop(r, to) && !sooner && !lacksTotal(r, to) {
		return r, stopped
	}
	if overSteps || overSpend || overSubmissions {
		return cutBetweenCheckpoints(r, to, overSteps, overSpend), stopped
	}
	if endedByLimit(r) || lacksTotal(r, to) {
		return r, unobserved
	}
	return r, untouched
}

// sameStop reports whether the limit that ended the attempt still ends it there.
func sameStop(r schema.Row, to schema.Limits) bool {
	switch {
	case r.Passed:
		return false
	case outOfSubmissions(r):
		return to.Submissions > 0 && to.Submissions == r.Submissions.Or(r.Limits.Submissions)
	case r.Stop == schema.StopStepCap:
		return to.Steps > 0 && to.Steps <= max(r.Steps.Or(0), r.Limits.Steps)
	case r.Stop == schema.StopDollarCap:
		return !dollarLimit(to).IsZero() && dollarLimit(to) == dollarLimit(ranUnder(r))
	}
	return false
}

// ranUnder returns the row's limits. Some sources record the dollar limit only
// as the task's budget.
func ranUnder(r schema.Row) schema.Limits {
	if !r.Limits.USD.OK() && r.Calibration != nil {
		r.Limits.USD = r.Calibration.Budget
	}
	return r.Limits
}

// lacksTotal reports whether a limit may bind on a total that the row lacks.
func lacksTotal(r schema.Row, to schema.Limits) bool {
	was := ranUnder(r)
	return !r.Steps.OK() && looser(schema.Limits{Steps: was.Steps}, schema.Limits{Steps: to.Steps}) ||
		!spendOf(r).OK() && looser(schema.Limits{USD: was.USD}, schema.Limits{USD: to.USD}) ||
		!r.Submissions.OK() && len(r.Checkpoints) == 0 &&
			looser(schema.Limits{Submissions: was.Submissions}, schema.Limits{Submissions: to.Submissions})
}

// cutBetweenCheckpoints cuts a row that some limit is known to stop. If two
// limits are passed between the same checkpoints, the dollar limit is named.
func cutBetweenCheckpoints(r schema.Row, to schema.Limits, overSteps, overSpend bool) schema.Row {
	for i, at := range r.Checkpoints {
		spend, priced := at.Spend.Get()
		switch {
		case overSpend && (!priced || exceeds(spend, to)):
			return shortened(r, i, schema.StopDollarCap)
		case overSteps && at.Steps > to.Steps:
			return shortened(r, i, schema.StopStepCap)
		case i+1 == to.Submissions && !at.Passed:
			return atCheckpoint(r, i)
		}
	}
	stop := submissionStop(to.Submissions)
	if overSpend {
		stop = schema.StopDollarCap
	} else if overSteps {
		stop = schema.StopStepCap
	}
	cut := shortened(r, len(r.Checkpoints), stop)
	if len(r.Checkpoints) == 0 {
		cut.Submissions = schema.Opt[int]{}
	}
	return cut
}

func atCheckpoint(r schema.Row, i int) schema.Row {
	at := r.Checkpoints[i]
	cut := shortened(r, i+1, submissionStop(i+1))
	cut.Steps, cut.Usage = schema.Some(at.Steps), at.Usage
	if r.Cost.List.OK() {
		cut.Cost.List = at.Spend
	}
	if r.Cost.Recorded.Equal(spendOf(r)) {
		cut.Cost.Recorded = at.Spend
	}
	return cut
}
