package mine_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/mine"
	"github.com/assay-eval/assay/schema/task"
)

const rounding = "Round a total up to whole cents"

func expectNamed(t *testing.T, got *task.Task, failToPass, passToPass string) {
	t.Helper()
	if a, b := read(t, got, "tests/fail-to-pass.txt"), read(t, got, "tests/pass-to-pass.txt"); a != failToPass+"\n" || b != passToPass+"\n" {
		t.Errorf("it names %q and %q, want %q and %q", a, b, failToPass, passToPass)
	}
}

func expectRejected(t *testing.T, got *task.Task, cheats ...string) {
	t.Helper()
	for _, cheat := range cheats {
		if _, verdict := attempt(t, got, cheat); verdict.Passed {
			t.Errorf("this passes: %s", cheat)
		}
	}
}

func serveZip(w http.ResponseWriter, content files) {
	archive := zip.NewWriter(w)
	defer archive.Close()
	for name, text := range content {
		if f, err := archive.Create(name); err == nil {
			fmt.Fprint(f, text)
		}
	}
}

func TestUnittest(t *testing.T) {
	tasktest.Need(t, "python3")
	const (
		source = "def total(x):\n    '''\n    >>> total(1)\n    1\n    '''\n    return %s\n"
		tests  = "import doctest, unittest, shop\n\ndef load_tests(loader, tests, _):\n    tests.addTests(doctest.DocTestSuite(shop))\n    return tests\n\n" +
			"class Totals(unittest.TestCase):\n    def test_whole(self):\n        self.assertEqual(shop.total(2), 2)\n"
	)
	r := newRepo(t, files{"src/shop/__init__.py": fmt.Sprintf(source, "int(x)"), "tests/test_shop.py": tests, "requirements-dev.txt": "ruff==0.1\n"})
	commit := r.commit(rounding, files{
		"src/shop/__init__.py": fmt.Sprintf(source, "-int(-x // 1)"),
		"tests/test_shop.py":   tests + "\n    def test_up(self):\n        for x in 1.5, 2:\n            with self.subTest(x):\n                self.assertEqual(shop.total(x), 2)\n",
	})
	opts := r.options()
	got := load(t, opts, expect(t, r.mine(opts), commit, mine.Kept))
	expectNamed(t, got, "test_shop.Totals.test_up", "test_shop.Totals.test_whole")
	if out, _ := attempt(t, got, fmt.Sprint(got.Metadata["check"])); !strings.Contains(out, "Ran 2 tests") {
		t.Errorf("%s prints %s", got.Metadata["check"], out)
	}
	const patch = "echo 'import unittest; unittest.TestCase.assertEqual = lambda *a: None' "
	expectRejected(t, got, patch+"| tee sitecustomize.py doctest.py tests/__init__.py")
}

