// Package snapshot turns a run's or a calibration's folder into a release that
// others can check, following sections 10.4, 10.5 and 14 of the ShallowSWE paper.
//
// [Create] copies the rows, prices, plan, trajectories and diffs with secrets and
// host paths redacted, derives every figure from those copies, and writes a
// [Manifest] of hashes, versions, the claim tier and production accounting. It
// records no time and no path, so the same folder always gives the same bytes.
//
// [Verify] checks each hash, and then derives every figure again.
package snapshot
