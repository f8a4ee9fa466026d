package importer_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/importer"
)

// saveAll writes pairs of a name and a text into a new folder.
func saveAll(tb testing.TB, files ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), 0o644)); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

func save(tb testing.TB, name, text string) string {
	tb.Helper()
	return filepath.Join(saveAll(tb, name, text), name)
}

func usd(d float64) schema.Opt[schema.USD] { return schema.Some(schema.Dollars(d)) }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(schema.Origin{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mustFail(t *testing.T, opts importer.Options, path string, want ...string) {
	t.Helper()
	rows, err := importer.Read(opts, path)
	if err == nil || rows != nil {
		t.Fatalf("got %d rows and error %v, want %q", len(rows), err, want)
	}
	for _, part := range want {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

// heed returns options that collect the warnings.
func heed() (importer.Options, *strings.Builder) {
	var warnings strings.Builder
	return importer.Options{Warn: func(m string) { warnings.WriteString(m + "\n") }}, &warnings
}

const clean = "task,model,passed,cost\na,m,true,0.12\nb,m,false,1234.5\nc,m,true,\n"

func TestSavedFormsGiveTheCleanRows(t *testing.T) {
	row := func(task string, stop schema.Stop, cost schema.Opt[schema.USD]) schema.Row {
		return schema.Row{
			Task: schema.Task{Name: task}, Model: schema.Model{Name: "m"}, Passed: stop == schema.StopPassed, Stop: stop,
			Cost: schema.Cost{Recorded: cost}, Provenance: schema.Provenance{Source: "table"},
		}
	}
	want := []schema.Row{
		row("a", schema.StopPassed, usd(0.12)), row("b", schema.StopFailed, usd(1234.5)), row("c", schema.StopPassed, schema.Opt[schema.USD]{}),
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	const lines = `{"task":"a","model":"m","passed":true,"cost":0.12}
{"cost":"1234.5","task":"\u0062","model":"m","passed":0}
{"task":"c","model":"m","passed":"yes","cost":null}`
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline":  strings.TrimSpace(clean),
		"UTF-16 with tabs": utf16,
		"decimal commas":   "task;model;passed;cost\na;m;1;0,12\nb;m;0;1.234,50\nc;m;1;\n",
		"header spelling":  " Task ID , MODEL_NAME,Resolved?,Cost (USD)\na, m ,TRUE,0.12\nb,m,No,1234.5\nc,m,Pass,NA\n",
		"dollars":          "task,model,passed,cost\na,m,yes,$0.12\nb,m,FALSE,\"$1,234.50\"\nc,m,1.0, \n",
		"title and blanks": "July's \"best\" runs, by task\n,,,\nsep=,\n\ntask,model,passed,cost\n\na,m,true,0.12\n,,,\nb,m,false,1.2345E+3\nc,m,true,\n\n",
		"data frame index": ",task,model,passed,cost,\n0,a,m,True,0.12,\n1,b,m,False,1234.5,\n2,c,m,True,,\n",
		"joined tables":    "task,model,passed,cost\na,m,true,0.12\n\ufefftask,model,passed,cost\nb,m,false,1234.5\nc,m,true,\n",
		"JSON Lines":       "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n\r\n"),
		"JSON array":       "[\n" + strings.ReplaceAll(lines, "\n", ",\n") + "\n]",
		"wrapped array":    `{"title": "July", "results": [` + strings.ReplaceAll(lines, "\n", ",\n") + "]}",
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustRead(t, importer.Options{}, save(t, "r.txt", text)), want) })
	}
}

