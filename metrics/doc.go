// Package metrics answers, from rows of results, which policy is cheapest per
// verified completion and how sure that is.
//
//	rows, err := importer.Read(importer.Options{}, "results.csv")
//	...
//	result, err := metrics.Score(rows, schema.RepairLoop(), metrics.Options{})
//	...
//	fmt.Println(result.Recommendation)
//
// [Score] ranks policies by cost per successful completion (CPSC) and
// recommends one. [Compare] tests them in pairs, and [Plan] says how many tasks
// and dollars it takes to decide. Each has a method of the same name on
// [Sample], which [Collect] makes from a stream of rows without holding them in
// memory, and [CollectEpisodes] from a router's episodes. Show users each
// result's Warnings.
//
// For routing, [NewOutcomeMatrix] lays rows out by task and model,
// [RankCapability] orders the models, and [Impute] fills in missing cells.
//
// Every interval is a 95% interval over tasks: whole tasks are resampled, with
// their replicates kept inside and policies paired. The same rows and options
// give the same bytes whatever the rows' order, GOMAXPROCS or architecture, and
// no function changes its input.
package metrics
