package schema

import "cmp"

// Stop is why an attempt ended. It is a fact; a [Protocol] decides its worth.
type Stop string

// The model's work was graded, or it ended the attempt itself.
const (
	StopPassed        Stop = "passed"
	StopFailed        Stop = "failed"         // its only submission was rejected, or one past repair; or the source says no more
	StopSubmissionCap Stop = "submission_cap" // its last allowed submission was rejected
	StopContextLimit  Stop = "context_limit"  // it filled its context window
	StopMalformed     Stop = "malformed"      // it kept sending actions that cannot run
	StopRefused       Stop = "refused"        // it refused or gave up
)

// A limit cut the attempt short.
const (
	StopStepCap   Stop = "step_cap"
	StopDollarCap Stop = "dollar_cap"
	StopOutputCap Stop = "output_cap" // replies kept reaching the output-token limit
	StopWallClock Stop = "wall_clock"
)

// Something other than the model ended the attempt.
const (
	StopSpendWall     Stop = "spend_wall"  // the run's own dollar limit
	StopInterrupted   Stop = "interrupted" // cancelled, or its process or worker was lost
	StopProviderFault Stop = "provider_fault"
	StopCredentials   Stop = "credentials"
	StopQuota         Stop = "quota"
	StopModelMismatch Stop = "model_mismatch" // the provider served another model
	StopSandboxFault  Stop = "sandbox_fault"
	StopVerifierFault Stop = "verifier_fault" // the submission was left ungraded
	StopUngraded      Stop = "ungraded"       // there were no hidden tests, only the router's own check
	StopHarnessFault  Stop = "harness_fault"  // any other fault of the runner
)

// StopKind groups the stop reasons that every protocol treats alike.
type StopKind int

// The kinds of stop.
const (
	KindUnknown   StopKind = iota // not a reason that this version knows
	KindOutcome                   // the model passed or failed
	KindCap                       // a step, dollar or output cap
	KindWallClock                 // a time limit
	KindFault                     // infrastructure
)

// Kind returns the group that the stop reason belongs to.
func (s Stop) Kind() StopKind {
	switch s {
	case StopPassed, StopFailed, StopSubmissionCap, StopContextLimit, StopMalformed, StopRefused:
		return KindOutcome
	case StopStepCap, StopDollarCap, StopOutputCap:
		return KindCap
	case StopWallClock:
		return KindWallClock
	case StopSpendWall, StopInterrupted, StopProviderFault, StopCredentials, StopQuota,
		StopModelMismatch, StopSandboxFault, StopVerifierFault, StopUngraded, StopHarnessFault:
		return KindFault
	}
	return KindUnknown
}

// Words returns the reason for people, as what the attempt did: "used all its
// submissions". A release may reword it. A reason that this version does not know is
// returned as it is.
func (s Stop) Words() string { return cmp.Or(stopWords[s], string(s)) }

var stopWords = map[Stop]string{
	StopPassed:        "passed",
	StopFailed:        "failed",
	StopSubmissionCap: "used all its submissions",
	StopContextLimit:  "filled its context window",
	StopMalformed:     "kept sending actions that cannot run",
	StopRefused:       "refused or gave up",
	StopStepCap:       "used all its steps",
	StopDollarCap:     "reached its dollar limit",
	StopOutputCap:     "kept reaching the output limit",
	StopWallClock:     "ran out of time",
	StopSpendWall:     "met the run's spending limit",
	StopInterrupted:   "was interrupted",
	StopProviderFault: "met a fault of the provider",
	StopCredentials:   "had its key refused",
	StopQuota:         "ran out of quota",
	StopModelMismatch: "was served another model",
	StopSandboxFault:  "met a fault of the sandbox",
	StopVerifierFault: "could not be graded",
	StopUngraded:      "had no hidden tests",
	StopHarnessFault:  "met a fault of the runner",
}
