package agent

import "github.com/assay-eval/assay/schema"

// Exchange is one request to a model, with its retries.
type Exchange struct {
	Request Request
	Reply   Response

	// Calls has a record of each try. Unless the exchange failed, the last is the
	// one that was answered.
	Calls []schema.Call
}
