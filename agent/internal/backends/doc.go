// Package backends holds the tests that take agents through every kind of sandbox.
package backends
