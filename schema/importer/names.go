package importer

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/assay-eval/assay/schema"
)

// cleanName gives one spelling to names that print alike: accents are composed,
// and characters of no width are dropped.
func cleanName(name string) string {
	for i := range len(name) {
		if name[i] > unicode.MaxASCII {
			return norm.NFC.String(strings.TrimSpace(strings.Map(dropInvisible, name)))
		}
	}
	return name
}

func dropInvisible(r rune) rune {
	if unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	return r
}

// cleanNames cleans the names by which rows are grouped.
func cleanNames(row *schema.Row) {
	for _, name := range [...]*string{
		&row.Task.Name, &row.Task.Category, &row.Task.Size, &row.Task.Pressure,
		&row.Policy, &row.Model.Name, &row.Model.Effort, &row.Agent.Name, &row.Phase, &row.Cohort,
	} {
		if *name != "" {
			*name = cleanName(*name)
		}
	}
}

// labelOf is Row.Label without the copy of the row that calling it makes.
func labelOf(row *schema.Row) string {
	if row.Policy != "" {
		return row.Policy
	}
	return row.Model.Label()
}
