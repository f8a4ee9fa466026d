// Package apicheck holds the tests that keep the public API compatible.
//
// testdata has a baseline of each public package: its declarations, as Go with
// no bodies. The test compares the package with it by apidiff, and checks that
// no JSON or TOML key has changed. Record an addition with
//
//	go test ./internal/apicheck -update
//
// which refuses to record an incompatible change.
package apicheck
