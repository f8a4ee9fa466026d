// Package strategy decides which model attempts a task next. The same value is
// evaluated offline, by package replay, and called by a live router.
//
// A [Strategy] answers a [Request] with a [Decision]. A [Driver] walks it through
// a task and checks its answers. The reference strategies are built from parts:
//
//   - First picks make one attempt: [Cheapest], [Frontier], [Random], [Pick],
//     [Defer] and [Bandit].
//   - A [Ladder] escalates after a failure. [LadderSearch] finds the cheapest one
//     that solves enough.
//   - [Cascade] joins a first pick to a ladder, and [Branch] chooses between two
//     strategies.
//   - A [Predictor] tells Pick, Defer and Branch how likely each model is to pass:
//     [KNN] from similar texts, [ByLabel] from a supplied label, and [Difficulty]
//     from a difficulty that it predicts.
//
// What learns is built from a [History] of other tasks. [Save] and [Load] carry
// the result from the experiment to the router.
package strategy