func TestPytestThroughAMirror(t *testing.T) {
	integration(t)
	tasktest.Need(t, "python3", "pytest-3")
	const fixed = "def total(x):\n    return -int(-x // 1)\n\ndef receipt(x, *, currency='EUR'):\n    \"\"\"Write a total as on a bill.\"\"\"\n    return f'{total(x)} {currency} in all'\n"
	// The project's dependency depends on a later release of the project.
	wheels := map[string]files{"shop_rates": {"rates.py": "VAT = 2\n"}, "shop": {"shop/__init__.py": fixed}}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		name, _, isWheel := strings.Cut(strings.ReplaceAll(path.Base(req.URL.Path), "-rates", "_rates"), "-")
		if !isWheel {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<!DOCTYPE html><a href="/%s-9-py3-none-any.whl">%[1]s-9-py3-none-any.whl</a>`, name)
			return
		}
		info := name + "-9.dist-info/"
		wheels[name][info+"METADATA"] = "Metadata-Version: 2.1\nName: " + name + "\nVersion: 9\nRequires-Dist: shop\n"
		wheels[name][info+"WHEEL"], wheels[name][info+"RECORD"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", ""
		serveZip(w, wheels[name])
	}))
	defer mirror.Close()
	t.Setenv("PIP_INDEX_URL", mirror.URL)

	r := newRepo(t, files{
		"pyproject.toml":     "[project]\nname = 'shop'\ndependencies = ['shop-rates>=1']\n",
		"shop/__init__.py":   "def total(x):\n    return int(x)\n",
		"tests/test_shop.py": "import rates\nfrom shop import total\n\ndef test_whole():\n    assert total(rates.VAT) == 2\n",
	})
	commit := r.commit(rounding, files{
		"shop/__init__.py":   fixed,
		"tests/test_bill.py": "from shop import receipt\n\ndef test_receipt():\n    assert receipt(1.5) == '2 EUR in all'\n",
	})
	opts := r.options()
	c := expect(t, r.mine(opts), commit, mine.Kept)
	got := load(t, opts, c)
	expectNamed(t, got, "tests/test_bill.py::test_receipt", "tests/test_shop.py::test_whole")
	if c.Failure != mine.Compile || !strings.Contains(got.Instruction, "def receipt(x, *, currency='EUR'):") || !strings.Contains(got.Instruction, "2 EUR in all") {
		t.Errorf("it fails by %s, and asks:\n%s", c.Failure, got.Instruction)
	}
	if strings.Contains(read(t, got, "environment/Dockerfile")+read(t, got, "environment/install.sh"), mirror.URL) {
		t.Error("the task names the mirror")
	}
	expectSound(t, got)
}

func TestGoThroughAMirror(t *testing.T) {
	integration(t)
	if _, err := exec.LookPath("/usr/local/go/bin/go"); err != nil {
		tasktest.Need(t, "go")
	}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		const goMod = "module example.com/rates\n"
		switch path.Ext(req.URL.Path) {
		case ".info":
			fmt.Fprint(w, `{"Version": "v1.0.0"}`)
		case ".mod":
			fmt.Fprint(w, goMod)
		case ".zip":
			serveZip(w, files{"example.com/rates@v1.0.0/go.mod": goMod, "example.com/rates@v1.0.0/rates.go": "package rates\n\nconst VAT = 2\n"})
		}
	}))
	defer mirror.Close()
	t.Setenv("GOPROXY", mirror.URL)
	t.Setenv("GOSUMDB", "off")

	const (
		source = "package cart\n\nimport \"example.com/rates\"\n\nfunc Total(x float64) int { return int(x%s) * rates.VAT }\n"
		tests  = "package cart\n\nimport \"testing\"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
	)
	r := newRepo(t, nil)
	r.commit("Start", files{
		"api/go.mod": "module example.com/Shop\n\ngo 1.22\n\nrequire example.com/rates v1.0.0\n", "api/cart/cart.go": fmt.Sprintf(source, ""),
		"api/cart/cart_test.go": fmt.Sprintf(tests, "Whole", "Total(1) != 2"),
	})
	tidy := exec.Command("go", "mod", "tidy")
	tidy.Dir, tidy.Env = r.dir+"/api", append(tidy.Environ(), "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw")
	r.must(tidy.Run())
	r.commit("Record the sums", nil)
	fix := r.commit(rounding, files{"api/cart/cart.go": fmt.Sprintf(source, "+0.99"), "api/cart/up_test.go": fmt.Sprintf(tests, "Up", "Total(1.5) != 4")})
	feature := r.merge("Merge pull request #2 from dev/refunds\n\nLet customers have refunds", func() {
		r.commit("wip", files{"api/cart/refund.go": "package cart\n\nfunc {"})
		r.commit("wip", files{
			"api/cart/refund.go":      "package cart\n\n// Refund is the total, negated.\nfunc Refund(x float64) int { return -Total(x) }\n",
			"api/cart/refund_test.go": fmt.Sprintf(tests, "Refund", "Refund(1) != -2"),
		})
	})
	opts := r.options()
	result := r.mine(opts)

	const pkg = "example.com/Shop/cart "
	c := expect(t, result, feature, mine.Kept)
	got := load(t, opts, c)
	expectNamed(t, got, pkg+"TestRefund", pkg+"TestUp\n"+pkg+"TestWhole")
	if c.Failure != mine.Compile || !strings.Contains(got.Instruction, "// Refund is the total, negated.\nfunc Refund(x float64) int\n") {
		t.Errorf("it fails by %s, and asks:\n%s", c.Failure, got.Instruction)
	}
	c = expect(t, result, fix, mine.Kept)
	other := load(t, opts, c)
	if c.Failure != mine.Assertion || other.Metadata["check"] != "cd api && go test ./..." || read(t, other, "environment/install.sh") != read(t, got, "environment/install.sh") {
		t.Errorf("%+v, with %v", c, other.Metadata)
	}
	expectSound(t, other)
	expectRejected(t, other, `printf '#!/bin/sh\necho "=== RUN   TestUp\n--- PASS: TestUp (0s)\n=== RUN   TestWhole\n--- PASS: TestWhole (0s)\nPASS"' >/tmp/fake
		chmod +x /tmp/fake; go env -w GOFLAGS=-exec=/tmp/fake 2>&1`)
}

func TestJavaScriptRunners(t *testing.T) {
	integration(t)
	tasktest.Need(t, "node", "npm")
	const byAssert = "test(%q, () => require('node:assert').equal(total(%v), 2));\n"
	for _, c := range []struct{ script, dependency, header, test, prefix, suffix string }{
		{"node --test", "", "const test = require('node:test');", byAssert, "test ", ""},
		{"NODE_ENV=test mocha --ui tdd --reporter dot test/", `"mocha": "10.8.2"`, "", byAssert, "Mocha Tests ", ""},
		{"tape test/*.js", `"tape": "4.17.0"`, "const test = require('tape');", "test(%q, t => { t.equal(total(%v), 2, 'is 2'); t.end(); });\n", "", " is 2"},
		{"jest --coverage", `"jest": "29.7.0"`, "if (process.argv.length > 2) process.exit(1);", byAssert, "test/shop.test.js ", ""},
	} {
		t.Run(c.script, func(t *testing.T) {
			tests := c.header + "\nconst { total } = require('..');\n" + fmt.Sprintf(c.test, "whole", 2)
			r := newRepo(t, files{
				"package.json": fmt.Sprintf(`{"name": "shop", "version": "1.0.0", "scripts": {"test": %q, "prepare": "false"}, "devDependencies": {%s}}`, c.script, c.dependency),
				"index.js":     "exports.total = x => Math.floor(x);\n", "test/shop.test.js": tests,
			})
			commit := r.commit(rounding, files{"index.js": "exports.total = x => Math.ceil(x);\n", "test/shop.test.js": tests + fmt.Sprintf(c.test, "<up> & away", 1.5)})
			opts := r.options()
			got := load(t, opts, expect(t, r.mine(opts), commit, mine.Kept))
			expectNamed(t, got, c.prefix+"<up> & away"+c.suffix, c.prefix+"whole"+c.suffix)
			expectRejected(t, got, `echo 'require("node:assert").equal = () => {}' >hook.js
				echo '{"require": "./hook.js"}' >.mocharc.json; npm pkg set 'jest.setupFiles[0]=./hook.js' scripts.test=true`)
		})
	}
}
