// Router is a small HTTP service that answers "which model next?" from a saved
// strategy.
//
//	assay route examples/strategy/results.csv --save ladder.json
//	go run ./examples/router ladder.json
//	curl localhost:8080/next -d '{"task": {"name": "t1", "text": "Fix the parser"}}'
//
// After a failed attempt, ask again with every attempt so far:
//
//	curl localhost:8080/next -d '{"task": {"name": "t1", "text": "Fix the parser"},
//	    "attempts": [{"model": "stand-in-small", "passed": false}]}'
//
// An empty "model" in the answer means stop. The service keeps no state and has
// no authentication.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

const maxBody = 1 << 20

func main() {
	addr := flag.String("addr", "localhost:8080", "the address to listen on")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: router [-addr HOST:PORT] STRATEGY.json")
	}
	driver, err := load(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("routing with %s on %s", driver.Name, *addr)
	server := http.Server{Addr: *addr, Handler: handler(driver), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func load(path string) (strategy.Driver, error) {
	f, err := os.Open(path)
	if err != nil {
		return strategy.Driver{}, err
	}
	defer f.Close()
	// A strategy that was trained with a remote embedder needs it in these options.
	saved, err := strategy.Load(f, strategy.LoadOptions{})
	if err != nil {
		return strategy.Driver{}, fmt.Errorf("%s: %w", path, err)
	}
	return saved.Driver(), nil
}

type question struct {
	Task     strategy.Task    `json:"task"`
	Attempts []schema.Attempt `json:"attempts"`
}

func handler(driver strategy.Driver) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /next", func(w http.ResponseWriter, r *http.Request) {
		var q question
		dec := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
		dec.DisallowUnknownFields() // a misspelt "attempts" would otherwise restart the ladder
		if err := dec.Decode(&q); err != nil {
			http.Error(w, "bad request: "+err.Error(), http.StatusBadRequest)
			return
		}
		for _, attempt := range q.Attempts {
			if !slices.Contains(driver.Models, attempt.Model) {
				http.Error(w, fmt.Sprintf("the model %q is not one of %q", attempt.Model, driver.Models), http.StatusBadRequest)
				return
			}
		}
		decision, err := driver.Next(r.Context(), q.Task, q.Attempts)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(decision); err != nil {
			log.Print(err)
		}
	})
	return mux
}
