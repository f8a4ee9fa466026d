// Package policylimit says how many policies a replay, race or diff takes. The work
// of each grows at least with the square of their number.
package policylimit

const (
	// Usual is more policies than a sweep is likely to have.
	Usual = 1000

	most = 5000
)

// For returns the limit for a table in which that many cells, each of one policy on one
// task, have a result. The policies of a sweep share their tasks. If they average fewer
// than two tasks, or than a tenth of them, a column of IDs or times was probably taken
// for the model, and a quick refusal is better than a slow answer.
func For(policies, tasks, cells int) int {
	if cells/max(1, policies) < max(2, tasks/10) {
		return Usual
	}
	return most
}
