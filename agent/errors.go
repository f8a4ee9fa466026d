package agent

import (
	"errors"
	"fmt"
	"time"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// Class is a kind of failed call. It is what schema.Call.Fault records.
type Class string

// The classes. Only the first is retried.
const (
	Transient       Class = "transient"        // overload, rate limit, lost connection, hang
	Quota           Class = "quota"            // the account is out of credit or allowance
	Credentials     Class = "credentials"      // the key is wrong or lacks permission
	ContextOverflow Class = "context_overflow" // the conversation no longer fits
	Refusal         Class = "refusal"          // the model or its safety filter declined
	MalformedCall   Class = "malformed_call"   // the server could not read a tool call that the model wrote
	Mismatch        Class = "model_mismatch"   // another model, upstream or service tier answered
	Invalid         Class = "invalid"          // any other failure that a retry would repeat
)

// interrupted is the fault of a call whose context ended.
const interrupted Class = "interrupted"

// Error is a failed call. It holds no key and no vendor's type.
type Error struct {
	Class   Class
	Status  int // the HTTP status, if there was one
	Message string

	// RetryAfter is how long the provider asked us to wait, if it did.
	RetryAfter time.Duration

	// Unbilled says that the call certainly cost nothing: it was never sent, or
	// the provider plainly rejected it. Any other failed call without usage is
	// taken to have cost its worst case.
	Unbilled bool
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("model call failed (%s): %s", e.Class, e.Message)
	}
	return fmt.Sprintf("model call failed (%s, HTTP %d): %s", e.Class, e.Status, e.Message)
}

// ErrSpendWall is [spend.ErrWall].
//
// Deprecated: Use that name.
var ErrSpendWall = spend.ErrWall

// stopFor returns the stop reason for an error that came of calling a model,
// and otherwise for any other.
func stopFor(err error, otherwise schema.Stop) schema.Stop {
	if errors.Is(err, spend.ErrWall) {
		return schema.StopSpendWall
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return otherwise
	}
	switch failure.Class {
	case Quota:
		return schema.StopQuota
	case Credentials:
		return schema.StopCredentials
	case Mismatch:
		return schema.StopModelMismatch
	}
	return schema.StopProviderFault
}
