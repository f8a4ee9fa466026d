package pricing_test

import (
	"fmt"
	"log"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

func Example() {
	sheet, err := pricing.Parse([]byte(`{
		"version": 1, "date": "2026-01-31",
		"models": {"large": {"input": 3, "output": 15, "cache_read": 0.3}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	listing, err := sheet.Lookup(schema.Model{Name: "large"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("at most", listing.WorstCase(100_000, 8000))
	fmt.Println(listing.Price(schema.Usage{Input: 10_000, CacheRead: 90_000, Output: 1000}))
	// Output:
	// at most $0.42
	// $0.072 <nil>
}

func ExampleReconcile() {
	rows := []schema.Row{{
		Policy: "large",
		Cost:   schema.Cost{List: schema.Some(schema.Dollars(1.5)), Gateway: schema.Some(schema.Dollars(1))},
	}}
	accounts, err := pricing.Reconcile(rows, pricing.ReconcileOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(accounts.OK(), accounts.Policies[0].Share)
	// Output: false 0.5
}
