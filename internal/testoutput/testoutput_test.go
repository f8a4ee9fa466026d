package testoutput_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/internal/testoutput"
)

func TestKeep(t *testing.T) {
	half := strings.Repeat("x", 16<<10)
	const cut = " bytes omitted: the first and last 16 KiB are kept]\n"
	for name, c := range map[string]struct {
		output, want string
		omitted      int64
	}{
		"at the limit":        {half + half, half + half, 0},
		"a byte over":         {half + "y" + half, half + "\n[1" + cut + half, 1},
		"cut by a sandbox":    {half + "ab\n[1000 bytes omitted]\ncd" + half, half + "\n[1004" + cut + half, 1004},
		"cut in a letter":     {half[1:] + "éé" + half[1:], half[1:] + "\n[4" + cut + half[1:], 4},
		"cut in a secret":     {half[3:] + "hunter22" + half, half[3:] + "[withheld]\n[5" + cut + half, 5},
		"overlapping secrets": {"a hunter22-and-more b", "a [withheld] b", 0},
		"a short value":       {"true \xff", "true \uFFFD", 0},
	} {
		got, omitted := testoutput.Keep(c.output, []string{"hunter22\n", "22-and-more", "true", ""})
		if got != c.want || omitted != c.omitted {
			t.Errorf("%s: got %d omitted and %q", name, omitted, strings.ReplaceAll(got, half[3:], "…"))
		}
	}
}

func TestNoPartOfASecretIsKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z]{6,40}`).Draw(t, "secret")
		unit := rapid.StringMatching(`[a-zé世\n]{0,30}`).Draw(t, "filler") + secret
		got, _ := testoutput.Keep(strings.Repeat(unit, rapid.IntRange(1, 2000).Draw(t, "times")), []string{secret})
		if got = strings.Replace(got, "KiB", "", 1); got != strings.ToLower(got) || !utf8.ValidString(got) {
			t.Fatalf("kept %.200q", got)
		}
	})
}

func TestUnquoted(t *testing.T) {
	err := fmt.Errorf("grading: %w", fmt.Errorf("no reward (status 1%w)", testoutput.Quote(": no")))
	if got := testoutput.Unquoted(err); got != "grading: no reward (status 1)" || testoutput.Unquoted(errors.New("plain")) != "plain" {
		t.Errorf("got %q", got)
	}
}