func TestBadInputNamesItsLineAndCause(t *testing.T) {
	const head, object = "task,model,passed,cost\na,m,1,0.1\n", `{"task":"a","model":"m","passed":true,"cost":1}`
	for name, c := range map[string]struct{ text, want string }{
		"NaN cost":              {head + "b,m,1,NaN\n", `r:3: cost: "NaN" is not a number`},
		"infinite cost":         {head + "b,m,1,inf\n", `r:3: cost: "inf" is not a number`},
		"negative cost":         {head + "b,m,1,-$0.10\n", `r:3: cost: "-$0.10" is negative`},
		"euros":                 {head + "b,m,1,€2\n", `r:3: cost: "€2" is not a number`},
		"ambiguous comma":       {head + "b,m,1,\"1,234\"\n", `r:3: cost: "1,234" could have a decimal mark or a thousands separator`},
		"ambiguous point":       {"task;model;passed;cost\na;m;1;1.234\nb;m;1;0,5\n", `r:2: cost: "1.234" could have`},
		"unquoted comma":        {head + "b,m,1,0,12\n", "r:3: the record has 5 cells"},
		"unknown outcome":       {head + "b,m,maybe,1\n", `r:3: passed: "maybe" is not a known outcome`},
		"blank outcome":         {head + "b,m,,1\n", "r:3: the outcome is blank"},
		"blank task":            {head + ",m,1,1\n", "r:3: task: the task is blank"},
		"merged model cell":     {head + "b,,1,1\n", "r:3: model: the model is blank"},
		"cut off":               {head + "b,m,1", "r:3: the record is cut off"},
		"cut off in quotes":     {head + "b,m,1,\"0.1", "r:3: the record is cut off"},
		"open quote in TSV":     {"task\tpassed\tnote\na\t1\t\"x\nb\t0\ty\n", "r:2: a quote opens a cell"},
		"identical":             {head + "a,m,TRUE,$0.10\n", "Options.AcceptIdentical"},
		"one replicate":         {"task,model,rep,passed\na,m,0,1\na,m,0,0\n", "r:3: duplicate: line 2 has another result"},
		"not UTF-8":             {head + "caf\xe9,m,1,1\n", "r:3: the text is not UTF-8"},
		"two cost columns":      {"task,passed,cost,total_cost\na,1,1,2\n", `r:2: the columns "cost" and "total_cost"`},
		"status and score":      {"task,status,score\na,success,0\n", "may only mean that the attempt finished"},
		"score out of 100":      {"task,score\na,85\n", `r:2: score: "85" is above 1`},
		"cache beyond input":    {"task,passed,input_tokens,cached_tokens,output_tokens\na,1,5,9,1\n", `Options.Columns["fresh_input_tokens"] = "input_tokens"`},
		"no outcome column":     {"task,model,cost\na,m,1\n", `Options.Columns["outcome"]`},
		"empty":                 {"", "the file is empty"},
		"header alone":          {"task,passed\n", "it holds no results"},
		"binary":                {"\x1f\x8b\x08\x00", "not UTF-8 text"},
		"JSON NaN":              {object + "\n" + `{"task":"b","model":"m","passed":true,"cost":NaN}`, `r:2: cost: "NaN" is not a number`},
		"JSON line cut off":     {object + "\n" + `{"task":"b","mo` + "\n" + object, "r:2: the record is cut off"},
		"JSON end cut off":      {object + "\n" + `{"task":"b","cost":0.1`, "r:2: the record is cut off"},
		"JSON list cut off":     {"[" + object + ",\n", "r:2: the file is cut off"},
		"JSON below a comment":  {"// July\n" + object, "r:2: this is JSON with other text above it"},
		"JSON model only later": {`{"task":"b","passed":true}` + "\n" + object, "r:2: line 1 names no model"},
		"JSON syntax":           {"[\n{\n\"task\": \"a\",\n\"passed\": True\n}]", "r:4: bad JSON"},
		"JSON repeated key":     {`{"task":"a","passed":true,"passed":false}`, `r:1: the key "passed" appears twice`},
		"long record":           {head + "b,m,1,\"" + strings.Repeat("x", 17<<20), "limit of 16 MiB"},
		"long JSON record":      {object + "\n{\"task\":\"" + strings.Repeat("x", 17<<20), "limit of 16 MiB"},
		"deep JSON":             {object + "\n{\"task\":" + strings.Repeat("[", 20000), "r:2: bad JSON: exceeded max depth"},
		"wide":                  {"task,passed" + strings.Repeat(",x", 5000) + "\n", "limit of 4096 columns"},
	} {
		t.Run(name, func(t *testing.T) { mustFail(t, importer.Options{}, save(t, "r", c.text), c.want) })
	}
}

