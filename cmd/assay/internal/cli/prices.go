package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/internal/tomlfile"
	"github.com/assay-eval/assay/pricing"
	"github.com/assay-eval/assay/schema"
)

const catalogueTimeout = 2 * time.Minute

func (e Env) pricesCommand() *cobra.Command {
	var date, mapFile, out string
	var models []string
	cmd := &cobra.Command{
		Use:   "prices CATALOGUE...",
		Short: "Make a dated price sheet from OpenRouter's or LiteLLM's catalogue",
		Long: `Prices makes a price sheet from catalogues, each a file or a URL: OpenRouter's
list of models, or LiteLLM's price table. Free, batch, flex and priority tiers
are left out.

With several catalogues, --map says which listings are the same model. Each
model takes its cheapest quote, and the sheet keeps every quote. The map is TOML:

  "kimi-k3" = ["openrouter:moonshotai/kimi-k3", "litellm:moonshot/kimi-k3"]`,
		Example: `  assay prices https://openrouter.ai/api/v1/models --out prices.json
  assay prices openrouter.json litellm.json --map listings.toml --date 2026-07-18`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) error {
			opts := pricing.SheetOptions{Date: date, Listings: map[string][]string{}}
			if date == "" {
				opts.Date = time.Now().UTC().Format(time.DateOnly)
			}
			if mapFile != "" {
				if err := tomlfile.Read(mapFile, &opts.Listings); err != nil {
					return fmt.Errorf("%w\neach line of a map is \"MODEL\" = [\"CHANNEL:LISTING\", ...], quotes included", err)
				}
			}
			for _, model := range models {
				opts.Listings[model] = append(opts.Listings[model], model)
			}
			sheet, err := e.makeSheet(cmd.Context(), opts, sources)
			if err != nil {
				return err
			}
			if out == "" {
				err = e.printJSON(sheet)
			} else {
				var warnings schema.Warnings
				warnings, err = sheet.Save(out)
				e.warn(warnings.Texts()...)
			}
			if err == nil {
				fmt.Fprintf(e.Stderr, "Sheet %s of %s. Models: %d.\n", sheet.Digest().Short(), sheet.Date(), len(sheet.Contents().Models))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&date, "date", "", "the `DAY` on which the prices held, as YYYY-MM-DD (default: today, in UTC)")
	cmd.Flags().StringVar(&mapFile, "map", "", "the TOML `FILE` that gives each model's listings")
	cmd.Flags().StringArrayVar(&models, "model", nil, "keep only the listing with this exact `NAME` (repeatable)")
	cmd.Flags().StringVar(&out, "out", "", "write to `FILE`, not to standard output; a sheet that would lose models is first copied to FILE.bak")
	cmd.Flags().Bool("json", false, "accepted for uniformity: a sheet is always JSON")
	writes(cmd, "out")
	return cmd
}

func (e Env) makeSheet(ctx context.Context, opts pricing.SheetOptions, sources []string) (*pricing.Sheet, error) {
	var catalogues []*pricing.Catalogue
	for _, source := range sources {
		c, err := readCatalogue(ctx, source)
		if err != nil {
			return nil, err
		}
		catalogues = append(catalogues, c)
	}
	sheet, omitted, err := pricing.FromCatalogues(opts, catalogues...)
	if len(opts.Listings) > 0 || len(omitted) <= 10 {
		e.warn(omitted...)
	} else {
		e.warn(fmt.Sprintf("left out %d listings that are free, batch or flex tiers or have no plain token price; --model NAME says why for one", len(omitted)))
	}
	return sheet, err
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
