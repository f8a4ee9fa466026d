package temporal

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/schema"
)

// slowServer answers a worker's first calls with errors.
type slowServer struct {
	client.Client
	beats, completions []error
	receipts           []receipt
}

func next(answers *[]error) (err error) {
	if len(*answers) > 0 {
		err, *answers = (*answers)[0], (*answers)[1:]
	}
	return err
}

func (s *slowServer) RecordActivityHeartbeat(context.Context, []byte, ...any) error {
	return next(&s.beats)
}

func (s *slowServer) CompleteActivity(_ context.Context, _ []byte, result any, _ error) error {
	err := next(&s.completions)
	if err == nil {
		s.receipts = append(s.receipts, result.(receipt))
	}
	return err
}

// serve has a worker take an order that costs a cent, and counts how often it is done.
func (s *slowServer) serve(t *testing.T) (done int, err error) {
	w := &runner{Cluster: &Cluster{client: s, store: folderStore(t), log: slog.New(slog.DiscardHandler)}, stopped: t.Context()}
	err = w.serve(t.Context(), nil, order{LostAfter: time.Hour}, func(context.Context, order) (report, tally) {
		done++
		return report{}, tally{USD: usd(0.01)}
	})
	return done, err
}

func TestAPaidResultOutlastsASlowServer(t *testing.T) {
	s := &slowServer{
		beats:       []error{serviceerror.NewInternal("the stream was reset")},
		completions: []error{serviceerror.NewDeadlineExceeded("too slow")},
	}
	if done, err := s.serve(t); err != nil || done != 1 || len(s.receipts) != 1 || s.receipts[0].Spent.USD != usd(0.01) || s.receipts[0].Report.IsZero() {
		t.Errorf("it was done %d times, with the receipts %+v and the error %v", done, s.receipts, err)
	}
}

// By then the order may be another worker's.
func TestAnOrderThatArrivesTooLateIsNotBegun(t *testing.T) {
	s := &slowServer{beats: []error{serviceerror.NewNotFound("it timed out")}}
	if done, err := s.serve(t); err == nil || done != 0 || len(s.receipts) != 0 {
		t.Errorf("it was done %d times, with the receipts %+v and the error %v", done, s.receipts, err)
	}
}

// The test plays a worker whose first delivery never reaches it, and which takes
// the second and is then lost. Only that one may end the attempt.
func aDroppedDeliveryUsesNoRerun(l *lab) {
	l.options.LostAfter = 8 * time.Second
	c := l.connect()
	co, err := c.coordinator("dropped")
	l.must(err)
	ctx, cancel := context.WithCancelCause(l.Context())
	go func() {
		_, err := co.execute(ctx, attemptName, co.order("", schema.ID{}), client.StartWorkflowOptions{ID: co.name})
		cancel(err)
	}()
	poll := func() (token []byte) {
		for len(token) == 0 && ctx.Err() == nil {
			call, done := context.WithTimeout(ctx, time.Minute)
			task, _ := c.client.WorkflowService().PollActivityTaskQueue(call, &workflowservice.PollActivityTaskQueueRequest{
				Namespace: client.DefaultNamespace, TaskQueue: &taskqueue.TaskQueue{Name: c.queue},
			})
			done()
			token = task.GetTaskToken()
		}
		return token
	}
	w := &runner{Cluster: c}
	dropped, again := poll(), poll()
	if again == nil {
		l.Fatalf("the order was not delivered again: %v", context.Cause(ctx))
	}
	for w.beat(l.Context(), again, nil) != nil && again != nil { // a starved test can be too late as well
		again = poll()
	}
	if err := w.beat(l.Context(), dropped, nil); !is[*serviceerror.NotFound](err) {
		l.Errorf("taking the first delivery as well gave %v", err)
	}
	if poll() != nil || !errors.Is(context.Cause(ctx), experiment.ErrLost) {
		l.Errorf("an order that was taken was delivered again, or ended with %v", context.Cause(ctx))
	}
}
