package temporal

import (
	"time"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
)

// version is that of all that a coordinator and its workers exchange. A worker
// refuses an order of a later one.
const version = 1

// An order asks a worker for an attempt or a check. It is kept in history.
type order struct {
	Version int    `json:"version"`
	Task    string `json:"task,omitzero"`

	Package schema.ID `json:"package,omitzero"` // the task's archive, in the store

	// Spec is, in the store, an attempt's job or a check's needs. The job lacks
	// what the next two fields hold, so that replicates share it.
	Spec      schema.ID `json:"spec"`
	Attempt   string    `json:"attempt,omitzero"`
	Replicate int       `json:"replicate,omitzero"`

	Queue       string        `json:"queue"`       // the workers'
	Coordinator string        `json:"coordinator"` // the queue that grants allowances
	LostAfter   time.Duration `json:"lost_after"`

	// Session names the coordinator's process, and invites the worker to use
	// exchanges. A worker that ignores it is slower, and no less correct.
	Session string `json:"session,omitzero"`
}

// workflowID is that of the workflow that begins with this attempt, if one does.
func (o order) workflowID() string { return o.Coordinator + "/" + o.Attempt }

// A receipt is a worker's answer to an order. It is kept in history.
type receipt struct {
	Attempt string    `json:"attempt,omitzero"`
	Spec    schema.ID `json:"spec"`
	Spent   tally     `json:"spent"`
	Report  schema.ID `json:"report,omitzero"` // in the store

	// Unstored is why there is no report.
	Unstored string `json:"unstored,omitzero"`

	// Last is the receipt of the last attempt that the slot began, if it began more
	// than this one.
	Last *receipt `json:"last,omitzero"`
}

// A report is what came of an order. It is kept in the store, since it may be
// large and holds whatever a model or a task wrote.
type report struct {
	Version int               `json:"version"`
	Worker  string            `json:"worker"`
	Result  experiment.Result `json:"result,omitzero"`
	Failure *failure          `json:"failure,omitzero"`

	Broken   map[string]string `json:"broken,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

// A tally is all that an attempt has been charged so far. Being a running total,
// it can be delivered twice without harm.
type tally struct {
	USD       schema.USD `json:"usd"`
	Unsettled schema.USD `json:"unsettled,omitzero"` // the part whose usage never arrived

	Excess   schema.USD `json:"excess,omitzero"`   // the most of any call
	Resolved string     `json:"resolved,omitzero"` // the model that answered last
}

// A request gives up an attempt's allowance, and asks for a new one.
type request struct {
	Attempt string     `json:"attempt"`
	Number  int        `json:"number"` // from 1
	Spent   tally      `json:"spent"`
	Need    schema.USD `json:"need"` // the next call's worst case
	Want    schema.USD `json:"want"`
}

// A grant answers a request.
type grant struct {
	USD     schema.USD `json:"usd"`
	Refusal *failure   `json:"refusal,omitzero"`
}

// An exchange carries all that one worker has to say to one coordinator. Its result
// is an answer for each message. Both are kept in history.
type exchange struct {
	Session  string    `json:"session"`
	Messages []message `json:"messages"`
}

// A message is either a request, or a slot's offer to take another attempt.
type message struct {
	Request *request `json:"request,omitzero"`

	Slot string   `json:"slot,omitzero"` // its workflow's ID
	Done *receipt `json:"done,omitzero"` // of the attempt that the slot has finished
}

// An answer is the reply to a message. The zero answer is always a safe one: the
// worker then sends its request in a workflow of its own, or ends its slot's workflow.
type answer struct {
	Grant   *grant `json:"grant,omitzero"`
	Next    *order `json:"next,omitzero"`
	Pending bool   `json:"pending,omitzero"` // the worker may send the message again
}