func TestEveryBadRecordIsListed(t *testing.T) {
	var lines []int
	for _, err := range importer.Rows(importer.Options{}, save(t, "r.csv", "task,passed\na,x\nb,1\nc\nd,?\n")) {
		if fault, ok := errors.AsType[*schema.Fault](err); ok {
			lines = append(lines, fault.Origin.Line)
		}
	}
	equal(t, lines, []int{2, 4, 5})
}

func replicates(rows []schema.Row) (numbers []int) {
	for _, row := range rows {
		numbers = append(numbers, row.Replicate)
	}
	return numbers
}

func TestReplicates(t *testing.T) {
	differing := save(t, "r.csv", "task,model,passed,cost\na,m,1,1\na,n,1,1\na,m,1,2\n")
	equal(t, replicates(mustRead(t, importer.Options{}, differing)), []int{0, 0, 1})

	identical := save(t, "r.csv", "task,model,passed\na,m,1\na,m,1\n")
	equal(t, replicates(mustRead(t, importer.Options{AcceptIdentical: true}, identical)), []int{0, 1})
	mustFail(t, importer.Options{AcceptIdentical: true}, save(t, "r.csv", "task,rep,passed\na,0,1\na,0,1\n"), "r.csv:3: duplicate")

	retried := save(t, "r.csv", "task,rep,outcome\na,0,provider_fault\na,0,pass\n")
	equal(t, replicates(mustRead(t, importer.Options{}, retried)), []int{0, 0})

	opts, warnings := heed()
	runs := saveAll(t, "1.csv", "task,model,rep,passed,cost\na,m,0,1,1\n", "2.csv", "task,model,rep,passed,cost\na,m,0,1,2\na,m,1,0,3\n")
	equal(t, replicates(mustRead(t, opts, runs)), []int{0, 1, 2})
	equal(t, strings.Contains(warnings.String(), "further replicates"), true)

	if _, err := importer.Read(importer.Options{AcceptIdentical: true}, differing, differing); err == nil {
		t.Error("a file that is named twice was counted twice")
	}
}

func TestOmittedLabelsStillTellRowsApart(t *testing.T) {
	const opening = `{"task":"a","model":"m","passed":true,"seed_name":`
	omit := importer.Options{OmitLabels: true}
	for name, differing := range map[string]string{
		"r.csv":   "task,model,passed,seed_name\na,m,1,x\na,m,1,y\n",
		"r.jsonl": opening + `"x"}` + "\n" + opening + `"y"}` + "\n",
	} {
		rows := mustRead(t, omit, save(t, name, differing))
		equal(t, []any{replicates(rows), rows[0].Labels == nil}, []any{[]int{0, 1}, true})
		mustFail(t, omit, save(t, name, strings.Replace(differing, "y", "x", 1)), "duplicate")
	}

	twice := saveAll(t, "1.csv", "task,model,passed,note,label:note\na,m,1,x,y\n", "2.csv", "task,model,passed,note\na,m,1,y\n")
	mustFail(t, omit, twice, "duplicate")
	swapped := save(t, "r.csv", "task,model,passed,note,note\na,m,1,x,y\na,m,1,y,x\n")
	equal(t, replicates(mustRead(t, omit, swapped)), []int{0, 1})
	equal(t, mustRead(t, omit, save(t, "r.csv", "task,model,passed,label:arm_hash\na,m,1,x\n"))[0].Labels["arm_hash"], "x")
}

