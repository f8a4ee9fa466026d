package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

const (
	catalogueTimeout = 2 * time.Minute
	mostOmissions    = 10 // that are listed one by one, of a whole catalogue
)

// Sheet is [pricing.FromCatalogues] for catalogues that are files or URLs. The
// date is today by default, and the warnings say which listings were left out.
func Sheet(ctx context.Context, opts pricing.SheetOptions, sources ...string) (*pricing.Sheet, schema.Warnings, error) {
	catalogues, err := readCatalogues(ctx, sources)
	if err != nil {
		return nil, nil, err
	}
	opts.Date = cmp.Or(opts.Date, today())
	sheet, omitted, err := pricing.FromCatalogues(opts, catalogues...)
	if len(opts.Listings) == 0 && len(omitted) > mostOmissions {
		omitted = []string{fmt.Sprintf("left out %d listings that are free, batch or flex tiers or have no plain token price; ask for one by name to see why", len(omitted))}
	}
	var warnings schema.Warnings
	for _, text := range omitted {
		warnings = append(warnings, schema.Warningf("listing_left_out", "%s", text))
	}
	return sheet, warnings, err
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

// sheetText returns the file that prices the models.
func sheetText(ctx context.Context, models []model, opts Options) (text []byte, warnings schema.Warnings, err error) {
	contents := pricing.Contents{Date: cmp.Or(opts.Date, today()), Models: map[string]pricing.Listing{}}
	if len(opts.Catalogues) == 0 {
		return blankSheet(contents.Date, models), schema.Warnings{schema.Warningf("prices_blank",
			"with no Options.Catalogues, the rates in %s are blank: fill them in, as dollars for a million tokens, before a run", SheetFile)}, nil
	}
	catalogues, err := readCatalogues(ctx, opts.Catalogues)
	if err != nil {
		return nil, nil, err
	}
	for _, m := range models {
		listing, unpriced := m.price(catalogues)
		if unpriced != nil {
			err = errors.Join(err, unpriced)
			continue
		}
		quote := listing.Quotes[0]
		if quote.Channel == "openrouter" && m.service != "openrouter" {
			warnings = append(warnings, schema.Warningf("price_of_gateway", "%q has OpenRouter's price, which may not be what %s charges", m.name, m.service))
		}
		contents.Models[m.name], contents.Sources = listing, append(contents.Sources, quote.Source)
	}
	if err != nil {
		return nil, nil, err
	}
	contents.Sources = slices.Compact(slices.Sorted(slices.Values(contents.Sources)))
	sheet, err := pricing.New(contents)
	if err == nil {
		text, err = json.MarshalIndent(sheet, "", "  ")
	}
	return append(text, '\n'), warnings, err
}

// price takes the first of the model's listings that has a price.
func (m model) price(catalogues []*pricing.Catalogue) (pricing.Listing, error) {
	var causes []string
	for _, ref := range m.listings() {
		sheet, omitted, err := pricing.FromCatalogues(pricing.SheetOptions{Date: today(), Listings: map[string][]string{m.name: {ref}}}, catalogues...)
		if err == nil {
			listing := sheet.Contents().Models[m.name]
			listing.Aliases = nil // a catalogue's name for it may be another model's here
			return listing, nil
		}
		causes = append(causes, omitted[:min(1, len(omitted))]...)
	}
	return pricing.Listing{}, fmt.Errorf("%s/%s has no price: %s", m.service, m.name, strings.Join(causes, "; "))
}

func blankSheet(date string, models []model) []byte {
	var lines []string
	for _, m := range models {
		lines = append(lines, "    "+literal(m.name)+`: { "input": null, "output": null, "cache_read": null }`)
	}
	return fmt.Appendf(nil, "{\n  \"version\": 1,\n  \"date\": %s,\n  \"models\": {\n%s\n  }\n}\n", literal(date), strings.Join(lines, ",\n"))
}

func readCatalogues(ctx context.Context, sources []string) (catalogues []*pricing.Catalogue, err error) {
	for _, source := range sources {
		c, err := readCatalogue(ctx, source)
		if err != nil {
			return nil, err
		}
		catalogues = append(catalogues, c)
	}
	return catalogues, nil
}

// readCatalogue cites a source without the folders, login or query that a
// published sheet should not carry.
func readCatalogue(ctx context.Context, source string) (*pricing.Catalogue, error) {
	if !strings.HasPrefix(source, "https://") && !strings.HasPrefix(source, "http://") {
		f, err := os.Open(source)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return pricing.ReadCatalogue(filepath.Base(source), f)
	}
	ctx, cancel := context.WithTimeout(ctx, catalogueTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	cited := (&url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: req.URL.Path}).String()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: the server answered %s", cited, resp.Status)
	}
	return pricing.ReadCatalogue(cited, resp.Body)
}
