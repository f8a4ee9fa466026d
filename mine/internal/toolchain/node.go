package toolchain

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

type packageFile struct {
	Name, Version   string
	Scripts         map[string]string
	DevDependencies map[string]string
}

func readPackage(text string) packageFile {
	var p packageFile
	_ = json.Unmarshal([]byte(text), &p) // a field of another type is only left empty
	return p
}

// A nodeRunner is a test runner of JavaScript.
type nodeRunner struct {
	name    string
	command *regexp.Regexp // finds it in a script, and captures its arguments
	run     string         // with %s for the options that the project gives it
	helpers []string
}

func runner(name, command, run string, helpers ...string) nodeRunner {
	return nodeRunner{name, regexp.MustCompile(`(?:^|[\s/])` + command + `(?:\.js)?(\s[^&|;]*|$)`), run, helpers}
}

const (
	readJest  = "\n[ ! -s \"$report\" ] || node /tests/jest.cjs \"$report\" >\"$results\"\n"
	readJUnit = "\nawk -v results=\"$results\" -f /tests/junit.awk \"$report\"\n"
	readTAP   = " | awk -v results=\"$results\" -f /tests/tap.awk\n"
)

var nodeRunners = []nodeRunner{
	runner("vitest", "vitest", `vitest run %s --coverage.enabled=false --reporter=default --reporter=json --outputFile.json="$report" "$@"`+readJest, "jest.cjs"),
	runner("jest", "jest", `node /tests/run-jest.cjs %s --ci --coverage=false --json --outputFile="$report" --runTestsByPath "$@"`+readJest, "run-jest.cjs", "jest.cjs"),
	runner("mocha", "_?mocha", `mocha %s --exit --reporter xunit --reporter-options output="$report" "$@"`+readJUnit, "junit.awk"),
	runner("ava", "ava", `ava %s --tap "$@"`+readTAP, "tap.awk"),
	runner("tape", "tape", `tape %s "$@"`+readTAP, "tap.awk"),
	{"node", regexp.MustCompile(`(?:^|\s)node((?:\s[^&|;]*)?\s--test(?:\s[^&|;]*|$))`), `node %s --test --test-reporter=junit --test-reporter-destination="$report" "$@"` + readJUnit, []string{"junit.awk"}},
}

var (
	nodeTest   = regexp.MustCompile(`\.[cm]?[jt]sx?$`)
	nodeHelper = regexp.MustCompile(`(?i)(fixtures?|helpers?|support|utils?|mocks?|setup|common)(__)?(/|\.\w+$)|\.d\.ts$`)
	namedTest  = regexp.MustCompile(`[._-](test|spec)\.\w+$`)

	// These options decide how tests load. The rest choose tests and reporters.
	loadOption = regexp.MustCompile(`\s((?:-r|--require|--import|--loader|--ui|--timeout|--config|--env)[ =][\w./@:=-]+|--experimental-(?:strip|transform)-types)`)
	nodeEnv    = regexp.MustCompile(`\b((?:NODE_\w+|TZ|TS_NODE_\w+)=(?:[\w./=-]+|'[^']*'|"[^"$` + "`" + `]*"))\s`)
	calledName = regexp.MustCompile(`\b(?:npm run|pnpm(?: run)?|yarn(?: run)?) ([\w:-]+)`)
)

// lockFiles lists how each kind of lock file is installed from.
var lockFiles = [][2]string{
	{"package-lock.json", "npm ci || npm install"},
	{"npm-shrinkwrap.json", "npm ci || npm install"},
	{"pnpm-lock.yaml", "npx --yes pnpm@10 install --store-dir /tmp/packages/pnpm --no-frozen-lockfile"},
	{"yarn.lock", "npx --yes yarn@1 install --cache-folder /tmp/packages/yarn --ignore-engines"},
}