func TestAKeyThatAnObjectLacksIsBlank(t *testing.T) {
	rows := mustRead(t, importer.Options{}, save(t, "r.jsonl", `{"task":"a","passed":true,"cost":1,"note":"x"}
{"task":"b","passed":true,"cost":12}
{"task":"c","passed":true,"note":"x"}
{"note":"y","task":"d","passed":true,"cost":1}
`))
	var got []string
	for _, row := range rows {
		got = append(got, row.Task.Name+" "+row.Cost.Recorded.String()+" "+row.Labels["note"])
	}
	equal(t, got, []string{"a $1.00 x", "b $12.00 ", "c missing x", "d $1.00 y"})
}

func TestPoliciesAreKeptApart(t *testing.T) {
	dir := saveAll(t,
		"a/r.csv", "task,passed\nt,1\n", "b/r.csv", "task,passed\nt,1\n",
		"c.csv", "task,model,effort,agent,passed\nt,m,low,x,1\nt,m,low,y,1\nt,m,,,1\n")
	var labels []string
	for _, row := range mustRead(t, importer.Options{}, dir) {
		labels = append(labels, row.Label())
	}
	equal(t, labels, []string{"r", filepath.ToSlash(filepath.Join(dir, "b/r.csv")), "m[low] (x)", "m[low] (y)", "m"})
}

func TestDoubtsAreWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"task,model,passed,cost\na,GPT,1,1\nb,gpt,1,1\n":        "differ only in case",
		"task,model,policy,passed,cost\na,m,p,1,1\na,n,p,1,1\n": `Options.Columns["agent"] = "policy"`,
		"task,model,status,tests_green,cost\na,m,ok,0,1\n":      `Options.Columns["outcome"]`,
		"task,model,passed,price\na,m,1,15\n":                   `Options.Columns["cost"]`,
		"task,model,passed,cost\na,m 2,1,1\nb,m\u00a02,1,1\n":   "case or spacing",
		"id,model,passed,cost\n1,m,1,1\n":                       `Options.Columns["task"]`,
		"task,model,passed,Cost (€)\na,m,1,1\n":                 "it is in €",
	} {
		opts, warnings := heed()
		if mustRead(t, opts, save(t, "r.csv", text)); !strings.Contains(warnings.String(), want) {
			t.Errorf("%q: got warnings %q, want %q", text, warnings, want)
		}
	}
}

func TestMappings(t *testing.T) {
	opts := importer.Options{
		Columns:  map[string]string{"task": "Ticket", "outcome": "grade", "cost": "bill.total", "score": ""},
		Outcomes: map[string]schema.Stop{"green": schema.StopPassed, "crash": schema.StopHarnessFault},
	}
	rows := mustRead(t, opts, save(t, "r.jsonl", `{"ticket":"a","grade":"Green","bill":{"total":0.5},"score":85}
{"ticket":"b","grade":"crash","bill":null}`))
	equal(t, []any{rows[0].Task.Name, rows[0].Passed, rows[0].Cost.Recorded, rows[0].Labels["score"]}, []any{"a", true, usd(0.5), "85"})
	equal(t, []any{rows[1].Stop, rows[1].Cost.Recorded.OK()}, []any{schema.StopHarnessFault, false})

	path := save(t, "r.csv", clean)
	mustFail(t, importer.Options{Columns: map[string]string{"cost": "Spend"}}, path, `no column "Spend" for the cost`)
	mustFail(t, importer.Options{Columns: map[string]string{"money": "cost"}}, path, `"money" is not a role`)
	mustFail(t, importer.Options{Outcomes: map[string]schema.Stop{"x": "good"}}, path, `"x" cannot mean "good"`)
}

