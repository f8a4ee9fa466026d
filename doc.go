// Package assay is the map of a library that answers one question: which model
// or routing policy is cheapest per verified completion, and how sure are we?
// It holds no code. The packages below it form a pipeline, and each is of use
// without the ones before it.
//
// Rows record facts, a named protocol interprets them, and estimators are pure
// functions.
//
// # Collect
//
// Package [github.com/assay-eval/assay/experiment] runs tasks against models
// under a spend wall. For each attempt it loads a task with
// [github.com/assay-eval/assay/schema/task], starts a
// [github.com/assay-eval/assay/sandbox], and lets the repair loop of
// [github.com/assay-eval/assay/agent] work until a
// [github.com/assay-eval/assay/verifier] accepts the result or a cap is reached.
// What happened becomes a [github.com/assay-eval/assay/schema.Row] in a
// [github.com/assay-eval/assay/schema/ledger].
//
// # Read
//
// Package [github.com/assay-eval/assay/schema/importer] reads those rows, or
// other tools' results, and [github.com/assay-eval/assay/pricing] prices their
// tokens with a dated sheet.
//
// # Select
//
// A [github.com/assay-eval/assay/schema.Protocol] says which rows count and how:
// whether a step cap is a failure, which replicates are kept, which cost is
// meant. Every result names the protocol that it used.
//
// # Estimate
//
// Package [github.com/assay-eval/assay/metrics] turns rows into cost per success
// with intervals, paired comparisons and a recommendation.
// [github.com/assay-eval/assay/calibrate] fixes the caps and budgets that its
// headline figure needs. A router implements
// [github.com/assay-eval/assay/strategy.Strategy], and
// [github.com/assay-eval/assay/strategy/replay] evaluates that same value out of
// fold.
//
// # Decide
//
// Package [github.com/assay-eval/assay/gate] gives pre-registered verdicts, and
// [github.com/assay-eval/assay/experiment/report] writes one page for people to
// read.
package assay
