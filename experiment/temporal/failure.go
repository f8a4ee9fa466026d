package temporal

import (
	"errors"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/pricing/spend"
)

// A failure is an error that keeps, between machines, what a run acts on.
type failure struct {
	Text string `json:"text"`
	Wall bool   `json:"wall,omitzero"`
	Lost bool   `json:"lost,omitzero"`
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	return &failure{Text: err.Error(), Wall: errors.Is(err, spend.ErrWall), Lost: errors.Is(err, experiment.ErrLost)}
}

// lost returns an error that has an attempt recorded as interrupted.
func lost(why string) error { return &failure{Text: why, Lost: true} }

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool {
	return f.Wall && target == spend.ErrWall || f.Lost && target == experiment.ErrLost
}

// err returns nil for a nil failure.
func (f *failure) err() error {
	if f == nil {
		return nil
	}
	return f
}
