package importer_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/assay-eval/assay/schema/importer"
	"github.com/assay-eval/assay/schema/ledger"
)

func TestOtherShapesGiveTheSameAttempts(t *testing.T) {
	want := []string{"a big-4.1 passed $1.50", "a small passed $0.25", "b small failed $0.50"}
	const a, b, big = `"passed":true,"cost":0.25`, `"passed":false,"cost":0.5`, `"passed":true,"cost":1.5`
	for name, text := range map[string]string{
		"model first":      "task,small passed,small cost,big-4.1 passed,big-4.1 cost\na,true,0.25,true,1.5\nb,false,0.5,,\n",
		"role first":       "Task ID;passed_small;passed_big-4.1;cost_usd_small;cost_usd_big-4.1;hard\na;1;1;0,25;1,500;no\nb;0;NA;0,5;NA;yes\n",
		"brackets":         "task,Resolved (small),small Cost (USD),Resolved (big-4.1),big-4.1 Cost ($),Total cost\na,yes,0.25,yes,1.5,1.75\nb,no,0.5,,,0.5\nTotal,1,0.75,1,1.5,2.25\n",
		"bare and cost":    "task,small,big-4.1,small cost,big-4.1 cost\na,pass,pass,0.25,1.5\nb,fail,,0.5,\n",
		"lists by model":   `{"small":[{"task":"a",` + a + `},{"task":"b",` + b + `}],"big-4.1":[{"task":"a",` + big + `}]}`,
		"lists by task":    `{"a":[{"model":"small",` + a + `},{"model":"big-4.1",` + big + `}],"b":[{"model":"small",` + b + `}]}`,
		"objects by model": `{"date":"July","results":{"small":{"a":{` + a + `},"b":{` + b + `}},"big-4.1":{"a":{` + big + `}}}}`,
		"the leaderboard's": strings.ReplaceAll(`{"small":{"a":{`+a+`,"api_calls":3},"b":{`+b+`}},"big-4.1":{"a":{`+big+`}}}`,
			"passed", "resolved"),
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, slices.Sorted(slices.Values(summary(mustRead(t, importer.Options{}, saveAll(t, "r.json", text))))), want)
		})
	}
}

func TestAColumnOfVerdictsForEachModel(t *testing.T) {
	const text = "task,note,small,big\na,easy,pass,pass\nb,hard,fail,\n"
	rows := readWarned(t, save(t, "r.csv", text), `the models "small" and "big"`)
	equal(t, summary(rows), []string{"a small passed missing", "a big passed missing", "b small failed missing"})
	equal(t, rows[0].Labels, map[string]string{"note": "easy"})
	equal(t, len(readWarned(t, saveAll(t, "flags.csv", text, "r.csv", clean), "skipped as not results: flags.csv")), 3)
}

func TestShapesThatCannotBeRead(t *testing.T) {
	const record = `{"passed":true,"cost":1}`
	const byTask = `{"a":{"m":` + record + `},"b":{"m":` + record + `}}`
	for text, want := range map[string]string{
		"model,tasks,solved,cost\nm,10,6,3\n":                         "the rows may be totals, from which no interval can be had: results need one row for each task",
		"id,model,solved,cost\n1,m,60,3\n":                            "looks like a count or a rate: results need one row for each task",
		"task,tests_passed,lint_passed,cost\na,1,1,3\n":               "no column holds the outcome: results need one row",
		"task,s passed,s cost,l cost\na,1,1,3\n":                      `no column holds the outcome of "l"`,
		"task,s passed,s cost,l passed,l cost\na,1,1,1,x\n":           `r:2: l cost: "x" is not a number`,
		`{"small":{"a":true},"big":{"a":false}}`:                      "results need one row for each task",
		"{\"m\":{\n\"a\":" + record + ",\n\"b\":{\"passed\":\"?\"}}}": `r:3: passed: "?"`,
		"// July\n{\n  \"a\": 1,\n  \"b\": 2\n}":                      "this is JSON with other text above it",
		byTask:                                                        "it is not plain which is the task",
	} {
		mustFail(t, importer.Options{}, save(t, "r", text), want)
	}
	told := importer.Options{Columns: map[string]string{"task": "outer_key"}}
	equal(t, summary(mustRead(t, told, save(t, "r", byTask))), []string{"a m passed $1.00", "b m passed $1.00"})
}

