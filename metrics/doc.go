// Package metrics answers, from rows of results, which policy is cheapest per
// verified completion and how sure that is.
//
// [Score] ranks policies by cost per successful completion (CPSC) and
// recommends one. [Collect] reads a stream of rows into a [Sample] that can be
// scored without holding the rows in memory.
//
// Every interval is a 95% interval over tasks: whole tasks are resampled, with
// their replicates kept inside and policies paired. The same rows and options
// give the same bytes whatever the rows' order, GOMAXPROCS or architecture, and
// no function changes its input.
package metrics
