package schema

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	nanoDigits    = 9
	nanosInDollar = 1e9
)

// USD is an exact amount of US dollars, counted in nanodollars. It is written
// as a JSON decimal number. Arithmetic stops at about nine billion dollars
// either side of zero, so an overflow can never pass for a small amount.
type USD struct{ nanos int64 }

// Nanos returns n billionths of a dollar.
func Nanos(n int64) USD { return USD{max(n, -math.MaxInt64)} }

// Dollars returns the amount nearest to d. It is for constants and computed
// values, and panics on NaN; read what users wrote with [ParseUSD].
func Dollars(d float64) USD { return roundNanos(d * nanosInDollar) }

func roundNanos(n float64) USD {
	switch {
	case math.IsNaN(n):
		panic("schema: NaN is not an amount of dollars")
	case n >= math.MaxInt64:
		return USD{math.MaxInt64}
	case n <= -math.MaxInt64:
		return USD{-math.MaxInt64}
	}
	return USD{int64(math.Round(n))}
}

// ParseUSD reads a decimal number of dollars, such as "0.12" or "1.5e-7",
// rounding half away from zero to a nanodollar.
func ParseUSD(s string) (USD, error) {
	number, negative := strings.CutPrefix(s, "-")
	digits, point, ok := splitDecimal(number, make([]byte, 0, 32))
	if !ok {
		return USD{}, fmt.Errorf("%q is not an amount of dollars", s)
	}
	var nanos int64
	for i := 0; i <= point+nanoDigits; i++ {
		var digit int64
		if i < len(digits) {
			digit = int64(digits[i] - '0')
		}
		switch {
		case i == point+nanoDigits:
			nanos += digit / 5
		case nanos >= math.MaxInt64/10:
			return USD{}, fmt.Errorf("%q is beyond the limit of 9 billion dollars", s)
		default:
			nanos = nanos*10 + digit
		}
	}
	if negative {
		nanos = -nanos
	}
	return USD{nanos}, nil
}

// splitDecimal appends a number's digits, and says how many stand before the point.
func splitDecimal(s string, digits []byte) (_ []byte, point int, ok bool) {
	whole, exponent := -1, int64(0)
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c >= '0' && c <= '9':
			digits = append(digits, c)
		case c == '.' && whole < 0:
			whole = i
		case c == 'e' || c == 'E':
			var err error
			if exponent, err = strconv.ParseInt(s[i+1:], 10, 16); err != nil {
				return nil, 0, false
			}
			s = s[:i]
		default:
			return nil, 0, false
		}
	}
	if whole < 0 {
		whole = len(digits)
	}
	return digits, whole + int(exponent), len(digits) > 0
}

// Nanos returns the amount in billionths of a dollar.
func (u USD) Nanos() int64 { return u.nanos }

// Dollars returns the amount as a floating-point number of dollars.
func (u USD) Dollars() float64 { return float64(u.nanos) / nanosInDollar }

// Add returns u + v.
func (u USD) Add(v USD) USD {
	switch {
	case v.nanos > 0 && u.nanos > math.MaxInt64-v.nanos:
		return USD{math.MaxInt64}
	case v.nanos < 0 && u.nanos < -math.MaxInt64-v.nanos:
		return USD{-math.MaxInt64}
	}
	return USD{u.nanos + v.nanos}
}

// Sub returns u - v.
func (u USD) Sub(v USD) USD { return u.Add(USD{-v.nanos}) }

// Scale returns u times factor, to the nearest nanodollar.
func (u USD) Scale(factor float64) USD { return roundNanos(float64(u.nanos) * factor) }

// Compare returns -1, 0 or 1 as u is less than, equal to or more than v.
func (u USD) Compare(v USD) int { return cmp.Compare(u.nanos, v.nanos) }

// Less reports whether u is less than v.
func (u USD) Less(v USD) bool { return u.nanos < v.nanos }

// Equal reports whether u and v are the same amount.
func (u USD) Equal(v USD) bool { return u == v }

// IsZero reports whether the amount is $0.
func (u USD) IsZero() bool { return u.nanos == 0 }

// String returns the exact amount with at least two decimals, such as "$0.50".
func (u USD) String() string { return u.format("$", 2) }

func (u USD) format(unit string, decimals int) string {
	sign, n := "", u.nanos
	if n < 0 {
		sign, n = "-", -n
	}
	fraction := fmt.Sprintf("%09d", n%nanosInDollar)
	fraction = fraction[:decimals] + strings.TrimRight(fraction[decimals:], "0")
	return strings.TrimSuffix(fmt.Sprintf("%s%s%d.%s", sign, unit, n/nanosInDollar, fraction), ".")
}

// MarshalText writes the exact decimal number, with no dollar sign.
func (u USD) MarshalText() ([]byte, error) { return []byte(u.format("", 0)), nil }

// UnmarshalText reads what [ParseUSD] reads.
func (u *USD) UnmarshalText(text []byte) (err error) {
	*u, err = ParseUSD(string(text))
	return err
}

// MarshalJSON writes the amount as an exact JSON number.
func (u USD) MarshalJSON() ([]byte, error) { return u.MarshalText() }

// UnmarshalJSON reads a JSON number. Null is an error, since it is not $0.
func (u *USD) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		return fmt.Errorf("%s is not an amount of dollars: write a number, with no quotes", data)
	}
	return u.UnmarshalText(data)
}
