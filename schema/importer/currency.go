package importer

import (
	"regexp"
	"slices"

	"github.com/assay-eval/assay/internal/savedtable"
)

const convertCosts = "but costs must be in US dollars: convert them"

// otherMoney finds a currency that is not the dollar in a column's name. Codes that
// are also words, such as TRY and ALL, are left out.
var otherMoney = regexp.MustCompile(`(?i)(?:^|[^a-z])(eur|euros?|gbp|jpy|yen|cny|rmb|yuan|inr|krw|cad|aud|nzd|chf|sek|nok|dkk|pln|czk|huf|` +
	`brl|mxn|sgd|hkd|twd|ils|zar|rub|uah|idr|vnd|thb|aed|cents|(?:c|ca|a|au|nz|hk|s|r|nt|mx)\$)(?:$|[^a-z])|([^\P{Sc}$])`)

// moneyIn returns the other currency that a column's name gives, or "".
func moneyIn(column string) string {
	if found := otherMoney.FindStringSubmatch(column); found != nil {
		return found[1] + found[2]
	}
	return ""
}

// checkCurrency refuses a record that says it is not in US dollars.
func (p *plain) checkCurrency() {
	v := p.get(&p.of.currency)
	if !v.blank() && (!slices.Contains([]string{"", "usd", "us", "dollar", "dollars", "usdollar", "usdollars"}, savedtable.Fold(v.text))) {
		v.bad("is its currency, " + convertCosts)
	}
}
