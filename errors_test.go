package assay_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/assay-eval/assay/metrics"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/schema/ledger"
)

func errorOf[T any](_ T, err error) error { return err }

func TestErrorsMatchTheirSentinels(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"ledger.jsonl": `{"version": 99}` + "\n", "run.json": "{}", "later.json": `{"version": 99, "models": {}}`, "notes.csv": "a,b\n1,2\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	sheet, err := pricing.Parse([]byte(`{"version": 1, "date": "2026-01-01", "models": {"m": {"input": 1, "output": 2}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ got, want error }{
		"a later ledger":    {errorOf(ledger.Read(".")), schema.ErrNewerFormat},
		"a later sheet":     {errorOf(pricing.Load("later.json")), schema.ErrNewerFormat},
		"an unlisted model": {errorOf(sheet.Lookup(schema.Model{Name: "other"})), pricing.ErrNotListed},
		"a run's own sheet": {errorOf(sheet.Save("sheet.json")), fs.ErrExist},
		"no results":        {errorOf(importer.Read(importer.Options{}, "notes.csv")), importer.ErrUnrecognised},
		"nothing to score":  {errorOf(metrics.Score(nil, schema.RepairLoop(), metrics.Options{})), metrics.ErrNoRows},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, which does not match %q", name, c.got, c.want)
		}
	}
}
