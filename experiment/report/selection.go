package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay-eval/assay/calibrate"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

// selection shows, from an audit, how the tasks came to be in the suite.
func (f *findings) selection() section {
	s := section{ID: "selection", Title: "How the tasks were chosen"}
	if f.audit == nil {
		return s
	}
	if f.audit.Funnel.Considered > 0 {
		b := funnel(auditStages(f.audit.Funnel))
		b.Text = fmt.Sprintf("As the audit counts it. Of the tasks that are left, %d had no review.", f.audit.Funnel.Unreviewed)
		s.add(b)
	}
	addRatings(&s, f.audit.Tasks)
	if notes := f.unaudited(); notes != nil {
		s.add(block{List: notes})
	}
	return s
}

// auditStages leaves out a gate that the audit knows nothing of, which would look passed.
func auditStages(f audit.Funnel) (stages []calibrate.Stage) {
	left := f.Considered
	if f.Rejected[audit.StagePattern] > 0 {
		stages = append(stages, calibrate.Stage{Name: "considered", Remaining: left})
	}
	for _, gate := range []audit.Stage{audit.StagePattern, audit.StageConstruct, audit.StageQuality, audit.StageCeiling, audit.StagePressure} {
		left -= f.Rejected[gate]
		stage := calibrate.Stage{Name: string(gate), Remaining: left, Rejected: map[string]string{}}
		for _, r := range f.Reasons {
			if r.Stage == gate {
				stage.Rejected[r.Name] = strings.TrimSuffix(r.Reason, ".")
			}
		}
		switch {
		case gate == audit.StagePattern:
			stage.Name = "authoring"
		case gate == audit.StageQuality, gate == audit.StageConstruct && f.Unreviewed < f.Accepted:
		case f.Rejected[gate] == 0:
			continue
		}
		stages = append(stages, stage)
	}
	return stages
}

var ratingNames = []string{"pass", "revise", "reject"}

func addRatings(s *section, tasks []audit.Task) {
	counts, topics := map[string][]float64{}, []string(nil)
	g := newGrid("Task", "Reviewer", "Decision", "Topic", "Rating", "Rationale")
	reviews, reviewed, split := 0, 0, 0
	for _, t := range tasks {
		for _, r := range t.Reviews {
			who := text(r.Reviewer)
			who.Sub = r.Qualification
			for _, rating := range r.Ratings {
				topic := strings.ReplaceAll(rating.Topic, "_", " ")
				if counts[topic] == nil {
					counts[topic], topics = make([]float64, len(ratingNames)), append(topics, topic)
				}
				if i := slices.Index(ratingNames, rating.Rating); i >= 0 {
					counts[topic][i]++
				}
				g.add(text(t.Name), who, text(r.Decision), text(topic), text(rating.Rating), text(rating.Rationale))
			}
		}
		reviews, reviewed = reviews+len(t.Reviews), reviewed+min(len(t.Reviews), 1)
		if slices.ContainsFunc(t.Reviews, func(r audit.Review) bool { return r.Decision != t.Reviews[0].Decision }) {
			split++
		}
	}
	if reviews == 0 {
		s.say("The audit holds no ratings of whether these tasks are routine work.")
		return
	}
	b := newBars(plain, ratingNames...)
	b.Legend[2].Colour = red
	for _, topic := range topics {
		b.add(topic, counts[topic]...)
	}
	s.add(block{Heading: "Construct ratings", Bars: b.laidOut(), Text: fmt.Sprintf(
		"Is it routine work? %s of %d of the %s. Reviewers reached different decisions on %d.",
		words.Count(reviews, "review"), reviewed, words.Count(len(tasks), "audited task"), split)})
	s.add(block{Heading: "Every rating, with its rationale", Folded: true, Table: g})
}

// unaudited names the tasks of the rows that the audit says nothing true of.
func (f *findings) unaudited() (notes []string) {
	digests := map[string]schema.ID{}
	for _, t := range f.audit.Tasks {
		digests[t.Name] = t.Digest
	}
	var absent, changed []string
	for r := range f.sample.Kept() {
		switch digest, audited := digests[r.Task.Name]; {
		case !audited:
			absent = append(absent, r.Task.Name)
		case cmp.Or(digest, r.Task.Digest) != cmp.Or(r.Task.Digest, digest):
			changed = append(changed, r.Task.Name)
		}
	}
	for _, list := range []struct {
		format string
		tasks  []string
	}{{"The audit does not cover %s.", absent}, {"The audit is of another version of %s than the one that ran.", changed}} {
		if slices.Sort(list.tasks); list.tasks != nil {
			notes = append(notes, fmt.Sprintf(list.format, words.List(slices.Compact(list.tasks))))
		}
	}
	return notes
}
