package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/internal/atif"
	"github.com/assay-eval/assay/schema"
)

// maxEvidenceFile bounds each of an attempt's files.
const maxEvidenceFile = 64 << 20

// Evidence is what an attempt did, and what the tests made of it. All of its text came
// from a model or a task, so escape it before it goes to a page or a terminal.
type Evidence struct {
	Turns []Turn `json:"turns"`
	Diff  string `json:"diff"`

	// Gradings has each verdict. One whose output was not stored has no Output.
	Gradings []agent.Grading `json:"gradings"`

	// Notes are sentences: the trajectory's own, and what is missing here and why.
	Notes []string `json:"notes,omitempty"`
}

// A Turn is one thing that was said or done in an attempt.
type Turn struct {
	Kind TurnKind `json:"kind"`
	Step int      `json:"step"`          // the model's replies so far
	Tool string   `json:"tool,omitzero"` // that a command went to
	Text string   `json:"text"`
}

// TurnKind says who or what a [Turn] came from.
type TurnKind string

// The kinds of turn.
const (
	TurnSystem  TurnKind = "system"
	TurnUser    TurnKind = "user" // the instruction, or the sentence after a rejection
	TurnAgent   TurnKind = "agent"
	TurnCommand TurnKind = "command" // a shell command, or another tool's arguments as JSON
	TurnOutput  TurnKind = "output"  // what a command returned
	TurnVerdict TurnKind = "verdict" // on a submission; Evidence.Gradings has more
)

// ReadEvidence reads the files of a row, from the folder of the ledger that it was read
// from. It opens nothing outside that folder, whatever the row says. A file that cannot be
// read is no error: the rest is returned, with a note.
//
// The evidence of a row that a calibration has cut to lower limits ends where the row does.
func ReadEvidence(row schema.Row) Evidence {
	e := Evidence{Turns: []Turn{}}
	cut := e.readTurns(row)
	if e.readGradings(row); cut {
		e.Gradings = slices.DeleteFunc(e.Gradings, func(g agent.Grading) bool { return g.Submission > row.Submissions.Or(0) })
		e.Notes = append(e.Notes, "It ran under looser limits and went on, but the frozen policy stops it where this ends. Its diff is that of the whole.")
	}
	if row.Diff != "" {
		data, err := readBeside(row, row.Diff)
		if e.Diff = strings.ToValidUTF8(string(data), "\uFFFD"); err != nil {
			e.unreadable(row.Diff, err)
		}
	}
	return e
}

func readBeside(row schema.Row, name string) ([]byte, error) {
	if row.Origin.File == "" {
		return nil, fs.ErrNotExist
	}
	root, err := os.OpenRoot(filepath.Dir(row.Origin.File))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	switch info, err := root.Stat(filepath.FromSlash(name)); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, errors.New("it is not a plain file")
	case info.Size() > maxEvidenceFile:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxEvidenceFile>>20)
	}
	file, err := root.Open(filepath.FromSlash(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxEvidenceFile))
}

func (e *Evidence) unreadable(name string, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		e.Notes = append(e.Notes, name+" is missing from the run's folder.")
		return
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the note may be published, and needs no path of this machine
	}
	e.Notes = append(e.Notes, fmt.Sprintf("%s cannot be read: %v.", name, err))
}

// readTurns reports whether the trajectory goes on after the row has ended.
func (e *Evidence) readTurns(row schema.Row) (cut bool) {
	if row.Trajectory == "" {
		e.Notes = append(e.Notes, "No trajectory was stored.")
		return false
	}
	var t atif.Trajectory
	data, err := readBeside(row, row.Trajectory)
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		e.unreadable(row.Trajectory, err)
		return false
	}
	if t.Notes != "" {
		e.Notes = append(e.Notes, strings.Split(t.Notes, "\n")...)
	}
	replies := 0
	for _, step := range t.Steps {
		if step == nil {
			continue
		}
		if step.Source == "agent" && !isBareSubmission(step) {
			replies++
		}
		if row.Calibration != nil && !row.Passed && replies > row.Steps.Or(replies) {
			return true
		}
		e.addStep(step, replies, row.Stop == schema.StopUngraded)
	}
	return false
}