func TestSummaryRows(t *testing.T) {
	const table = "task,model,passed,cost\na,m,1,1\nb,m,0,2\nc,m,0,7\n"
	for _, footer := range []string{
		"Total,m,1,10", "TOTAL:,,1,10", "total,all,1/3,$10", "Grand Total,m,1,10.0", "Average,m,0.33,3.33", "Mean,m,0,3.33", ",m Total,1,10", "Gesamt,,,",
	} {
		equal(t, len(readWarned(t, save(t, "r.csv", table+footer), "r.csv:5: the row", "is left out")), 3)
	}
	for _, doubtful := range []string{"Total,m,1,9", "sum,m,1,10", "Total for m,m,1,10", "d,Average,1,5"} {
		path := save(t, "r.csv", table+doubtful)
		mustFail(t, importer.Options{}, path, "r.csv:5: the row", "may sum up others")
		equal(t, len(mustRead(t, importer.Options{Columns: map[string]string{"task": "task"}}, path)), 4)
	}
	readWarned(t, save(t, "r.csv", table+"d,m,0,3\nYhteensä,m,1,13"), `r.csv:6: the row "Yhteensä" costs as much as all`)
	for _, task := range []string{"sum,m,1,4", "Two Sum,m,1,4", "cart-total,m,1,10"} {
		equal(t, len(mustRead(t, importer.Options{}, save(t, "r.csv", table+task))), 4)
	}
}

func TestOtherCurrencies(t *testing.T) {
	const table = "task,model,passed,cost,Currency\na,m,1,1,usd\nb,m,1,1,US$\nc,m,1,1,\n"
	equal(t, len(mustRead(t, importer.Options{}, save(t, "r.csv", table))), 3)
	mustFail(t, importer.Options{}, save(t, "r.csv", table+"d,m,1,75,JPY\n"), `r.csv:5: Currency: "JPY"`, "US dollars")
	mustFail(t, importer.Options{}, save(t, "r.csv", table+"d,m,1,75,€\n"), `"€"`)
	mustFail(t, importer.Options{}, save(t, "r.csv", table+"d,m,1,75 EUR,\n"), "it is in EUR")

	named := save(t, "r.csv", "task,model,passed,cost_jpy\na,m,1,75\n")
	equal(t, readWarned(t, named, "it is in jpy")[0].Cost.Recorded.OK(), false)
	mustFail(t, importer.Options{Columns: map[string]string{"cost": "cost_jpy"}}, named, `the column "cost_jpy" is in jpy`)
}

func TestNamesThatPrintAlikeAreOne(t *testing.T) {
	opts, warnings := heed()
	rows := mustRead(t, opts, saveAll(t,
		"a.csv", "task,model,agent,passed,cost\nt\u00e9,n\u00e9,x,1,1\nte\u0301,ne\u0301,x\u2060,1,2\n\u200bt\u00e9,n\u200d\u00e9 \u200b,x,1,3\n",
		"b.json", `{"trial_name":"1","task_name":"te\u0301","agent_info":{"name":"x","model_info":{"name":"ne\u0301"}},"verifier_result":{"rewards":{"reward":1}}}`))
	for i, row := range rows {
		equal(t, []any{row.Task.Name, row.Label(), row.Replicate}, []any{"t\u00e9", "n\u00e9 (x)", i})
	}
	equal(t, []any{len(rows), warnings.String()}, []any{4, ""})
}

func TestReadersAndFileSystemsGiveTheRowsOfFiles(t *testing.T) {
	const retired = `{"version":1,"id":"1","task":{"name":"a"},"model":{"name":"m"},"stop":"failed"}
{"record":"retire","version":1,"rows":["1"],"reason":"stale"}
`
	files := []string{"r.csv", "task,passed\na,1\n", "rows.json", shallowSWERows, "log.eval", inspectArchive(t, zip.Deflate), "run/" + ledger.FileName, retired}
	for i := 0; i < len(files); i += 2 {
		got, err := importer.Collect(importer.RowsFrom(importer.Options{}, files[i], iotest.OneByteReader(strings.NewReader(files[i+1]))))
		equal(t, []any{got, err}, []any{mustRead(t, importer.Options{}, save(t, files[i], files[i+1])), nil})
	}

	dir := saveAll(t, append(files, "job/a/agent/trajectory.json", atifTrajectory, "job/a/result.json",
		harborTrial("a", `"agent_result":{"n_input_tokens":100,"n_cache_tokens":30,"n_output_tokens":5}`))...)
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	equal(t, []error{w.AddFS(os.DirFS(dir)), w.Close()}, []error{nil, nil})
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	equal(t, err, nil)
	for _, fsys := range []fs.FS{os.DirFS(dir), archive} {
		got, err := importer.Collect(importer.RowsFS(importer.Options{}, fsys, "."))
		equal(t, []any{got, err}, []any{mustRead(t, importer.Options{}, dir), nil})
		if _, err := importer.Collect(importer.RowsFS(importer.Options{AcceptIdentical: true}, fsys, "r.csv", "r.csv")); err == nil {
			t.Error("a file that is named twice was counted twice")
		}
	}
}
