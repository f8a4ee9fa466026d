package calibrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

// checkFresh refuses a confirmation row that took part in selection, under
// whatever label, or that began before selection had ended.
func (p *pool) checkFresh() error {
	selection := map[string]schema.Row{}
	var last schema.Row
	for _, r := range p.scoredIn(PhaseAdmission, PhasePermissive) {
		for _, mark := range fingerprints(r) {
			selection[mark] = r
		}
		if r.Started.After(last.Started) {
			last = r
		}
	}
	for _, r := range p.scoredIn(PhaseConfirmation) {
		for _, mark := range fingerprints(r) {
			if used, ok := selection[mark]; ok {
				return fmt.Errorf("%s: this confirmation row took part in selection, as %s; confirmation needs fresh attempts", describe(r), describe(used))
			}
		}
		if !r.Started.IsZero() && r.Started.Before(last.Started) {
			return fmt.Errorf("%s: this confirmation attempt began before the last attempt of selection, %s; confirmation needs fresh attempts", describe(r), describe(last))
		}
	}
	return nil
}

func (p *pool) scoredIn(phases ...string) []schema.Row {
	var rows []schema.Row
	for _, g := range p.order {
		if slices.Contains(phases, g.phase) {
			rows = append(rows, p.groups[g]...)
		}
	}
	return slices.DeleteFunc(rows, func(r schema.Row) bool { return !scored(r) })
}

// fingerprints returns the marks by which a copy of a row gives itself away.
func fingerprints(r schema.Row) []string {
	var marks []string
	add := func(kind, value string) {
		marks = append(marks, strings.Join([]string{kind, r.Label(), r.Task.Name, value}, "\x00"))
	}
	if r.ID != "" {
		add("id", r.ID)
	}
	if r.Trajectory != "" {
		add("trajectory", r.Provenance.Run+"\x00"+r.Trajectory)
	}
	if !r.Started.IsZero() {
		add("started", r.Started.UTC().String())
	}
	return marks
}
