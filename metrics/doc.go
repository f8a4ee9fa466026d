// Package metrics answers, from rows of results, which policy is cheapest per
// verified completion and how sure that is.
//
//	rows, err := importer.Read(importer.Options{}, "results.csv")
//	...
//	result, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{})
//	...
//	fmt.Println(result.Recommendation)
//
// Most programs need only these ten names:
//
//   - [Score] ranks policies by cost per successful completion (CPSC).
//   - [Options] configures it, and the zero value is a good default.
//   - [Result] is the ranking. Show users its Warnings.
//   - [Recommendation] says what to use, in one sentence.
//   - [Estimate] is a value with its interval.
//   - [Compare] tests policies in pairs.
//   - [Diff] says whether a later run is worse than an earlier one.
//   - [Plan] says how many tasks and dollars it takes to decide.
//   - [Collect] reads a stream of rows into a [Sample], without holding them in
//     memory. A Sample has Score, Compare and Plan as methods.
//
// # Intervals
//
// Intervals are over tasks: whole tasks are resampled, with their replicates kept
// inside and policies paired. The default, [Cautious], allows for a failure that so
// few tasks could have missed. [Bootstrap] puts an interval on a statistic of your
// own.
//
// # Routing
//
// [CollectEpisodes] makes a Sample of a router's episodes. [NewOutcomeMatrix] lays
// rows out by task and model, [RankCapability] orders the models, and [Impute]
// fills in missing cells. For more than can be held, there are [CollectEpisodeStream]
// and [ReadAttempts].
//
// The same rows and options give the same bytes whatever the rows' order,
// GOMAXPROCS or architecture, and no function changes its input.
package metrics
