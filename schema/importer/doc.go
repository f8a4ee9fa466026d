// Package importer reads results, whoever recorded them, as [schema.Row].
//
// [Rows] streams them and [Read] collects them. Both take files and folders;
// [RowsFS] takes those of any file system, and [RowsFrom] a reader. All tell the
// formats apart by content:
//
//   - Assay's run folders, ledgers, exported rows and episodes
//   - ShallowSWE's rows, in the current and older layouts
//   - Shunt's results.csv, with the old or the new columns
//   - Harbor and Pier job folders and trial results
//   - Inspect logs, as .json or .eval
//   - SWE-bench reports, of a run or of single instances
//   - ATIF and mini-swe-agent trajectories, which hold a cost but no verdict,
//     and take theirs from a SWE-bench report read with them
//   - any CSV, TSV, JSON array or JSON Lines table with a task and an outcome,
//     also if it has columns for each model, or is nested by model
//
// A table may be saved as spreadsheets save it. What cannot be read with
// certainty is an error that names its line: nothing is guessed or dropped
// without a warning, and a blank is missing, never zero.
//
// One record of a table may be up to 16 MiB, in up to 4,096 columns, and a table
// may have any number of them. A file that is one JSON document may be up to
// 2 GiB, nested up to 10,000 deep.
package importer
