package assay_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/assay-eval/assay/"

// maths are the packages that other programs embed.
var maths = []string{"./metrics", "./strategy", "./pricing", "./gate", "./calibrate"}

// mayReach lists the public packages that each one may import, directly or not.
// Every package may reach schema.
var mayReach = map[string]string{
	"schema":            "",
	"schema/task":       "",
	"schema/ledger":     "",
	"schema/importer":   "schema/ledger",
	"pricing":           "",
	"pricing/spend":     "pricing",
	"pricing/integrity": "pricing schema/export",
	"metrics":           "",
	"strategy":          "",
	"strategy/remote":   "strategy pricing pricing/spend",
	"strategy/replay":   "strategy metrics pricing",
	"strategy/judge":    "strategy agent verifier sandbox schema/task pricing pricing/spend",
	"calibrate":         "metrics pricing",
	"gate":              "metrics",
	"gate/evidence":     "gate metrics schema/importer schema/ledger",
	"sandbox":           "",
	"verifier":          "sandbox schema/task",
	"verifier/audit":    "verifier sandbox schema/task agent strategy pricing pricing/spend",
	"agent":             "verifier sandbox schema/task pricing pricing/spend",
	"agent/program":     "agent agent/proxy verifier sandbox schema/task pricing pricing/spend",
	"agent/proxy":       "agent verifier sandbox schema/task pricing pricing/spend",
}

// sdkOwners lists the only packages, beside the command and experiment/standard, that may link each SDK.
var sdkOwners = map[string]string{
	"github.com/containerd/containerd/": "sandbox/containerd",
	"github.com/moby/moby/client":       "sandbox/docker",
	"go.temporal.io/":                   "experiment/temporal",
	"gocloud.dev/":                      "experiment/temporal",
}

func goCommand(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Env = append(os.Environ(), env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v go %v: %v\n%s", env, args, err, &stderr)
	}
	return string(out)
}

// imports returns, for each of our packages, all that the go list field holds.
func imports(t *testing.T, field string) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	for line := range strings.Lines(goCommand(t, nil, "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")) {
		names := strings.Fields(line)
		graph[strings.TrimPrefix(names[0], module)] = names[1:]
	}
	return graph
}

func isInternal(pkg string) bool { return slices.Contains(strings.Split(pkg, "/"), "internal") }

func TestPackagesImportOnlyWhatComesBefore(t *testing.T) {
	graph := imports(t, "Deps")
	for pkg, allowed := range mayReach {
		if _, ok := graph[pkg]; !ok {
			t.Errorf("there is no package %s", pkg)
		}
		for _, dep := range graph[pkg] {
			name, ours := strings.CutPrefix(dep, module)
			if ours && !isInternal(name) && name != "schema" && !slices.Contains(strings.Fields(allowed), name) {
				t.Errorf("%s reaches %s", pkg, name)
			}
			if host, _, _ := strings.Cut(dep, "/"); pkg == "schema" && !ours && strings.Contains(host, ".") {
				t.Errorf("schema reaches %s, outside the standard library", dep)
			}
		}
	}
}

func TestOnlyAdaptersLinkAnSDK(t *testing.T) {
	for pkg, deps := range imports(t, "Deps") {
		for sdk, owner := range sdkOwners {
			links := slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, sdk) })
			if links && pkg != "cmd/assay" && pkg != "experiment/standard" && !strings.HasPrefix(pkg, owner) {
				t.Errorf("%s links %s", pkg, sdk)
			}
		}
	}
}

// Only tests may use the model vendors' SDKs, which would double the command's size
// and the time to build it.
func TestNothingLinksAModelSDK(t *testing.T) {
	for pkg, deps := range imports(t, "Deps") {
		for _, sdk := range []string{"github.com/openai/", "github.com/anthropics/", "google.golang.org/genai"} {
			if slices.ContainsFunc(deps, func(dep string) bool { return strings.HasPrefix(dep, sdk) }) {
				t.Errorf("%s links %s", pkg, sdk)
			}
		}
	}
}

func TestTheMathsLinksNoClient(t *testing.T) {
	for dep := range strings.FieldsSeq(goCommand(t, nil, append([]string{"list", "-deps"}, maths...)...)) {
		if dep == "net/http" || dep == "os/exec" {
			t.Errorf("one of %v links %s", maths, dep)
		}
	}
}

func TestExamplesUseOnlyThePublicAPI(t *testing.T) {
	for pkg, deps := range imports(t, "Imports") {
		for _, dep := range deps {
			if strings.HasPrefix(pkg, "examples/") && isInternal(dep) {
				t.Errorf("%s imports %s", pkg, dep)
			}
		}
	}
}
