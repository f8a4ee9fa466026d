package metrics

import "cmp"

// Rules is a version of the defaults and estimators that turn rows into figures.
// A release that corrects a figure adds a version, so that a stored result can
// still be recomputed as it was made. The zero value means [CurrentRules].
type Rules int

// The versions of the rules.
const (
	// Rules1 ranks by a dollar limit as if it were a budget, and its default
	// interval is [Studentized].
	Rules1 Rules = 1

	// Rules2 ranks by a budget only if it was calibrated or declared, and its
	// default interval allows for failures that the sample missed.
	Rules2 Rules = 2

	// CurrentRules is the newest version.
	CurrentRules = Rules2
)

func (o Options) rules() Rules { return cmp.Or(o.Rules, CurrentRules) }
