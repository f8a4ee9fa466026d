package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/assay-eval/assay/internal/policylimit"
	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/schema"
)

// plain is the layout of a table whose columns are found by their roles.
type plain struct {
	*reader
	chosen  map[string]string
	bound   map[string][]string
	columns int // how many there were when they were bound
	of      bindings
	fields  []boundField
	c       *record
	models  map[string]string // the first of each named policy

	spellings map[string]string // the first of each name, by its lower case without spaces
	modelless int               // the latest line whose policy was named after the file
	policies  map[string]bool   // the labels so far, until they are more than manyPolicies

	model    string            // of every row, in a table with columns for each model
	above    map[string]*tally // by model
	aboveAll tally

	// Names and words come again and again, so what they mean is remembered.
	stops               map[string]schema.Stop
	lastTask, lastLabel string // whose spelling was checked
	lastOrdinary        string // a task that is named like no summary
	folded              map[string]string
}

func (r *reader) newPlain(chosen map[string]string) *plain {
	return &plain{
		reader: r, chosen: chosen, models: map[string]string{}, spellings: map[string]string{}, above: map[string]*tally{},
		stops: map[string]schema.Stop{}, folded: map[string]string{}, policies: map[string]bool{},
	}
}

// rebind keeps up with JSON records, which may bring new keys at any line.
func (p *plain) rebind(c *record) {
	if p.c = c; p.columns != len(c.columns) {
		p.bound, p.columns = bind(c, p.chosen), len(c.columns)
		p.of, p.fields = p.bindings(), p.boundFields()
	}
}

func (p *plain) row(c *record, row *schema.Row) numbering {
	p.rebind(c)
	row.Provenance.Source = "table"
	for i := range p.fields {
		f := &p.fields[i]
		f.set(p, row, p.get(&f.binding))
	}
	if row.Task.Name == "" {
		c.fail("%s: the task is blank", p.bound["task"][0])
	}
	p.policy(row)
	p.outcome(row)
	p.checkFooter(row)
	if p.checkCurrency(); c.err == nil {
		p.checkSpelling(row.Task.Name, &p.lastTask)
		label := labelOf(row)
		p.countPolicy(label)
		p.checkSpelling(label, &p.lastLabel)
	}
	how := p.replicate(row)
	c.addLabels(row)
	if v := p.get(&p.of.accepted); v.text != "" && p.chosen["accepted"] == "" && v.column() != "check_accepted" {
		setLabel(row, v.column(), v.text) // a plain "accepted" may mean something else, so it stays a label too
	}
	return how
}

func (p *plain) calibration(budget schema.Opt[schema.USD]) *schema.Calibration {
	replacement, weight := p.get(&p.of.replacement).usd(), p.get(&p.of.weight).float()
	low, high := p.get(&p.of.replacementLow).usd(), p.get(&p.of.replacementHigh).usd()
	if !budget.OK() && !replacement.OK() && !weight.OK() {
		return nil
	}
	return &schema.Calibration{Budget: budget, Replacement: replacement, ReplacementLow: low, ReplacementHigh: high, Weight: weight}
}

func (p *plain) policy(row *schema.Row) {
	row.Model.Name, row.Model.Effort = cleanName(cmp.Or(p.model, p.get(&p.of.model).text)), p.get(&p.of.effort).text
	row.Model.StandIn = p.get(&p.of.standIn).flag()
	row.Agent.Name = p.get(&p.of.agent).text
	name := cleanName(p.get(&p.of.policy).text)
	switch {
	case name != "" && row.Model.Name == "":
		row.Model.Name = name
	case row.Model.Name != "" && p.modelless > 0:
		p.c.fail("line %d names no model, though this one does", p.modelless)
		p.modelless = 0
	case row.Model.Name != "":
	case p.bound["model"] != nil:
		p.c.fail("%s: the model is blank; fill it in if it is a merged cell, or remove the row if it is a total", p.bound["model"][0])
	case row.Agent.Name == "" && (p.bound["policy"] != nil || p.bound["agent"] != nil):
		p.c.fail("the row names no model, policy or agent")
	case row.Agent.Name == "":
		row.Model.Name, p.modelless = p.policyName(p.c.origin.File), p.c.origin.Line
		p.warn("no_model_column", `%s: no column holds the model, so all its rows are of one policy, %q; if one does, name it with Options.Columns["model"]`,
			p.c.origin.File, row.Model.Name)
	}
	withAgent(row)
	if name == "" {
		return
	}
	if name != labelOf(row) {
		row.Policy = name
	}
	if first, seen := p.models[name]; !seen {
		p.models[name] = row.Model.Name
	} else if first != row.Model.Name {
		p.warn("models_pooled", `%s: the policy %q has rows of several models, which are pooled; to keep them apart, set Options.Columns["agent"] = %q`,
			p.c.origin.File, name, p.bound["policy"][0])
	}
}

