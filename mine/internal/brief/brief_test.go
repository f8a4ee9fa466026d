package brief_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay-eval/assay/internal/leak"
	"github.com/assay-eval/assay/mine/internal/brief"
)

// file reads a text whose added lines start with "+", and removed ones with "-".
func file(path, diff string) []brief.File {
	f := brief.File{File: leak.File{Path: path}}
	for line := range strings.Lines(diff + "\n") {
		switch line[0] {
		case '+':
			f.AddedLines = append(f.AddedLines, strings.Count(f.After, "\n"))
			f.After += line[1:]
		case '-':
			f.Before += line[1:]
		default:
			f.Before, f.After = f.Before+line, f.After+line
		}
	}
	return []brief.File{f}
}

func write(t interface{ Fatal(...any) }, c brief.Change) brief.Brief {
	c.Known = func(names []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != "Fraction" }), nil
	}
	b, err := brief.Write(c)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func marks(b brief.Brief) string {
	var set []string
	for name, why := range map[string]string{"terse": b.Terse, "revealing": b.Revealing, "private": b.Private, "unexplained": b.Unexplained, "long": b.Long} {
		if why != "" {
			set = append(set, name)
		}
	}
	slices.Sort(set)
	return strings.Join(set, " ")
}

func TestWhatTheTestsNeedIsStated(t *testing.T) {
	for _, c := range []struct {
		name, ext, source, tests, failure string
		stated, unstated                  []string
		marks                             string
	}{{
		name: "Go declarations, with no bodies and none that the tests leave alone", ext: ".go",
		source: `package shop
type Cart struct {
	items []int
+	// Coupon is taken off the total.
+	Coupon Kind
}
+type Kind int
+const (
+	None Kind = iota
+	Half // halves it
+)
+// Apply uses the coupon up.
+func (c *Cart) Apply(times int) error { return secretHelper() }
+func Unused() {}
+type rule struct{}
+func (rule) Apply() {}
-func Total(c Cart, tax int) int { return 0 }
+func Total(cart Cart, rate int) int { return 0 }`,
		tests:    "package shop\n+func TestA() { c := Cart{Coupon: Half}; c.Apply(1); Total(c, 1) }",
		stated:   []string{"type Cart struct {\n    // Coupon is taken off the total.\n    Coupon Kind\n", "type Kind int", "// halves it\nconst Half Kind", "// Apply uses the coupon up.\nfunc (c *Cart) Apply(times int) error\n"},
		unstated: []string{"secretHelper", "Unused", "rule", "Total", "None", "items"},
	}, {
		name: "a changed Go signature", ext: ".go",
		source: "package shop\n-func Total(n int) int { return n }\n+func Total(n int, vat bool) int { return n }",
		tests:  "package shop\n+var got = Total(1, true)",
		stated: []string{"func Total(n int, vat bool) int"},
	}, {
		name: "a private Go field, but not a test's own of the same name", ext: ".go",
		source:  "package shop\ntype Cart struct {\n+\tdirty bool\n+\tname string\n}",
		tests:   "package shop\n+func TestA() { use(c.dirty, tc.name) }",
		failure: "c.dirty undefined (type Cart has no field or method dirty)",
		stated:  []string{"dirty bool"}, unstated: []string{"name string"}, marks: "private",
	}, {
		name: "wording that the fix and the tests share", ext: ".go",
		source:   "package shop\nimport (\n+\t\"time\"\n)\n+var a = fmt.Errorf(\"%s is out of stock\", n)\n+var b = log(\"restocking soon\")",
		tests:    "package shop\nimport (\n+\t\"time\"\n)\n+var cases = []string{\"tea is out of stock\"}\n+func f() { t.Errorf(\"restocking soon\") }",
		stated:   []string{"is out of stock\n    as in: tea is out of stock"},
		unstated: []string{"restocking", "time"},
	}, {
		name: "a layout that the tests expect, but not lines that only moved", ext: ".go",
		source:  "package shop\n+var width = 9",
		tests:   "package shop\nconst want = `\n-jam  3\n+jam      3\n+tea      2`",
		failure: "want jam      3\ntea      2",
		stated:  []string{"tea      2"}, unstated: []string{"jam"},
	}, {
		name: "Python declarations and errors", ext: ".py",
		source: `class Cart:
+    def split(
+        self, ways=2,
+    ):
+        """Share the bill.
+
+        Odd cents go to the first."""
+        def inner(x):
+            return Fraction(x)
+        return hidden_way(ways)
+LIMIT = 40`,
		tests:    "+with raises(KeyError):\n+    inner = Cart().split(ways=LIMIT) + Fraction(1)",
		stated:   []string{"class Cart:\n    def split(\n        self, ways=2,\n    ):\n        \"\"\"Share the bill.", "LIMIT\n", "`KeyError`"},
		unstated: []string{"hidden_way", "inner", "40", "Fraction"},
	}, {
		name: "a private Python attribute", ext: ".py",
		source: "class Cart:\n    def __init__(self):\n+        self._lock = Lock()",
		tests:  "+assert Cart()._lock", stated: []string{"_lock"}, marks: "private",
	}, {
		name: "TypeScript declarations", ext: ".ts",
		source: `export interface Options {
+  /** Leaves out tax. */
+  net?: boolean;
}
+/** Prints a bill. */
+export function bill(cart: Cart, options?: Options): string {
+  return layOut(cart);
+}
+export const due = (cart: Cart) => sumUp(cart);`,
		tests:    "+expect(bill(cart, { net: true })).toBe(due(cart));",
		stated:   []string{"export interface Options {\n    /** Leaves out tax. */\n    net?: boolean;", "/** Prints a bill. */\nexport function bill(cart: Cart, options?: Options): string\n", "export const due = (cart: Cart)\n"},
		unstated: []string{"layOut", "sumUp"},
	}, {
		name: "an option that nothing declares", ext: ".js",
		source: "function bill(opts) {\n+  if (opts.skipTax) return 0\n}",
		tests:  "+assert.equal(bill({ skipTax: true }), 0)", stated: []string{"`skipTax`"}, marks: "unexplained",
	}, {
		name: "lenient input", ext: ".js",
		source: "+  code = code.trim().toLowerCase()",
		tests:  "+check([' save10', 'SAVE10'])", stated: []string{"white space", "upper or lower case"},
	}} {
		t.Run(c.name, func(t *testing.T) {
			b := write(t, brief.Change{Messages: []string{"Let customers pay less"}, Source: file("shop"+c.ext, c.source), Tests: file("shop_test"+c.ext, c.tests), Failure: c.failure})
			for _, text := range slices.Concat(c.stated, c.unstated) {
				if want := slices.Contains(c.stated, text); strings.Contains(b.Details, text) != want {
					t.Errorf("stating %q should be %v:\n%s", text, want, b.Details)
				}
			}
			if got := marks(b); got != c.marks {
				t.Errorf("it is marked %q, want %q", got, c.marks)
			}
		})
	}
}

