// Package schema holds the facts that the rest of Assay reads and writes.
//
// A [Row] records what happened in one attempt of one policy on one task, and
// never how it should count. A [Protocol] says how it counts. An [Episode] is
// the attempts that a router made on one task. Money is a [USD], an identity
// is an [ID], and a value that may be missing is an [Opt], because missing is
// not zero.
package schema
