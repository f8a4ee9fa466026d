package savedtable

import (
	"errors"
	"strconv"
	"testing"
)

func TestNumber(t *testing.T) {
	for _, c := range []struct {
		text  string
		mark  Mark
		whole bool
		want  float64
		err   error
	}{
		{"0,125", Point, false, 0.125, nil},
		{"1,234.5", Comma, false, 1234.5, nil},
		{"1.234.567", 0, true, 1234567, nil},
		{"1\u202f234,5", 0, false, 1234.5, nil},
		{"1'234", 0, true, 1234, nil},
		{"1,5E-03", Comma, false, 0.0015, nil},
		{"-0.00", Point, false, 0, nil},
		{"1,234", Comma, false, 1.234, nil},
		{"1.234", 0, false, 1.234, nil},
		{"1,234", Point, true, 1234, nil},
		{"1.234", Comma, true, 1234, nil},
		{"1,234", 0, false, 0, errAmbiguous},
		{"1.234", Point | Comma, false, 0, errAmbiguous},
		{"−2", Point, false, 0, errNegative},
		{"1,23,4", Point, false, 0, errNotNumber},
		{"0x10", Point, false, 0, errNotNumber},
		{".", Point, false, 0, errNotNumber},
	} {
		text, err := Number(c.text, c.mark, c.whole)
		if got, _ := strconv.ParseFloat(text, 64); !errors.Is(err, c.err) || got != c.want {
			t.Errorf("%+v: got %q, %v", c, text, err)
		}
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("1.234,5", uint8(Comma), false)
	f.Fuzz(func(t *testing.T, text string, mark uint8, whole bool) {
		number, err := Number(text, Mark(mark%4), whole)
		if got, bad := strconv.ParseFloat(number, 64); err == nil && (errors.Is(bad, strconv.ErrSyntax) || !(got >= 0)) {
			t.Errorf("%q became %q", text, number)
		}
	})
}
