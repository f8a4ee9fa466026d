package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRoles(t *testing.T) {
	for role, paths := range map[Role]string{
		Source:     "a.go latest.go contest/a.py src/index.ts api/spec/types.go internal/testing/a.go history.py templates/page.html",
		Test:       "a_test.go testdata/vendor/a.go pkg/test_a.py conftest.py tests/data.json test.js src/a.spec.tsx src/test/java/A.java CartTest.java spec/cart.rb",
		Setting:    "package.json web/vitest.config.mts pyproject.toml Makefile .mocharc.yml",
		Dependency: "go.mod api/go.sum vendor/x/a_test.go yarn.lock requirements/testing.txt dev-requirements.txt",
		Changelog:  "CHANGELOG.md docs/versions.rst History.md changelog.d/12.bugfix .changeset/red-cats.md",
		Other:      "README.md docs/conf.py .github/workflows/ci.yml LICENSE",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := RoleOf(path); got != role {
				t.Errorf("%s has the role %d, want %d", path, got, role)
			}
		}
	}
}

func TestPyprojectRequirements(t *testing.T) {
	p := &pythonProject{extras: map[string][]string{}}
	p.require(p.readPyproject(`
[project]
name = "My_Shop"
dependencies = ["rates>=1; python_version < '4'"]
optional-dependencies = { pdf = ["reportlab", "my-shop[pdf]"], docs = ["furo"] }
[dependency-groups]
base = ["freezegun"]
test = ["my.shop[pdf]", "my-shop", "ruff", { include-group = "base" }]
[tool.poetry.dependencies]
python = "^3.10"
major = "^2.1"
minor = { version = "^0.4.2" }
exact = "1.5"
any = "*"
`), false)
	p.require(append(p.extras["test"], "-e .", "# a comment", "pinned==1 --hash=sha256:0 \\"), true)
	slices.Sort(p.requirements)
	want := []string{"any", "exact==1.5", "freezegun", "major>=2.1,==2.*", "minor>=0.4.2,==0.4.*", "pinned==1", "rates>=1; python_version < '4'", "reportlab"}
	if diff := cmp.Diff(want, p.requirements); diff != "" {
		t.Error(diff)
	}
}

func TestJUnit(t *testing.T) {
	if _, err := exec.LookPath("awk"); err != nil {
		t.Skip(err)
	}
	results := filepath.Join(t.TempDir(), "results")
	cmd := exec.Command("awk", "-v", "results="+filepath.ToSlash(results), "-f", "scripts/junit.awk")
	cmd.Stdin = strings.NewReader(`<?xml version="1.0"?><testsuites><testsuite name="empty"/>
<testsuite name="Cart"><testcase classname="Cart" name="a &gt; b &amp; c"/>
<testcase
  name='fails' classname="Sub"><system-out><![CDATA[<testcase name="printed"/> <b>]]></system-out><failure message="no"/></testcase>
<testcase name="skips"><skipped/></testcase><testcase name="breaks"><error>x</error></testcase>
<testsuite name="inner"><testcase name="deep"></testcase></testsuite><testcase name="last"/></testsuite></testsuites>`)
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(results)
	if want := "pass Cart a > b & c\nfail Cart Sub fails\nfail Cart breaks\npass inner deep\npass Cart last\n"; string(got) != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestGoPrintsOnlyTheLogsOfTestsThatDoNotPass(t *testing.T) {
	if _, err := exec.LookPath("awk"); err != nil {
		t.Skip(err)
	}
	results := filepath.Join(t.TempDir(), "results")
	cmd := exec.Command("awk", "-v", "results="+filepath.ToSlash(results), "-f", "scripts/go.awk")
	cmd.Stdin = strings.NewReader(`{"Action":"output","Package":"p","Test":"TestA","Output":"=== RUN   TestA\n"}
{"Action":"output","Package":"p","Test":"TestA","Output":"a_test.go:1: got \"1\"\n"}
{"Action":"output","Package":"q","Test":"TestA","Output":"only a log\n"}
{"Action":"pass","Package":"q","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestB","Output":"--- SKIP: TestB\n"}
{"Action":"skip","Package":"p","Test":"TestB"}
{"Action":"fail","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestC","Output":"panic: test timed out\n"}
{"Action":"output","Package":"p","Output":"FAIL\tp\n"}
{"Action":"fail","Package":"p"}
`)
	printed, err := cmd.Output()
	got, _ := os.ReadFile(results)
	if string(printed) != "a_test.go:1: got \"1\"\nFAIL\tp\npanic: test timed out\n" || string(got) != "pass q TestA\nfail p TestA\n" {
		t.Errorf("%v; it printed:\n%sand found:\n%s", err, printed, got)
	}
}