// isBareSubmission reports whether the step stands for a submission that no reply led to.
func isBareSubmission(step *atif.Step) bool {
	return step.Message == "" && len(step.Calls) == 0 && !step.Metrics.Prompt.OK()
}

func (e *Evidence) addStep(step *atif.Step, replies int, byCheck bool) {
	add := func(kind TurnKind, tool, text string) {
		e.Turns = append(e.Turns, Turn{Kind: kind, Step: replies, Tool: tool, Text: text})
	}
	if step.Message != "" {
		kind := TurnKind(step.Source)
		if kind != TurnAgent && kind != TurnUser {
			kind = TurnSystem
		}
		add(kind, "", string(step.Message))
	}
	// Each result follows its own call, though a reply may make several.
	results := slices.Clone(step.Observation.Results)
	for _, call := range step.Calls {
		add(TurnCommand, call.Name, commandOf(call))
		if i := slices.IndexFunc(results, func(r atif.Result) bool { return r.CallID == call.ID }); i >= 0 {
			add(TurnOutput, "", results[i].Content)
			results = slices.Delete(results, i, i+1)
		}
	}
	for _, result := range results {
		add(TurnOutput, "", result.Content)
	}
	if why := step.Extra.NotRun; why != "" {
		add(TurnSystem, "", "This reply was not acted on, as the attempt "+schema.Stop(why).Words()+".")
	}
	if at := step.Extra.Submission; at != nil {
		add(TurnVerdict, "", gradingAt(*at, byCheck).String())
	}
}

// commandOf returns a lone command as it was typed, and any other arguments as they are.
func commandOf(call atif.Call) string {
	var arguments map[string]any
	_ = json.Unmarshal(call.Arguments, &arguments) // what is no object has no command
	if command, ok := arguments["command"].(string); ok && len(arguments) == 1 {
		return command
	}
	return string(call.Arguments)
}

func gradingAt(at schema.Checkpoint, byCheck bool) agent.Grading {
	return agent.Grading{Submission: at.Submission, Check: byCheck, Passed: at.Passed, Score: at.Score, Rubric: at.Rubric}
}

func (e *Evidence) readGradings(row schema.Row) {
	data, err := readBeside(row, gradingsFile(row))
	if err == nil {
		e.Gradings, err = decodeGradings(data)
	}
	if err == nil {
		return
	}
	switch e.Gradings = gradingsIn(row); {
	case !errors.Is(err, fs.ErrNotExist):
		e.unreadable(gradingsFile(row), err)
	case len(e.Gradings) > 0:
		e.Notes = append(e.Notes, "No test output was stored. A snapshot has none, nor has a run of an earlier release.")
	}
}

// gradingsIn returns the verdicts that the row itself holds.
func gradingsIn(row schema.Row) []agent.Grading {
	gradings := []agent.Grading{}
	for _, at := range row.Checkpoints {
		gradings = append(gradings, gradingAt(at, false))
	}
	last := max(row.Submissions.Or(0), 1)
	switch {
	case row.Stop == schema.StopVerifierFault:
		gradings = append(gradings, agent.Grading{Submission: len(gradings) + 1, Error: cmp.Or(row.Detail, "the verifier met a fault")})
	case len(gradings) == 0 && slices.Contains([]schema.Stop{schema.StopPassed, schema.StopFailed, schema.StopSubmissionCap}, row.Stop):
		gradings = append(gradings, agent.Grading{Submission: last, Passed: row.Passed, Score: row.Score, Rubric: row.Rubric})
	}
	if accepted, ok := row.Accepted.Get(); ok && row.Submissions.Or(1) > 0 {
		gradings = append(gradings, agent.Grading{Submission: last, Check: true, Passed: accepted})
	}
	return gradings
}
