package scripted_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/scripted"
)

// This stand-in shows that a task's tests reject the untouched files and accept
// its reference solution.
func ExampleModel() {
	model := scripted.Model{Name: "oracle", Script: []scripted.Action{scripted.Submit, scripted.Reference, scripted.Submit}}
	identity, err := model.Identity()
	if err != nil {
		log.Fatal(err)
	}
	caller := agent.Caller{Client: model, Model: identity} // for an agent.Attempt
	fmt.Println(caller.Model.Label(), caller.Model.StandIn)
	// Output: oracle true
}
