package sandbox_test

import (
	"fmt"

	"github.com/assay-eval/assay/sandbox"
)

func ExampleOutput_String() {
	fmt.Println(sandbox.Output{Head: []byte("first lines"), Tail: []byte("last lines"), Omitted: 4096})
	// Output:
	// first lines
	// [4096 bytes omitted]
	// last lines
}
