package starter_test

import (
	"fmt"
	"io/fs"
	"log"

	"github.com/assay-eval/assay/examples/starter"
)

func Example() {
	tasks, err := fs.ReadDir(starter.Files, "tasks")
	if err != nil {
		log.Fatal(err)
	}
	for _, task := range tasks {
		fmt.Println(task.Name())
	}
	// Output:
	// backport-hotfix
	// expense-rollup
	// newest-release
	// offboard-contractor
	// outage-report
	// prune-backups
}
