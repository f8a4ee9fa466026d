package importer

import (
	"cmp"
	"slices"

	"github.com/assay-eval/assay/internal/words"
)

// holdLog keeps a log until every path has been read, since a later one may replace it.
func (r *reader) holdLog(path string, log inspectLog) error {
	if len(log.Samples) == 0 {
		return unrecognised(path, "the Inspect log has no samples: it must be written with log_samples on")
	}
	log.path = path
	r.logs, r.records = append(r.logs, log), r.records+len(log.Samples)
	return nil
}

// emitLogs reads each sample from the latest log that has it. Inspect retries a task
// in a new log with the same task_id, and copies into it the samples that finished.
func (r *reader) emitLogs() error {
	type sampleKey struct {
		taskID, task, model, sample string
		epoch                       int
	}
	var newestFirst []*inspectLog
	for i := range slices.Backward(r.logs) {
		newestFirst = append(newestFirst, &r.logs[i])
	}
	slices.SortStableFunc(newestFirst, newer)
	seen := map[sampleKey]bool{}
	for _, log := range newestFirst {
		before := len(log.Samples)
		keyOf := func(s inspectSample) sampleKey {
			return sampleKey{cmp.Or(log.Eval.TaskID, log.path), log.Eval.Task, log.Eval.Model, sampleName(s.ID), s.Epoch}
		}
		log.Samples = slices.DeleteFunc(log.Samples, func(s inspectSample) bool { return seen[keyOf(s)] })
		for _, s := range log.Samples {
			seen[keyOf(s)] = true
		}
		if replaced := before - len(log.Samples); replaced > 0 {
			r.warn("log_retried", "%s: a later log of the same evaluation replaces %s of this one", log.path, words.Count(replaced, "sample"))
		}
	}
	for i := range r.logs {
		if len(r.logs[i].Samples) == 0 {
			continue
		}
		if err := r.emitSamples(&r.logs[i]); err != nil {
			return err
		}
	}
	return nil
}

// newer puts the later log first. Inspect keeps times to the second, and never
// retries a task that succeeded.
func newer(a, b *inspectLog) int {
	succeeded := func(log *inspectLog) int {
		if log.Status == "success" {
			return 1
		}
		return 0
	}
	createdA, _ := parseTime(a.Eval.Created)
	createdB, _ := parseTime(b.Eval.Created)
	return cmp.Or(createdB.Compare(createdA), succeeded(b)-succeeded(a))
}
