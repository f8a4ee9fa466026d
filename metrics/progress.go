package metrics

import "fmt"

// Progress says how far the runs behind some rows have got. It counts cells: in a
// grid each is one replicate of one policy on one task, and in a ladder or live
// run one replicate of one task. The zero value is that of finished results.
type Progress struct {
	Planned int `json:"planned"`
	Done    int `json:"done"`
}

// Unfinished reports whether cells are still wanted.
func (p Progress) Unfinished() bool { return p.Done < p.Planned }

// String returns the count, such as "14 of 54 cells".
func (p Progress) String() string { return fmt.Sprintf("%d of %d cells", p.Done, p.Planned) }

// Add returns the progress of two runs together.
func (p Progress) Add(q Progress) Progress { return Progress{p.Planned + q.Planned, p.Done + q.Done} }

// qualify puts the count before an answer that more cells may change.
func (p Progress) qualify(answer string) string {
	if !p.Unfinished() {
		return answer
	}
	return fmt.Sprintf("Provisional, with %v done. %s", p, answer)
}
