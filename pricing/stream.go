package pricing

import (
	"iter"

	"github.com/assay-eval/assay/schema"
)

// PriceRows yields each row as [Sheet.PriceRow] returns it, and each error as it
// is. After the last, it tells warn of the reasons to doubt a comparison of the
// rows on that cost basis.
func (s *Sheet) PriceRows(rows iter.Seq2[schema.Row, error], basis schema.CostBasis, warn func(schema.Warning)) iter.Seq2[schema.Row, error] {
	return func(yield func(schema.Row, error) bool) {
		uncached, stale := 0, 0
		for row, err := range rows {
			if err == nil {
				if s.strandsBudget(&row) {
					stale++
				}
				row = s.PriceRow(row)
				if row.Cost.List.OK() && row.Usage.Or(schema.Usage{}).CacheUnknown && (basis != schema.RecordedCost || !row.Cost.Recorded.OK()) {
					uncached++
				}
			}
			if !yield(row, err) {
				return
			}
		}
		if stale > 0 && warn != nil {
			warn(schema.Warningf("budget_at_other_prices", "%d rows carry a budget or replacement cost that was not calibrated at this sheet's prices; "+
				"only realized cost is consistent until they are calibrated again", stale))
		}
		if uncached > 0 && warn != nil {
			warn(schema.Warningf("cache_share_unknown", "%d rows do not say how much of their prompts was cached, so their list price counts it all as fresh input", uncached))
		}
	}
}

// strandsBudget reports whether repricing the row would leave behind amounts that
// were derived from its old prices.
func (s *Sheet) strandsBudget(row *schema.Row) bool {
	c := row.Calibration
	return c != nil && (c.Budget.OK() || c.Replacement.OK()) && !row.Cost.Sheet.IsZero() &&
		row.Cost.Sheet != s.digest && c.Sheet != s.digest.String()
}
