// Package words writes figures and lists for people, the same way everywhere.
package words

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// List joins names as a sentence does, and only counts those after the first few.
func List(names []string) string { return ListUpTo(names, 5) }

// ListUpTo is List that spells out that many names.
func ListUpTo(names []string, most int) string {
	if len(names) > most+1 {
		names = append(names[:most:most], fmt.Sprintf("%d more", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// Count returns a number with its noun, whose plural adds an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Percent never rounds to 0% or 100% a share that is neither.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share >= 0.9995 && share < 1-1e-9:
		return ">99.9%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// Level writes a confidence level in full. Zero is the usual 95%.
func Level(level float64) string { return fmt.Sprintf("%.6g%%", 100*cmp.Or(level, 0.95)) }

// Dollars shows three significant digits, and at least cents.
func Dollars(x float64) string {
	decimals := 2
	for limit := 1.0; x > 0 && x < limit && decimals < 9; limit /= 10 {
		decimals++
	}
	return fmt.Sprintf("$%.*f", decimals, x)
}

// Span writes an interval's bounds, either of which may be infinite.
func Span(low, high float64, format func(float64) string) string {
	switch openLow, openHigh := math.IsInf(low, 0), math.IsInf(high, 0); {
	case openLow && openHigh:
		return "unbounded"
	case openLow:
		return format(high) + " or less"
	case openHigh:
		return format(low) + " or more"
	}
	return format(low) + " to " + format(high)
}

// Policy marks a scripted stand-in as one, unless its name already does.
func Policy(name string, standIn bool) string {
	if standIn && !strings.Contains(strings.ToLower(name), "stand-in") {
		return name + " (stand-in)"
	}
	return name
}
