// Package strategy decides which model attempts a task next. The same value is
// evaluated offline, by package replay, and called by a live router.
package strategy
