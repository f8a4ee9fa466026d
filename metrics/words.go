package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// listed is how many names a message spells out.
const listed = 5

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// list joins names as a sentence does, and only counts those after the first few.
func list(names []string) string { return listOf(names, listed) }

func listOf(names []string, most int) string {
	if len(names) > most+1 {
		names = append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// quoted lists the names that a user may choose from.
func quoted(names []string) string { return listOf(mapped(names, strconv.Quote), 8*listed) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// percent never rounds to 0% or 100% a share that is neither.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share >= 0.9995 && share < 1-slack:
		return ">99.9%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// dollars shows three significant digits, and at least cents.
func dollars(x float64) string {
	decimals := 2
	for limit := 1.0; x > 0 && x < limit && decimals < 9; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("$%.*f", decimals, x)
}

// span writes an interval's bounds.
func span(e Estimate, format func(float64) string) string {
	switch low, high := math.IsInf(e.Low, 0), math.IsInf(e.High, 0); {
	case low && high:
		return "unbounded"
	case low:
		return format(e.High) + " or less"
	case high:
		return format(e.Low) + " or more"
	}
	return format(e.Low) + " to " + format(e.High)
}