const manyPolicies = policylimit.Usual

// countPolicy warns once the policies are so many that their column more likely holds
// something else, such as an ID or a time.
func (p *plain) countPolicy(label string) {
	if label == p.lastLabel || len(p.policies) > manyPolicies || p.policies[label] {
		return
	}
	if p.policies[strings.Clone(label)] = true; len(p.policies) <= manyPolicies {
		return
	}
	sources := map[string]*binding{"model": &p.of.model, "effort": &p.of.effort, "agent": &p.of.agent}
	if p.get(&p.of.policy).text != "" {
		sources = map[string]*binding{"policy": &p.of.policy}
	}
	var taken, options []string
	for _, role := range slices.Sorted(maps.Keys(sources)) {
		if v := p.get(sources[role]); v.text != "" {
			taken = append(taken, fmt.Sprintf("the column %s for the %s", quote(v.column()), role))
			options = append(options, fmt.Sprintf("Options.Columns[%q]", role))
		}
	}
	if len(taken) > 0 {
		p.warn("many_policies", "%s: taking %s gives over %d policies, such as %s; if that is wrong, name another column with %s",
			p.c.origin.File, strings.Join(taken, " and "), manyPolicies, quote(label), strings.Join(options, " or "))
	}
}

// checkSpelling warns of a name that was probably typed in two ways.
func (p *plain) checkSpelling(name string, last *string) {
	if name == *last {
		return
	}
	*last, name = name, cleanName(name)
	key := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	if first, seen := p.spellings[key]; !seen {
		p.spellings[strings.Clone(key)] = strings.Clone(name) // not the whole line that they are part of
	} else if first != name {
		p.warn("similar_names", "%s: %q and %q differ only in case or spacing, and count as different", p.c.origin.File, first, name)
	}
}

// replicate takes a number as it is, and any other word as the name of a run.
func (p *plain) replicate(row *schema.Row) numbering {
	v := p.get(&p.of.replicate)
	if v.text == "" {
		return unnumbered
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(v.text, ".0"), 10, 30)
	if err != nil {
		row.Provenance.Run = v.text
		return unnumbered
	}
	row.Replicate = int(n)
	return numbered
}

// usage counts cached tokens as part of input_tokens, as most tools do, unless
// the cache columns have the names of Anthropic's API, whose input is fresh.
func (p *plain) usage(prompt value) (missing schema.Opt[schema.Usage]) {
	fresh, output := p.get(&p.of.freshInput).tokens(), p.get(&p.of.output).tokens()
	read, write := p.get(&p.of.cacheRead), p.get(&p.of.cacheWrite)
	long, reasoning := p.get(&p.of.cacheWriteLong).tokens().Or(0), p.get(&p.of.reasoning).tokens()
	if _, told := p.chosen["input_tokens"]; !told && !fresh.OK() && p.fold(prompt.column()) == "inputtokens" &&
		(p.fold(read.column()) == "cachereadinputtokens" || p.fold(write.column()) == "cachecreationinputtokens") {
		fresh = prompt.tokens()
	}
	reads, writes := read.tokens(), write.tokens()
	total, ok := prompt.tokens().Get()
	if n, given := fresh.Get(); given {
		total, ok = n+reads.Or(0)+writes.Or(0)+long, true
	}
	if !ok || !output.OK() {
		return missing
	}
	usage, ok := splitPrompt(total-long, output.Or(0), reads, writes)
	if !ok {
		prompt.bad(`is fewer than the cached tokens, which it should include: if it leaves them out, set Options.Columns["fresh_input_tokens"] = ` + strconv.Quote(prompt.column()))
	}
	usage.CacheWriteLong, usage.Reasoning = long, reasoning
	return schema.Some(usage)
}

// fold is savedtable.Fold for a column's name.
func (p *plain) fold(column string) string {
	key, ok := p.folded[column]
	if !ok {
		key = savedtable.Fold(column)
		p.folded[column] = key
	}
	return key
}