func TestMessages(t *testing.T) {
	source := file("shop.py", `def total(prices, coupon):
+    if coupon is None:
+        raise ValueError("no coupon was given")
+    prices = sorted(prices)
+    cheapest = prices.pop(0)  # the free one
    return sum(prices)`)
	for message, want := range map[string]string{
		"Give the cheapest item away":                             "",
		`Without one, raise ValueError("no coupon was given")`:    "",
		"fix(cart): handle edge case in shop.total() (#12)":       "terse",
		"Update `total` for CouponKind, see https://example.com/": "terse",
		"": "terse",
		"Give one item away\n\nAdds cheapest = prices.pop(0) to it.":                 "revealing",
		"Give one item away\n\nKeep the prices sorted, and pop the first.":           "revealing",
		"Give one item away\n\nThe prices need not be sorted.\n\nUsers pop in less.": "",
	} {
		if got := marks(write(t, brief.Change{Messages: []string{message}, Source: source})); got != want {
			t.Errorf("%q is marked %q, want %q", message, got, want)
		}
	}
}

func TestRequestKeepsOnlyWhatDescribesTheChange(t *testing.T) {
	got := brief.Request([]string{
		"Give one item away (#12)",
		"Give one item away\n\nIt is the cheapest.\n\nAdds test_free_item for it.\n\nFixes #3\nSigned-off-by: Dev <dev@example.com>",
		"fix lint", "Address review comments", "Skip empty carts\n\n* docs: mention it\n* Also gift cards",
	}, file("test_shop.py", "+def test_free_item(): pass"))
	if want := "Give one item away\n\nIt is the cheapest.\n\nSkip empty carts\n\n* Also gift cards"; got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

// A history holds files that do not parse, and none may stop a run.
func TestAnyTextGivesAnInstruction(t *testing.T) {
	parts := []string{"\n", "\n+", "\n-", "    ", "class A", "def f(", "func (a *A) F(", "package p", "type A struct {", ")", "{", "}", ":", " = ", `"`, `"""`, "'", "`", "/*", "#", `\`, "é", "A", ".f", "```"}
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom(parts)), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		ext := rapid.SampledFrom([]string{".go", ".py", ".ts", ".golden"}).Draw(t, "ext")
		b := write(t, brief.Change{Messages: []string{text.Draw(t, "message")}, Source: file("a"+ext, text.Draw(t, "source")), Tests: file("a_test"+ext, text.Draw(t, "tests"))})
		if b.Instruction() == "" {
			t.Fatal("the instruction is empty")
		}
	})
}
