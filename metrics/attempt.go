package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/assay-eval/assay/schema"
)

// An attempt is the part of a row that the estimators read, in 64 bytes and what
// they point to. Many attempts share each of the embedded parts, so change none in place.
type attempt struct {
	*setting
	*ending
	*details

	cost, recorded  amount // cost is on a sample's basis
	replicate, line int
	credit          float64
}

// An amount is a schema.Opt[schema.USD] in half the space.
type amount int64

// noAmount is below the lowest schema.USD.
const noAmount amount = math.MinInt64

func amountOf(o schema.Opt[schema.USD]) amount {
	if usd, ok := o.Get(); ok {
		return amount(usd.Nanos())
	}
	return noAmount
}

func (a amount) ok() bool { return a != noAmount }

func (a amount) opt() (o schema.Opt[schema.USD]) {
	if a.ok() {
		o = schema.Some(schema.Nanos(int64(a)))
	}
	return o
}

func (a amount) orZero() schema.USD { return a.opt().Or(schema.USD{}) }

// A setting is what a row says of its task and how it was posed.
type setting struct {
	terms
	taskID int      // the same for every setting of a task that one reader made
	older  *setting // of that task
}

type terms struct {
	task          schema.Task
	limits        schema.Limits
	phase, cohort string
	calibrated    calibrated
	labels        string // the values of the reader's labels, joined by labelSeparator
}

// calibrated is the comparable part of a schema.Calibration.
type calibrated struct {
	budget, replacement, low, high      schema.Opt[schema.USD]
	budgetAttempts, replacementAttempts int
	weight                              schema.Opt[float64]
}

// A source is what a row says of its policy and its price.
type source struct {
	identity
	model     schema.Model
	agent     schema.Agent
	sheet     schema.ID
	unpriced  string
	rules     schema.Rules
	armHashed bool // Shunt identified its reasoning arm

	resolved, runner, runnerVersion, format string // of its provenance

	// The rest is for the reader, to know another row of this source.
	policy, pin string
	unpinned    schema.ID
	endings     []*ending
}

// identity is what must be equal for rows to be pooled as one policy.
type identity struct {
	label             string
	policyID, modelID schema.ID
}

func identityOf(r *schema.Row) identity { return identity{r.Label(), r.PoolID(), r.ModelID} }

func (i identity) id() schema.ID { return cmp.Or(i.policyID, i.modelID) }

var provenanceNames = [...]string{
	"model", "effort", "gateway", "upstream provider", "resolved model",
	"agent", "agent version", "runner", "runner version", "format",
}

func (s *source) provenance() [len(provenanceNames)]string {
	return [...]string{
		s.model.Name, s.model.Effort, s.model.Gateway, s.model.Upstream, s.resolved,
		s.agent.Name, s.agent.Version, s.runner, s.runnerVersion, s.format,
	}
}

// An ending is how the attempts of a source ended, and the file that says so.
type ending struct {
	*source
	verdict
	outcome schema.Outcome // under the reader's protocol
	place   int            // of its policy in a sample that is being made, from 1
}

type verdict struct {
	saysPassed, looped    bool
	firstPassed, accepted schema.Opt[bool]
	stop                  schema.Stop
	void, file            string
}

func (v *verdict) under(p schema.Protocol) schema.Outcome {
	row := schema.Row{Passed: v.saysPassed, Stop: v.stop, Void: v.void}
	if v.looped {
		row.LoopRepeats = 1
	}
	return p.Outcome(row)
}

// details holds what many tables do not record. Rows that lack a part share its zero.
type details struct {
	*metered
	*marks
	*extras
	effort   [efforts]float64 // NaN where missing
	calls    int32            // that the row lists
	measured bool             // it has some measure of effort
}

// The measures of effort.
const (
	steps = iota
	turns
	submissions
	peakContext
	seconds
	callSeconds
	efforts
)

type metered struct {
	usage         schema.Opt[schema.Usage]
	crossRunRead  schema.Opt[int64]
	list, gateway amount
}

// marks tell one attempt from another.
type marks struct {
	rowID, run        string
	started, finished int64 // see instant
	when              int64 // the later of those that is known, in Unix nanoseconds, or 0
	rerun             int
}

type extras struct {
	judge, unsettled, overrun schema.USD
	served                    []served
	rubric                    *rubricLoss
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (a *attempt) passed() bool { return a.outcome == schema.Success }

func (a *attempt) origin() schema.Origin { return schema.Origin{File: a.file, Line: a.line} }

// cause says why an attempt that is not scored is not.
func (a *attempt) cause() string { return cmp.Or(a.void, string(a.stop), "no stop reason") }

// String names the attempt in a message.
func (a *attempt) String() string {
	name := fmt.Sprintf("%s on %s, replicate %d", a.label, a.task.Name, a.replicate)
	if a.file != "" {
		return name + " (" + a.origin().String() + ")"
	}
	return name
}

// validate refuses the values that would turn into a plausible wrong figure.
func (a *attempt) validate() error {
	c := &a.calibrated
	for _, x := range [...]amount{
		a.list, a.recorded, a.gateway, amountOf(a.limits.USD), amountOf(c.budget), amountOf(c.replacement), amountOf(c.low), amountOf(c.high),
	} {
		if x.ok() && x < 0 {
			return fmt.Errorf("the amount %v is negative", x.opt())
		}
	}
	for _, x := range &a.effort {
		if x < 0 || x > math.MaxFloat64 {
			return fmt.Errorf("a count or duration is %v", x)
		}
	}
	switch weight := c.weight.Or(0); {
	case a.task.Name == "":
		return errors.New("it names no task")
	case a.label == "":
		return errors.New("it names no model or policy")
	case a.stop == "" && a.void == "":
		return errors.New("it has no stop reason: set schema.StopPassed or schema.StopFailed if no more is known")
	case a.stop == schema.StopPassed && a.outcome == schema.Failure:
		return errors.New("its stop reason says that it passed, and its outcome that it failed")
	case !(a.credit >= 0 && a.credit <= 1):
		return fmt.Errorf("the score %v is not from 0 to 1", a.credit)
	case a.rubric != nil && !isWeight(a.rubric.capped+a.rubric.zeroed):
		return errors.New("its rubric holds a weight or score that is negative or not a number")
	case !isWeight(weight):
		return fmt.Errorf("the task's weight is %v", weight)
	}
	return nil
}
