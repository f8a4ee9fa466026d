package metrics

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/internal/stream"
	"github.com/assay-eval/assay/schema"
)

// vary gives a value, and every exported field within it, one of a few values.
func vary(t *rapid.T, v reflect.Value) {
	n := rapid.IntRange(0, 2).Draw(t, "value")
	samples := []any{
		schema.Some(n), schema.Some(int64(n)), schema.Some(float64(n) / 2), schema.Some(n == 1), schema.Some(schema.Nanos(int64(n))),
		schema.Some(schema.Usage{Input: 1, CacheRead: int64(n)}), schema.Nanos(int64(n)), schema.Digest([]byte{byte(n)}),
		time.Unix(int64(n), 0), json.RawMessage(fmt.Sprint(n)), map[string]string{"arm_hash": "ab"[:n], "kind": fmt.Sprint(n)},
		n, int64(n), float64(n), n == 1,
	}
	for _, sample := range samples {
		if reflect.TypeOf(sample) == v.Type() {
			v.Set(reflect.ValueOf(sample))
			return
		}
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString([]string{"", "passed", "wall_clock"}[n])
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		vary(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		vary(t, v.Index(0))
	case reflect.Struct:
		for _, field := range v.Fields() {
			vary(t, field)
		}
	}
}

// leaves lists the fields of a row, and those of the plain structs in it.
func leaves(v reflect.Value) (found []reflect.Value) {
	if v.Kind() != reflect.Struct || !v.Field(0).CanSet() {
		return []reflect.Value{v}
	}
	for _, field := range v.Fields() {
		found = append(found, leaves(field)...)
	}
	return found
}

// unshared writes out all that an attempt says, whatever it shares with others.
func unshared(a *attempt) string {
	source, d := *a.source, a.details
	source.endings = nil
	return fmt.Sprint(a.terms, source, a.verdict, a.outcome, *d.metered, *d.marks, d.judge, d.unsettled, d.overrun, d.served, d.rubric,
		d.effort, d.calls, a.recorded, a.replicate, a.line, a.credit)
}

// Rows that differ in one field are the likeliest to be given a part that they do not share.
func TestAnAttemptIsTheSameAmongOthersAsAlone(t *testing.T) {
	protocol, labels := schema.RepairLoop(), []string{"kind"}
	rapid.Check(t, func(t *rapid.T) {
		var row schema.Row
		shared := newAttemptReader(protocol, labels)
		for _, field := range rapid.Permutation(leaves(reflect.ValueOf(&row).Elem())).Draw(t, "fields") {
			vary(t, field)
			alone := newAttemptReader(protocol, labels)
			a := shared.read(&row, shared.sourceOf(&row))
			if got, want := unshared(a), unshared(alone.read(&row, alone.sourceOf(&row))); got != want {
				t.Fatalf("among others it is\n%s\nand alone\n%s", got, want)
			}
			got := []any{a.outcome, a.crossRunRead, a.usage, a.list.opt(), a.gateway.opt(), a.count(steps), a.rowID, a.rerun, a.judge, a.model}
			want := []any{protocol.Outcome(row), row.CrossRunRead(), row.Usage, row.Cost.List, row.Cost.Gateway, row.Steps, row.ID, row.Rerun, row.Cost.Judge, row.Model}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("the attempt has\n%v\nand its row\n%v", got, want)
			}
		}
	})
}

func TestAMatrixOfAttemptsHoldsEachCellsFirstRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var rows []schema.Row
		first := map[[2]string]schema.Row{}
		for i := range rapid.IntRange(1, 80).Draw(t, "rows") {
			row := schema.Row{
				ID: fmt.Sprint(i), Replicate: i, Passed: rapid.Bool().Draw(t, "passed"), Stop: schema.StopFailed,
				Task:  schema.Task{Name: rapid.SampledFrom([]string{"t2", "t10", "t1"}).Draw(t, "task"), Category: fmt.Sprint(i % 20)},
				Model: schema.Model{Name: rapid.SampledFrom([]string{"b", "a"}).Draw(t, "model"), Route: fmt.Sprint(i % 20)},
				Cost:  schema.Cost{Recorded: schema.Some(schema.Nanos(int64(i + 1)))},
			}
			if key := [2]string{row.Task.Name, row.Model.Name}; first[key].ID == "" {
				first[key] = row
			}
			rows = append(rows, row)
		}
		attempts, err := ReadAttempts(stream.Of(rapid.Permutation(rows).Draw(t, "order")))
		if err != nil {
			t.Fatal(err)
		}
		streamed, err := attempts.Matrix(schema.Routing(), MatrixOptions{})
		if held, _ := NewOutcomeMatrix(rows, schema.Routing(), MatrixOptions{}); err != nil || !reflect.DeepEqual(streamed, held) {
			t.Fatalf("from a shuffled stream (%v):\n%+v\nfrom the slice:\n%+v", err, streamed, held)
		}
		for i, task := range streamed.Tasks {
			for j, model := range streamed.Models {
				if c, row := streamed.Cells[i][j], first[[2]string{task.Name, model.Name}]; c.Row != row.ID || c.Passed != row.Passed || c.Cost != row.Cost.Recorded {
					t.Fatalf("%s on %s is %+v, want the row %+v", model.Name, task.Name, c, row)
				}
			}
		}
	})
}
