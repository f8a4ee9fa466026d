package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay-eval/assay/experiment/setup"
	"github.com/assay-eval/assay/pricing/spend"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/verifier/audit"
)

const judgeURLUsage = "send the judge's calls, with its provider's key, to the gateway or server at `URL`"

// auditModels are the flags of the audit that can cost money.
type auditModels struct {
	embed         embedFlags
	judge, maxUSD string
	baseURL       string
	catalogues    []string
}

func (m *auditModels) add(cmd *cobra.Command) {
	m.embed.add(cmd)
	f := cmd.Flags()
	f.StringVar(&m.judge, "judge", "", "have `PROVIDER/MODEL` read the closest tasks of --corpus, and propose the map of --contract")
	f.StringVar(&m.baseURL, "base-url", "", judgeURLUsage)
	f.StringArrayVar(&m.catalogues, "catalogue", nil, "take the judge's prices from the catalogue at `FILE|URL` (repeatable)")
	f.StringVar(&m.maxUSD, "max-usd", "1", "the most `DOLLARS` that the judge and the embedder may spend together")
}

// connect puts the judge and the embedder behind one wall.
func (m *auditModels) connect(ctx context.Context, e Env, opts *audit.Options) error {
	limit, err := parseDollars(m.maxUSD)
	switch {
	case err != nil || limit.Nanos() < 0:
		return fmt.Errorf("--max-usd %q: give a number of dollars, such as 2.50", m.maxUSD)
	case m.judge == "" && len(m.catalogues) > 0:
		return errors.New("--catalogue needs --judge")
	case m.judge == "" && m.baseURL != "":
		return errors.New("--base-url needs --judge; the embedder's address is --embed-url")
	case m.embed.config.BaseURL == "" && m.embed.keyEnv != "":
		return errors.New("--embed-key-env needs --embed-url")
	}
	wall := spend.New(limit)
	if m.embed.config.Wall = wall; m.embed.config.BaseURL != "" {
		if opts.Embedder, err = m.embed.open(); err != nil {
			return err
		}
	}
	if m.judge != "" {
		var warnings schema.Warnings
		if opts.Judge, warnings, err = setup.CallerAt(ctx, e.Backends, m.judge, m.baseURL, m.catalogues...); err != nil {
			return err
		}
		opts.Judge.Meter = wall
		e.warnOf(warnings...)
	}
	return nil
}
