package table_test

import (
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/table"
)

func TestCellsStayText(t *testing.T) {
	tab := table.New("name", "n")
	tab.Add("=1+1", -2.5)
	tab.Add("a|<b>\n\x1b[0m", "-Inf")

	var csv strings.Builder
	if err := tab.WriteCSV(&csv); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ got, want string }{
		{csv.String(), "name,n\n'=1+1,-2.5\n\"a|<b>\n [0m\",'-Inf\n"},
		{tab.Markdown(), "| name | n |\n|---|---|\n| =1+1 | -2.5 |\n| a\\|\\<b\\>  \\[0m | -Inf |\n"},
		{tab.Text(), "name        n\n=1+1        -2.5\na|<b>  [0m  -Inf\n"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestEscapeFormula(t *testing.T) {
	for _, s := range []string{"@SUM(A1)", "+cmd", "-1+1", " =A1", "\t=A1"} {
		if got := table.EscapeFormula(s); got != "'"+s {
			t.Errorf("EscapeFormula(%q) = %q", s, got)
		}
	}
}

func TestAnEmptyLastCellKeepsColumnsAligned(t *testing.T) {
	tab := table.New("name", "rank", "")
	tab.Add("a", 1, "slow")
	tab.Add("b", 100000, "")
	tab.Add("c", 2, "dear")
	if got, want := tab.Text(), "name  rank\na     1       slow\nb     100000\nc     2       dear\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCSVCannotDriveATerminal(t *testing.T) {
	cells := table.New("name")
	cells.Add("a\x1b[2J\u009b\r\u202eb\r\nc")
	cells.Add("\x00=1+1")
	var got strings.Builder
	if err := cells.WriteCSV(&got); err != nil || got.String() != "name\n\"a [2J   b\nc\"\n' =1+1\n" {
		t.Errorf("got %q, %v", got.String(), err)
	}
}
