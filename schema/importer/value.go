package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/internal/words"
	"github.com/assay-eval/assay/schema"
)

// maxCount keeps sums of counts exact and far from overflow.
const maxCount = 1e15

// A value is one cell. Its methods return what is blank as missing, and report
// what is unreadable to the record.
//
// It is four words, the most that the compiler keeps in registers.
type value struct {
	*record
	name *string // of the column, or nil
	text string
}

func (v value) column() string {
	if v.name == nil {
		return ""
	}
	return *v.name
}

func (v value) bad(cause string) { v.fail("%s: %s %s", v.column(), quote(v.text), cause) }

// blank also knows the words that programs write for no value. NaN is not one:
// it is as often the trace of a failed sum.
func (v value) blank() bool {
	if v.text == "" || v.text[0] >= '0' && v.text[0] <= '9' {
		return v.text == ""
	}
	switch strings.ToLower(v.text) {
	case "na", "n/a", "null", "none":
		return true
	}
	return false
}

// word returns the text of a cell in which no real value looks like a blank.
func (v value) word() string {
	if v.blank() {
		return ""
	}
	return v.text
}

// reason is word for a column that may also just say no.
func (v value) reason() string {
	if yes, ok := truth(v.text); ok && !yes {
		return ""
	}
	return v.word()
}

// plain returns the cell as a number that strconv reads.
func (v value) plain(text string, whole bool) (string, bool) {
	number, err := savedtable.Number(text, v.decimal, whole)
	if err != nil && moneyIn(text) != "" {
		v.bad("is not a number of dollars: it is in " + moneyIn(text) + ", " + convertCosts)
	} else if err != nil {
		v.bad(err.Error())
	}
	return number, err == nil
}

func (v value) usd() (amount schema.Opt[schema.USD]) {
	if v.blank() {
		return amount
	}
	number, ok := v.plain(savedtable.TrimDollars(v.text), false)
	if !ok {
		return amount
	}
	usd, err := schema.ParseUSD(number)
	if err != nil {
		v.bad("is beyond the limit of 9 billion dollars")
	}
	return schema.Some(usd)
}

func (v value) float() schema.Opt[float64] { return v.number(v.text, false) }

func (v value) number(text string, whole bool) (number schema.Opt[float64]) {
	if v.blank() {
		return number
	}
	plain, ok := v.plain(text, whole)
	if !ok {
		return number
	}
	f, err := strconv.ParseFloat(plain, 64)
	if err != nil || f > maxCount {
		v.bad("is too large")
		return number
	}
	return schema.Some(f)
}

// fraction reads a share of one, or a percentage with its sign.
func (v value) fraction() schema.Opt[float64] {
	text, percent := strings.CutSuffix(v.text, "%")
	f, ok := v.number(strings.TrimSpace(text), false).Get()
	if percent {
		f /= 100
	}
	if f > 1 {
		v.bad(`is above 1: write a score from 0 to 1, or a percentage with its sign, or set Options.Columns["score"] = "" to leave it unread`)
	}
	return optional(f, ok)
}

func (v value) tokens() schema.Opt[int64] {
	if v.text == "" {
		return schema.Opt[int64]{}
	}
	if n, err := strconv.ParseUint(v.text, 10, 32); err == nil { // the usual count needs no more
		return schema.Some(int64(n))
	}
	f, ok := v.number(v.text, true).Get()
	if f != math.Trunc(f) {
		v.bad("is not a whole number")
	}
	return optional(int64(f), ok)
}

func (v value) count() schema.Opt[int] {
	n, ok := v.tokens().Get()
	if n > math.MaxInt32 {
		v.bad("is too large")
	}
	return optional(int(n), ok)
}

func optional[T any](v T, ok bool) schema.Opt[T] {
	if ok {
		return schema.Some(v)
	}
	return schema.Opt[T]{}
}

func (v value) flag() bool {
	yes, ok := truth(v.text)
	if !ok && !v.blank() {
		v.bad("is neither true nor false")
	}
	return yes
}

func truth(text string) (yes, ok bool) {
	if text == "" {
		return false, false
	}
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1", "1.0", "1,0", "1.00", "1,00":
		return true, true
	case "false", "f", "no", "n", "0", "0.0", "0,0", "0.00", "0,00":
		return false, true
	}
	return false, false
}

func (v value) time() time.Time {
	t, ok := parseTime(v.text)
	if !ok && !v.blank() {
		v.bad("is not a time written as 2026-07-31T14:05:00Z, whose day and month cannot be confused: rewrite or rename the column")
	}
	return t
}

// parseTime reads a time with no zone as UTC.
func parseTime(text string) (time.Time, bool) {
	if text == "" {
		return time.Time{}, false
	}
	text = strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}

// decode reads a cell that holds JSON.
func (v value) decode(into any) {
	if v.text != "" && json.Unmarshal([]byte(v.text), into) != nil {
		v.bad("is not the JSON that this column should hold")
	}
}

// foreignID returns the ID for another tool's name for a thing: the same digest
// if it is a SHA-256, and else a digest of the name.
func foreignID(text string) schema.ID {
	if text == "" {
		return schema.ID{}
	}
	digest := text
	if len(text) == 2*sha256.Size {
		digest = "sha256:" + text
	}
	if len(digest) > 2*sha256.Size { // a short name would only cost an error
		if id, err := schema.ParseID(digest); err == nil {
			return id
		}
	}
	return schema.Digest([]byte(text))
}

// splitPrompt returns the usage of a source whose prompt count includes cached
// tokens. ok is false if the cached ones are more than the whole.
func splitPrompt(prompt, output int64, read, write schema.Opt[int64]) (u schema.Usage, ok bool) {
	fresh := prompt - read.Or(0) - write.Or(0)
	return schema.Usage{
		Input: max(fresh, 0), CacheRead: read.Or(0), CacheWrite: write.Or(0), Output: output,
		CacheUnknown: !read.OK() && prompt > 0,
	}, fresh >= 0
}

// splitPrompt is that for a tool's own file. Some agents report their provider's
// input count, which leaves the cache out, where the format asks for the whole.
func (r *reader) splitPrompt(path string, prompt, output int64, read, write schema.Opt[int64]) schema.Usage {
	u, included := splitPrompt(prompt, output, read, write)
	if !included {
		if u.Input = prompt; len(r.disjoint) == 0 || r.disjoint[len(r.disjoint)-1] != path {
			r.disjoint = append(r.disjoint, path)
		}
	}
	return u
}

func (r *reader) warnDisjoint() {
	if len(r.disjoint) > 0 {
		r.warn("cache_beside_input", "%s: there are more cached tokens than input tokens, so the input count is read as leaving them out; "+
			"if the same agent does so where they are fewer, its list price is too low", words.ListUpTo(r.disjoint, 1))
	}
}

// withAgent labels a policy whose agent may differ between rows of one model.
func withAgent(row *schema.Row) {
	if row.Agent.Name != "" && row.Model.Name != "" {
		row.Policy = row.Model.Label() + " (" + row.Agent.Name + ")"
	}
	row.Model.Name = cmp.Or(row.Model.Name, row.Agent.Name)
}

func stopOf(passed bool) schema.Stop {
	if passed {
		return schema.StopPassed
	}
	return schema.StopFailed
}
