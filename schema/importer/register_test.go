package importer_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// A line is one row of a table. Its replicate is -1 if that is blank.
type line struct {
	file, task, replicate, cents int
	fault                        bool
}

// numberByHand applies the rules for duplicates and replicates by comparing each line
// with all those before it. It gives -1 for a duplicate.
func numberByHand(lines []line) (numbers []int) {
	counts := func(l line) bool { return l.replicate < 0 || !l.fault }
	for i, l := range lines {
		next, duplicate, taken := 0, false, false
		for j, other := range lines[:i] {
			if other.task != l.task {
				continue
			}
			duplicate = duplicate || max(other.replicate, 0) == max(l.replicate, 0) && other.cents == l.cents && other.fault == l.fault
			if numbers[j] < 0 || !counts(other) {
				continue
			}
			duplicate = duplicate || l.replicate >= 0 && counts(l) && other.file == l.file && other.replicate == l.replicate
			next, taken = max(next, numbers[j]+1), taken || numbers[j] == l.replicate
		}
		switch {
		case duplicate:
			next = -1
		case l.replicate >= 0 && (!taken || !counts(l)):
			next = l.replicate
		}
		numbers = append(numbers, next)
	}
	return numbers
}

func TestReplicatesAreNumberedAlikeInAndOutOfOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files, names, lines := fstest.MapFS{}, []string{"a.csv", "b.csv"}, []line{}
		for file, name := range names {
			text, rising := "task,model,replicate,stop,cost\n", 0
			for range rapid.IntRange(1, 8).Draw(t, "lines") {
				l := line{file, rapid.IntRange(0, 1).Draw(t, "task"), rising, rapid.IntRange(1, 3).Draw(t, "cents"), rapid.IntRange(0, 4).Draw(t, "fault") == 4}
				if rising++; rapid.IntRange(0, 3).Draw(t, "out of order") == 3 {
					l.replicate = rapid.IntRange(-1, 4).Draw(t, "replicate")
				}
				stop := map[bool]string{false: "passed", true: "quota"}[l.fault]
				text += strings.Replace(fmt.Sprintf("t%d,m,%d,%s,0.0%d\n", l.task, l.replicate, stop, l.cents), "-1", "", 1)
				lines = append(lines, l)
			}
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		var got []int
		for row, err := range importer.RowsFS(importer.Options{}, files, names...) {
			if fault, ok := errors.AsType[*schema.Fault](err); ok && fault.Kind == schema.FaultDuplicate {
				row.Replicate = -1
			} else if err != nil {
				t.Fatal(err)
			}
			got = append(got, row.Replicate)
		}
		if want := numberByHand(lines); !slices.Equal(got, want) {
			t.Fatalf("%+v\nare numbered %v, want %v", lines, got, want)
		}
	})
}

func TestJoinErrorsEndsWithTheFirstTwenty(t *testing.T) {
	text := "task,model,passed,cost\na,m,1,1\n" + strings.Repeat("b,m,maybe,1\n", 30) + "c,m,1,1\n"
	var tasks, errs []string
	for row, err := range importer.JoinErrors(importer.RowsFrom(importer.Options{}, "t.csv", strings.NewReader(text))) {
		if err != nil {
			errs = append(errs, err.Error())
		} else {
			tasks = append(tasks, row.Task.Name)
		}
	}
	if !slices.Equal(tasks, []string{"a"}) || len(errs) != 1 || strings.Count(errs[0], `"maybe"`) != 20 || !strings.HasSuffix(errs[0], "\nand more") {
		t.Errorf("got the tasks %q and the errors %q", tasks, errs)
	}
}
