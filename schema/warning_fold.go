package schema

import (
	"fmt"
	"slices"
	"strings"
)

// NeedsAction reports whether a reader should look into a warning of this code. The
// others are notes: they tell of something that was dealt with, and that asks for no
// decision. A code that this version does not know needs action. The kind of an audit's
// finding counts as a code.
func (c WarningCode) NeedsAction() bool {
	switch c {
	case "attempts_lost", "attempts_resumed", "calibration_rows_left_out", "cleanup_failed", "columns_by_model",
		"episodes_as_attempts", "evidence_not_cached", "later_replicates_left_out", "limits_unenforced",
		"listing_left_out", "log_retried", "priced_by_other_name", "reruns_counted", "rows_as_episodes",
		"sheet_backed_up", "snapshot_lacks_fields", "snapshot_reworded", "summary_row", "timings_left_out",
		"contention", "tests_visible":
		return false
	}
	return true
}

// Fold returns the warnings as people should read them: one for each code, with those
// that need action before the notes, and otherwise in the order that they arose.
//
// The repeats of a code become one text. It spells out up to five different ones if they
// need action, and else the first, and counts the rest. Warnings with no code stay apart.
func (ws Warnings) Fold() Warnings {
	var groups []Warnings
	place, seen := map[WarningCode]int{}, map[Warning]bool{}
	for _, w := range ws {
		if seen[w] {
			continue
		}
		seen[w] = true
		if i, ok := place[w.Code]; ok && w.Code != "" {
			groups[i] = append(groups[i], w)
			continue
		}
		place[w.Code], groups = len(groups), append(groups, Warnings{w})
	}
	var action, notes Warnings
	for _, group := range groups {
		if group[0].Code.NeedsAction() {
			action = append(action, group.joined(5))
		} else {
			notes = append(notes, group.joined(1))
		}
	}
	return slices.Concat(action, notes)
}

// joined makes one warning of several with the same code.
func (ws Warnings) joined(spelt int) Warning {
	text := strings.Join(ws[:min(spelt, len(ws))].Texts(), "; also ")
	if rest := len(ws) - spelt; rest > 0 {
		text += fmt.Sprintf(" (and %d more of this kind)", rest)
	}
	return Warning{Code: ws[0].Code, Text: text}
}
