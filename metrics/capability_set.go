package metrics

import "math/bits"

// A capabilitySet holds a bit for each task of a matrix.
type capabilitySet []uint64

// shared counts the tasks that are in both sets.
func (s capabilitySet) shared(other capabilitySet) (n int) {
	for i := range s {
		n += bits.OnesCount64(s[i] & other[i])
	}
	return n
}

// capabilityOutcomes returns the tasks that each model was seen to pass and to fail,
// and the census of its cells.
func capabilityOutcomes(m *OutcomeMatrix) (passed, failed []capabilitySet, counts []CellCounts) {
	counts = make([]CellCounts, len(m.Models))
	for range m.Models {
		passed = append(passed, make(capabilitySet, len(m.Cells)/64+1))
		failed = append(failed, make(capabilitySet, len(m.Cells)/64+1))
	}
	for t, cells := range m.Cells {
		for column := range cells {
			c := &cells[column]
			if counts[column].add(c); c.Observed() && c.Passed {
				passed[column][t/64] |= 1 << (t % 64)
			} else if c.Observed() {
				failed[column][t/64] |= 1 << (t % 64)
			}
		}
	}
	return passed, failed, counts
}
