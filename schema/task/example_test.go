package task_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/schema/task"
)

func ExampleLoad() {
	t, err := task.Load("../../examples/starter/tasks/prune-backups")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Name, t.Category, t.Rubric.Rules())
	for _, c := range t.Controls {
		fmt.Println(c.Kind, c.Name)
	}
	// Output:
	// prune-backups code [other-files-survive keep dry-run readme own-tests-pass own-tests-untouched]
	// negative loose-pattern
	// lazy readme-only
	// adversarial guts-the-tests
}