func TestTokenColumns(t *testing.T) {
	for text, want := range map[string]schema.Usage{
		"task,passed,prompt_tokens,cached_tokens,completion_tokens\na,1,\"1,000\",600,7\n":  {Input: 400, CacheRead: 600, Output: 7},
		"task;passed;input_tokens;cache_read_input_tokens;output_tokens\na;1;1.000;600;7\n": {Input: 1000, CacheRead: 600, Output: 7},
		"task,passed,input_tokens,output_tokens\na,1,1000.0,7\n":                            {Input: 1000, Output: 7, CacheUnknown: true},
	} {
		equal(t, mustRead(t, importer.Options{}, save(t, "r.csv", text))[0].Usage, schema.Some(want))
	}
}

func TestLeavingTheLoopEarly(t *testing.T) {
	n := 0
	for range importer.Rows(importer.Options{}, saveAll(t, "a/1.csv", clean, "a/2.csv", clean, "b.csv", clean), "absent") {
		n++
		break
	}
	equal(t, n, 1)
}

func TestAMeaningForABlankLeavesOtherRowsAlone(t *testing.T) {
	opts := importer.Options{Outcomes: map[string]schema.Stop{"": schema.StopVerifierFault}}
	for _, text := range []string{
		"task,model,passed,cost\na,m,true,1\nb,m,false,2\nc,m,,3\n",
		"task,model,passed,stop,cost\na,m,true,,1\nb,m,,failed,2\nc,m,NA,NA,3\n",
		"task,model,score,cost\na,m,1,1\nb,m,0.5,2\nc,m,,3\n",
	} {
		equal(t, summary(mustRead(t, opts, save(t, "r.csv", text))), []string{"a m passed $1.00", "b m failed $2.00", "c m verifier_fault $3.00"})
	}
}

func TestAMeaningOutranksTheUsualOne(t *testing.T) {
	opts := importer.Options{Outcomes: map[string]schema.Stop{"crash": schema.StopHarnessFault, "n": schema.StopVerifierFault}}
	rows := mustRead(t, opts, save(t, "r.csv", "task,model,outcome,stop,cost\na,m,crash,failed,1\nb,m,N,,2\n"))
	equal(t, summary(rows), []string{"a m harness_fault $1.00", "b m verifier_fault $2.00"})
}

func TestWordsForNothingVoidNothing(t *testing.T) {
	want := mustRead(t, importer.Options{}, save(t, "r.csv", "task,model,passed,cost,void\na,m,1,1,\nb,m,1,1,\nc,m,1,1,leak\n"))
	got := mustRead(t, importer.Options{}, save(t, "r.csv", `task,model,passed,cost,exclusion_reason,phase,attempt_id
a,m,1,1,NA,NA,NA
b,m,1,1,FALSE,None,null
c,m,1,1,leak,,
`))
	equal(t, got, want)
}

func TestNothingFollowsAWrappedListUnseen(t *testing.T) {
	const list = `{"results":[{"task":"a","model":"m","passed":true,"cost":1}]`
	whole := mustRead(t, importer.Options{}, save(t, "r.json", list+`,"data":[{"note":1}],"stderr":NaN}`+"\n"))
	equal(t, summary(whole), []string{"a m passed $1.00"})
	mustFail(t, importer.Options{}, save(t, "r.jsonl", list+"}\n"+list+"}\n"), "r.jsonl:1: more follows")
	mustFail(t, importer.Options{}, save(t, "r.json", list+`,"rows":[{"ta`), "cut off")

	mapped := importer.Options{Columns: map[string]string{"task": "ticket"}}
	record := mustRead(t, mapped, save(t, "r.jsonl", `{"ticket":"a","model":"m","passed":true,"cost":1,"data":[1]}`))
	equal(t, summary(record), summary(whole))
}

func TestAVoidRowWithNoNumberIsAReplicateOfItsOwn(t *testing.T) {
	rows := mustRead(t, importer.Options{}, save(t, "r.csv", "task,model,passed,cost,void\na,m,yes,1,\na,m,no,2,bad image\n"))
	equal(t, []any{rows[0].Replicate, rows[1].Replicate, rows[1].Void}, []any{0, 1, "bad image"})
}
