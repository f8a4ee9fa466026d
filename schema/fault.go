package schema

import "encoding/json"

// Fault is something wrong with a row, or with the record that should have
// become one. It is an error.
type Fault struct {
	Kind    FaultKind
	Origin  Origin
	Message string
}

// Error returns the place, if it is known, and the message.
func (f *Fault) Error() string {
	if f.Origin.File == "" {
		return f.Message
	}
	return f.Origin.String() + ": " + f.Message
}

// MarshalJSON writes the kind, file, line and message.
func (f *Fault) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Kind    FaultKind `json:"kind"`
		File    string    `json:"file,omitzero"`
		Line    int       `json:"line,omitzero"`
		Message string    `json:"message"`
	}{f.Kind, f.Origin.File, f.Origin.Line, f.Message})
}

// FaultKind names a kind of [Fault].
type FaultKind string

// The kinds of fault.
const (
	FaultMalformed       FaultKind = "malformed"        // a value is unreadable or out of range
	FaultDuplicate       FaultKind = "duplicate"        // one attempt is recorded twice
	FaultUnbilled        FaultKind = "unbilled"         // a paid listing ran for $0
	FaultFreeBilled      FaultKind = "free_billed"      // a free listing was billed
	FaultUnpriced        FaultKind = "unpriced"         // a sheet cannot price the row's tokens
	FaultUnlabelledTime  FaultKind = "unlabelled_time"  // a timing has no serving mode
	FaultStopMismatch    FaultKind = "stop_mismatch"    // the outcome contradicts the stop reason
	FaultMixedBudgets    FaultKind = "mixed_budgets"    // one task has two budgets
	FaultMixedIdentities FaultKind = "mixed_identities" // one name covers two policies or tasks
)
