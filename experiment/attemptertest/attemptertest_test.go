package attemptertest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/attemptertest"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

// flatFee pays ten cents for each attempt, and has the fault that it names.
type flatFee string

func (fault flatFee) Attempt(ctx context.Context, _ experiment.Job, meter spend.Meter) (experiment.Result, error) {
	fee := schema.Dollars(0.10)
	result := experiment.Result{Row: schema.Row{Passed: true, Stop: schema.StopPassed, Cost: schema.Cost{Recorded: schema.Some(fee)}}}
	switch fault {
	case "no meter":
		return result, nil
	case "no context":
		ctx = context.Background()
	}
	settle, err := meter.Reserve(ctx, fee)
	switch {
	case errors.Is(err, spend.ErrWall) && fault == "blames the model":
		return experiment.Result{Row: schema.Row{Stop: schema.StopFailed}}, nil
	case err != nil:
		return experiment.Result{}, err
	case fault == "no settlement":
		return result, nil
	}
	return result, settle(schema.Call{}, fee)
}

const faultVariable = "ATTEMPTER_FAULT"

func TestSuite(t *testing.T) {
	attemptertest.Run(t, attemptertest.Config{Attempter: flatFee(os.Getenv(faultVariable)), Experiment: experiment.Config{
		Dir: "../../examples/starter", Tasks: []string{"tasks"}, Prices: "prices.json",
		Models: []experiment.ModelConfig{{Provider: "scripted", Model: "stand-in-small"}},
	}})
}

func TestSuiteFindsEachFault(t *testing.T) {
	for fault, want := range map[string]string{
		"no meter": "with no reservation", "no context": "whose context had ended", "blames the model": "when the meter refused", "no settlement": "settle each once",
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSuite$")
		cmd.Env = append(os.Environ(), faultVariable+"="+fault)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v\n%s", fault, err, out)
		}
	}
}
