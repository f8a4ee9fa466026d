package temporal

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/worker"

	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
)

var record = flag.Bool("record", false, "write the histories of this version to testdata, where there are none")

// A coordinator that is upgraded in the middle of a run replays such histories.
func TestRecordedHistoriesReplay(t *testing.T) {
	files, _ := filepath.Glob("testdata/*-history-v*.json")
	if len(files) < 4 {
		t.Fatalf("want the history of each workflow, and found %v", files)
	}
	replayer := worker.NewWorkflowReplayer()
	registerWorkflows(replayer)
	for _, file := range files {
		if err := replayer.ReplayWorkflowHistoryFromJSONFile(sdkLog{slog.New(slog.DiscardHandler)}, file); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestAReportOfVersion1Opens(t *testing.T) {
	data, err := os.ReadFile("testdata/report-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	s, id := folderStore(t), schema.Digest(data)
	if err := s.put(t.Context(), id, bytes.NewReader(data)); err != nil {
		t.Fatal(err)
	}
	rep, err := (&coordinator{Cluster: &Cluster{store: s}}).fetch(t.Context(), receipt{Report: id})
	if err != nil || rep.Result.Row.Stop != schema.StopSpendWall || string(rep.Result.Trajectory) != "{}" || !rep.Failure.Is(spend.ErrWall) {
		t.Errorf("got %+v, %v", rep, err)
	}
}

func TestAReportOfALaterVersionIsRefused(t *testing.T) {
	s := folderStore(t)
	id, err := s.write(t.Context(), report{Version: version + 1})
	if err != nil {
		t.Fatal(err)
	}
	_, err = (&coordinator{Cluster: &Cluster{store: s}}).fetch(t.Context(), receipt{Report: id})
	wantError(t, err, "upgrade Assay")
}

// However many attempts a slot runs, and however long they are, no history grows.
func historiesAreShortAndHoldNoContent(l *lab) {
	l.Setenv("LAB_KEY", "secret-key")
	l.work(WorkOptions{attempter: &spender{steps: 10, trajectory: []byte(`"secret-words"`)}})
	const settings = "replicates = %d\nworkers = 1\n[agent]\nsystem = \"secret-prompt\""
	c := l.connect()
	_, err := l.try(l.Context(), l.plan(fmt.Sprintf(settings, 1)), unbatched{c}) // for its grants
	l.must(err)
	_, err = l.try(l.Context(), l.plan(fmt.Sprintf(settings, 4)), c)
	l.must(err)
	seen := map[string]bool{}
	for _, w := range l.closedWorkflows(c) {
		name := strings.TrimPrefix(w.Type.Name, "assay.")
		seen[name] = true
		var h history.History
		for events := c.client.GetWorkflowHistory(l.Context(), w.Execution.WorkflowId, w.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			l.must(err)
			h.Events = append(h.Events, event)
		}
		raw, err := h.Marshal()
		l.must(err)
		// There are at most 11 events, and three more if the server has to repeat a task.
		if len(h.Events) > 17 || len(raw) > 8000 || bytes.Contains(raw, []byte("secret")) || bytes.Contains(raw, []byte(l.dir)) {
			l.Errorf("the history of the %s has %d events in %d bytes: %q", name, len(h.Events), len(raw), raw)
		}
		file := fmt.Sprintf("testdata/%s-history-v%d.json", name, version)
		if _, err := os.Stat(file); *record && err != nil {
			l.must(os.WriteFile(file, anonymous(l, &h), 0o666))
		}
	}
	if len(seen) != 4 {
		l.Errorf("want the four kinds of workflow, and saw %v", seen)
	}
}

// closedWorkflows returns all of a coordinator's workflows, once none is open.
func (l *lab) closedWorkflows(c *Cluster) (all []*workflow.WorkflowExecutionInfo) {
	var query string
	for _, co := range c.runs {
		query = fmt.Sprintf("TaskQueue = %q", co.name)
	}
	for open := true; open; {
		time.Sleep(time.Second) // the list lags behind the workflows
		all = nil
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: query}
		for more := true; more; {
			page, err := c.client.ListWorkflow(l.Context(), request)
			l.must(err)
			all, request.NextPageToken, more = append(all, page.Executions...), page.NextPageToken, len(page.NextPageToken) > 0
		}
		open = slices.ContainsFunc(all, func(w *workflow.WorkflowExecutionInfo) bool { return w.CloseTime == nil })
	}
	return all
}

// anonymous returns a history without the names of the machine that made it.
func anonymous(l *lab, h *history.History) []byte {
	data, err := temporalproto.CustomJSONMarshalOptions{Indent: " "}.Marshal(h)
	l.must(err)
	data = regexp.MustCompile(`("identity":\s*)"[^"]*"`).ReplaceAll(data, []byte(`$1"process"`))
	data = regexp.MustCompile(`("name":\s*)"[^":]*:[0-9a-f-]{36}"`).ReplaceAll(data, []byte(`$1"sticky"`))
	return append(data, '\n')
}
