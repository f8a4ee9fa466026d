package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/assay-eval/assay/internal/words"
)

// mostChoices is how many names a message spells out when the user needs them all.
const mostChoices = 40

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// quoted lists the names that a user may choose from.
func quoted(names []string) string { return words.ListUpTo(mapped(names, strconv.Quote), mostChoices) }

// span writes an interval's bounds.
func span(e Estimate, format func(float64) string) string { return words.Span(e.Low, e.High, format) }
