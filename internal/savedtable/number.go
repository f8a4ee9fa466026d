package savedtable

import (
	"errors"
	"regexp"
	"strings"
)

// Mark is the set of marks that a file's fractions are seen to use.
type Mark uint8

// The decimal marks. A file may show neither, or both.
const (
	Point Mark = 1 << iota
	Comma
)

var (
	errNotNumber = errors.New("is not a number: correct it, or leave it blank if it is unknown")
	errNegative  = errors.New("is negative")
	errAmbiguous = errors.New("could have a decimal mark or a thousands separator: write it with no separator, and a fraction with a fourth decimal")

	simpleNumber = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	eitherWay    = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	grouped      = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:,\d{3})+(\.\d*)?|(?:\.\d{3})+(,\d*)?|(?:[ '’\x{a0}\x{202f}]\d{3})+([.,]\d*)?)$`)
)

// Number rewrites a number that is not negative with no separators and a
// decimal point. Only "1,234" and "1.234" depend on the file's decimal mark, and
// on whether a whole number is wanted.
func Number(text string, mark Mark, whole bool) (string, error) {
	if isPlain(text, mark) {
		return text, nil
	}
	text, negative := strings.CutPrefix(strings.Replace(text, "−", "-", 1), "-")
	number, err := unsigned(strings.TrimPrefix(text, "+"), mark, whole)
	if err == nil && negative && strings.Trim(number, "0.") != "" {
		return "", errNegative
	}
	return number, err
}

// isPlain spares the usual number the regular expressions.
func isPlain(text string, mark Mark) bool {
	points := 0
	for _, c := range []byte(text) {
		if c == '.' {
			points++
		} else if !isDigit(c) {
			return false
		}
	}
	return len(text) > points && (points == 0 || points == 1 && mark == Point)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func unsigned(text string, mark Mark, whole bool) (string, error) {
	if eitherWay.MatchString(text) {
		comma := strings.Contains(text, ",")
		switch {
		case whole && (comma && mark != Comma || !comma && mark != Point):
			return digits(text), nil
		case comma && mark == Comma, !comma && mark&Comma == 0:
			return strings.Replace(text, ",", ".", 1), nil
		}
		return "", errAmbiguous
	}
	if number := strings.Replace(text, ",", ".", 1); simpleNumber.MatchString(number) {
		return number, nil
	}
	parts := grouped.FindStringSubmatch(text)
	if parts == nil {
		return "", errNotNumber
	}
	fraction := parts[1] + parts[2] + parts[3]
	return digits(strings.TrimSuffix(text, fraction)) + "." + digits(fraction), nil
}

func digits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// markOf returns the decimal mark that a cell shows beyond doubt, if any.
func markOf(text string) Mark {
	text = TrimDollars(text)
	last := strings.LastIndexAny(text, ".,")
	if last < 0 || eitherWay.MatchString(text) || strings.Count(text, text[last:last+1]) > 1 {
		return 0
	}
	if _, err := unsigned(text, 0, false); err != nil {
		return 0
	}
	if text[last] == ',' {
		return Comma
	}
	return Point
}

// TrimDollars drops a dollar sign or "USD" from either end of an amount.
func TrimDollars(text string) string {
	if text == "" || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return text
	}
	text, negative := strings.CutPrefix(text, "-")
	for _, unit := range []string{"USD", "usd", "US$", "$"} {
		text = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, unit), unit))
	}
	if negative {
		return "-" + text
	}
	return text
}
