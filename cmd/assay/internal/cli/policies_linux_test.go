package cli_test

import (
	"path/filepath"
	"testing"
)

// BenchmarkTenfold sets a command on ten times the policies, and on ten times the tasks,
// beside itself on 17 policies and 500 tasks. A comparison of all pairs takes at most 100
// policies, so it starts from 10.
func BenchmarkTenfold(b *testing.B) {
	page := filepath.Join(b.TempDir(), "report.html")
	for _, c := range []struct {
		args     []string
		policies int
	}{{[]string{"score"}, 17}, {[]string{"route"}, 17}, {[]string{"report", "--out", page}, 17}, {[]string{"compare"}, 10}} {
		run := func(b *testing.B, shape tableShape) {
			small, _ := tableShape{tasks: 500, models: c.policies, replicates: 1}.write(b)
			large, _ := shape.write(b)
			beside(b, append(c.args, large), append(c.args, small))
		}
		b.Run(c.args[0]+"/policies", func(b *testing.B) { run(b, tableShape{tasks: 500, models: 10 * c.policies, replicates: 1}) })
		b.Run(c.args[0]+"/tasks", func(b *testing.B) { run(b, tableShape{tasks: 5000, models: c.policies, replicates: 1}) })
	}
}

// BenchmarkWrongColumn sets a command on 8,500 policies of one row each beside itself on
// the same table's 17 models.
func BenchmarkWrongColumn(b *testing.B) {
	path, page := writeMisnamed(b, 500, 17), filepath.Join(b.TempDir(), "report.html")
	for _, args := range [][]string{{"score", path}, {"report", path, "--out", page}} {
		b.Run(args[0], func(b *testing.B) { beside(b, args, append(args, "--column", "model=llm")) })
	}
}

// beside runs assay with each list of arguments in turn.
func beside(b *testing.B, args, baseArgs []string) {
	var own, base usage
	for b.Loop() {
		base.run(b, "assay", baseArgs...)
		own.run(b, "assay", args...)
	}
	own.report(b, "own")
	base.report(b, "base")
	b.ReportMetric(own.seconds/base.seconds, "times-base")
	b.ReportMetric(own.cpu/base.cpu, "times-base-cpu")
}
