package pricing

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/savedtable"
)

// leastRate parts rates for a million tokens from rates for one. The dearest
// token on sale costs $0.0006, and the cheapest million, read from a cache, $0.002.
const leastRate = 0.001

var (
	unitKey = regexp.MustCompile(`(?i:currenc|(^|[^a-z])(units?|scale|denomination)($|[^a-z])|^per$|^per.?tokens?$)|[a-z]Units?$`)

	// These match a unit that has been folded.
	ourUnit = regexp.MustCompile(`^(usd|us|(us)?dollars?)?(per|fora|for)?(1?m|1?million|onemillion|1000000|1e0?6)?(tokens?|tok)?$`)
	million = regexp.MustCompile(`m|1000000|1e0?6`)
)

// checkUnits refuses a sheet that has been parsed, if its numbers do not mean
// what they would be taken to. A rate that is too low would switch off the spend wall.
func checkUnits(data []byte) error {
	var top map[string]any
	if err := json.Unmarshal(data, &top); err != nil {
		return describeType(err)
	}
	models, _ := top["models"].(map[string]any)
	delete(top, "models")
	var sheet unitCheck
	sheet.statements("", top)
	for _, name := range slices.Sorted(maps.Keys(models)) {
		model, at := unitCheck{perMillion: sheet.perMillion}, fmt.Sprintf("models.%q.", name)
		model.statements(at, models[name])
		model.rates(at, models[name])
		sheet.faults = append(sheet.faults, model.faults[:min(1, len(model.faults))]...)
	}
	return errors.Join(sheet.faults...)
}

type unitCheck struct {
	perMillion bool // the sheet says so, which vouches for rates however low
	faults     []error
}

// walk visits each member that is no object or list, at any depth, with its path.
func walk(at, key string, value any, visit func(at, key string, value any)) {
	switch v := value.(type) {
	case map[string]any:
		if key != "" {
			at += key + "."
		}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			walk(at, name, v[name], visit)
		}
	case []any:
		for i, item := range v {
			walk(at, fmt.Sprintf("%s[%d]", key, i), item, visit)
		}
	case nil:
	default:
		visit(at+key, key, value)
	}
}

// statements checks each key that states a currency or a unit.
func (c *unitCheck) statements(at string, object any) {
	walk(at, "", object, func(at, key string, value any) {
		if !unitKey.MatchString(key) {
			return
		}
		unit := savedtable.Fold(fmt.Sprint(value))
		isMillion := million.MatchString(unit)
		if !ourUnit.MatchString(unit) || strings.Contains(unit, "tok") && !isMillion {
			c.faults = append(c.faults, fmt.Errorf("%s: the sheet says %q, but its rates must be US dollars for a million tokens: convert them, and correct this key", at, fmt.Sprint(value)))
		}
		c.perMillion = c.perMillion || isMillion
	})
}

var (
	allRateKeys = slices.Concat(rateKeys, shortKeys, longKeys)
	textKeys    = regexp.MustCompile(`^(aliases|arms)\[|^(provider|default_arm|(price_)?as_of|listing|source|name|id|version|notes?|comment|description)$`)
)

// rates checks one model's rates, and the unknown keys that may be misspelt ones.
func (c *unitCheck) rates(at string, model any) {
	walk(at, "", model, func(at, key string, value any) {
		rate, isNumber := amountOf(value)
		_, isText := value.(string)
		switch isRate := slices.Contains(allRateKeys, key); {
		case isRate && rate > 0 && rate < leastRate && !c.perMillion && !strings.Contains(at, ".quotes["):
			c.faults = append(c.faults, fmt.Errorf(`%s: the rates look like prices for one token: write %.6g, not %v, for a million tokens; `+
				`if a million really cost so little, add "unit": "per 1M tokens" to the sheet`, at, rate*tokensInRate, value))
		case !isRate && isText && isNumber && !textKeys.MatchString(key) && !unitKey.MatchString(key):
			c.faults = append(c.faults, fmt.Errorf("%s: unknown key, which may be a misspelt rate: the rates are %q", at, rateKeys))
		}
	})
}

var amount = regexp.MustCompile(`^\s*(?:US)?\$?\s*(\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*(?:\$|USD)?\s*(?:(?:/|per ).*)?$`)

// amountOf reads a number, or text such as "3.75" or "$3.75 / MTok".
func amountOf(value any) (float64, bool) {
	text := amount.FindStringSubmatch(fmt.Sprint(value))
	if text == nil {
		return 0, false
	}
	f, err := strconv.ParseFloat(strings.Replace(text[1], ",", ".", 1), 64)
	return f, err == nil
}