func nodeRecipe(ctx context.Context, r *reader, changed []string) (*Recipe, error) {
	own, ok := r.nearest(changed[0], "package.json")
	if !ok {
		return nil, nil
	}
	recipe := &Recipe{Language: "javascript", image: "node:22", programs: "node npm", offline: []string{"npm_config_offline=true"}}
	// In a workspace, the runner may belong to a package above.
	for root := own; ok && recipe.run == ""; root, ok = r.nearest(root, "package.json") {
		recipe.root = root
		recipe.chooseNodeRunner(readPackage(r.text(r.After, path.Join(root, "package.json"))))
	}
	recipe.units = r.testFiles(recipe.root, func(name string) bool {
		return nodeTest.MatchString(name) && (namedTest.MatchString(name) || !nodeHelper.MatchString(name))
	})
	if readPackage(r.text(r.Before, path.Join(recipe.root, "package.json"))).Scripts["test"] != "" {
		recipe.Check = inFolder(recipe.root, "npm test")
	}
	p := readPackage(r.text(r.Before, path.Join(own, "package.json")))
	if p.Name != "" {
		recipe.prepare = fmt.Sprintf("name=%s\nversion=%s\nown=%s\n%s", quote(p.Name), quote(p.Version), quote(path.Join(WorkDir, own)), script("node-prepare.sh"))
	}
	return recipe, recipe.installNode(ctx, r)
}

// chooseNodeRunner takes the runner that the test script calls, or else one that
// the package depends on.
func (r *Recipe) chooseNodeRunner(p packageFile) {
	called := []string{p.Scripts["pretest"], p.Scripts["test"]}
	builds := false
	for _, m := range calledName.FindAllStringSubmatch(strings.Join(called, ";"), -1) {
		called, builds = append(called, p.Scripts[m[1]]), builds || m[1] == "build"
	}
	text := strings.Join(called, " ; ")
	i := slices.IndexFunc(nodeRunners, func(n nodeRunner) bool { return n.command.MatchString(text) })
	if i < 0 {
		i = slices.IndexFunc(nodeRunners, func(n nodeRunner) bool { return n.name != "node" && p.DevDependencies[n.name] != "" })
	}
	if i < 0 {
		return
	}
	n, options := nodeRunners[i], ""
	if m := n.command.FindStringSubmatch(text); m != nil {
		options = strings.Join(loadOption.FindAllString(m[1], -1), "")
	}
	r.helpers, r.run = n.helpers, script("node-test.sh")
	for _, m := range nodeEnv.FindAllStringSubmatch(text, -1) {
		r.run += "export " + m[1] + "\n"
	}
	if strings.Contains(text, "--experimental-vm-modules") {
		r.run += "export NODE_OPTIONS=\"${NODE_OPTIONS-} --experimental-vm-modules\"\n"
	}
	if builds {
		r.run += "npm run --script-shell=bash build\n"
	}
	r.run += fmt.Sprintf(n.run, strings.TrimSpace(options))
}

// installNode installs from the nearest lock file. With none, it takes the
// versions of the day on which package.json last changed.
func (r *Recipe) installNode(ctx context.Context, tree *reader) error {
	names := []string{"package.json", "pnpm-workspace.yaml"}
	top, command := r.root, ""
	for _, lock := range lockFiles {
		if dir, ok := tree.nearest(path.Join(r.root, "package.json"), lock[0]); ok && command == "" {
			top, command, names = dir, lock[1], append(names, lock[0])
		}
	}
	if command == "" {
		last, err := tree.Repo.LastChange(ctx, tree.Span.Head, path.Join(top, "package.json"))
		if err != nil {
			return err
		}
		command = "npm install --no-package-lock --before=" + last.Committed.AddDate(0, 0, 1).Format(time.DateOnly) + " || npm install --no-package-lock"
	}
	r.manifests = tree.manifests(names...)
	maps.DeleteFunc(r.manifests, func(name, _ string) bool { return !within(name, top) })
	for name, text := range r.manifests {
		if path.Base(name) == "package.json" {
			r.manifests[name] = dependenciesOnly(text)
		}
	}
	r.install = fmt.Sprintf("cd %s\nexport npm_config_cache=/tmp/packages npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false\n%s\nrm -rf /tmp/packages\n", quote(top), command)
	return nil
}

// dependenciesOnly drops a package's own scripts, which need sources that the
// shared stage lacks, and whatever else changes while its dependencies do not.
func dependenciesOnly(text string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &fields) != nil {
		return text // the package manager will say what is wrong
	}
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool {
		return !strings.Contains(strings.ToLower(key), "dependencies") && !slices.Contains(strings.Fields("name version workspaces overrides resolutions pnpm"), key)
	})
	data, _ := json.MarshalIndent(fields, "", "  ") // it has just been decoded
	return string(data) + "\n"
}
