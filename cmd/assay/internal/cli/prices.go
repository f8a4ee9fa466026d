package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/internal/tomlfile"
	"github.com/assay-eval/assay/pricing"
)

func (e Env) pricesCommand() *cobra.Command {
	var date, mapFile, out string
	var models []string
	var add bool
	cmd := &cobra.Command{
		Use:   "prices CATALOGUE...",
		Short: "Make a dated price sheet from a gateway's or LiteLLM's catalogue",
		Long: `Prices makes a price sheet from catalogues, each a file or a URL: the list of
models of OpenRouter, Requesty or Hugging Face's router, or LiteLLM's price table.
Free, batch, flex and priority tiers are left out, and so are pins to a region.

With several catalogues, --map says which listings are the same model. Each
model takes its cheapest quote, and the sheet keeps every quote. The map is TOML:

  "kimi-k3" = ["openrouter:moonshotai/kimi-k3", "requesty:moonshot/kimi-k3"]

With --add, the models join those of the sheet at --out, and replace the rates
of any that it has.`,
		Example: `  assay prices https://openrouter.ai/api/v1/models --out prices.json
  assay prices litellm.json --model gpt-5-mini --add --out prices.json
  assay prices openrouter.json litellm.json --map listings.toml --date 2026-07-18`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) error {
			opts := pricing.SheetOptions{Date: date, Listings: map[string][]string{}}
			if mapFile != "" {
				if err := tomlfile.Read(mapFile, &opts.Listings); err != nil {
					return fmt.Errorf("%w\neach line of a map is \"MODEL\" = [\"CHANNEL:LISTING\", ...], quotes included", err)
				}
			}
			for _, model := range models {
				opts.Listings[model] = append(opts.Listings[model], model)
			}
			if add && out == "" {
				return errors.New("--add needs --out, the sheet to add to")
			}
			sheet, warnings, err := setup.Sheet(cmd.Context(), opts, sources...)
			if e.warnOf(warnings...); err == nil && add {
				sheet, err = addTo(out, sheet)
			}
			if err != nil {
				return err
			}
			if out == "" {
				err = e.printJSON(sheet)
			} else {
				warnings, err = sheet.Save(out)
				e.warnOf(warnings...)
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
	cmd.Flags().BoolVar(&add, "add", false, "add the models to the sheet at --out, and keep its others")
	cmd.Flags().Bool("json", false, "accepted for uniformity: a sheet is always JSON")
	writes(cmd, "out")
	return cmd
}

func addTo(path string, added *pricing.Sheet) (*pricing.Sheet, error) {
	sheet, err := pricing.Load(path)
	if err != nil {
		return nil, err
	}
	return sheet.With(added)
}
