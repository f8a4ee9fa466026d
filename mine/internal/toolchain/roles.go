package toolchain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/leak"
)

// A Role is what a file is to a change.
type Role int

// The roles.
const (
	Source     Role = iota // the work that a task asks for
	Test                   // hidden, and put back before grading
	Setting                // decides how tests run, so it too is put back
	Dependency             // given at the start, since a task has no network
	Changelog              // no part of the solution
	Other                  // documents, and settings of other tools
)

// These patterns are read by grep -E in the sandbox too, so they keep to the
// syntax that it shares with Go.
var (
	testPatterns = []string{
		`(^|/)(tests?|testdata|test[-_]data|__tests__|__snapshots__|__mocks__|__fixtures__)/`,
		`(^|/)(test_[^/]*\.(py|rb|c|cc|cpp|sh)|tests?\.(py|[cm]?[jt]s)|conftest\.py)$`,
		`(^|/)specs?/.*\.(rb|[cm]?[jt]sx?)$`,
		`[._-](test|spec)\.[A-Za-z]+$`,
		`[a-z0-9]Tests?\.(java|kt|scala|cs|php|swift)$`,
	}
	settingPatterns = []string{
		`(^|/)(tests?|go\.(mod|sum|work)|go\.work\.sum)$`,
		`(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\.py|entry_points\.txt)$`,
		`(^|/)__pycache__/`,
		`(^|/)(package\.json|\.npmrc|\.mocharc[^/]*|\.babelrc[^/]*|\.swcrc|\.taprc|tsconfig[^/]*\.json|setupTests\.[a-z]+)$`,
		`(^|/)(jest|vitest|vite|babel|ava)\.(config|setup|workspace)[^/]*$`,
		`(^|/)(Makefile|makefile|GNUmakefile|\.cargo/config[^/]*|Cargo\.toml|pom\.xml|build\.gradle[^/]*|\.rspec|phpunit\.xml[^/]*)$`,
		`(^|/)(run[-_]?tests?|test)\.sh$`,
	}

	testPath       = regexp.MustCompile(strings.Join(testPatterns, "|"))
	settingPath    = regexp.MustCompile(strings.Join(settingPatterns, "|"))
	vendoredPath   = regexp.MustCompile(`(^|/)(vendor|node_modules)/`)
	dependencyPath = regexp.MustCompile(`(^|/)(go\.(mod|sum|work)|go\.work\.sum|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|[^/]*\.lock|[^/]*requirements[^/]*\.txt|requirements/[^/]*\.txt)$`)
	otherPath      = regexp.MustCompile(`(?i)\.(md|markdown|rst|adoc)$|^docs?/|(^|/)(\.[^/]*|license[^/]*|authors|contributors|codeowners)(/|$)`)
)

// RoleOf returns the role of the file at a slash-separated path.
func RoleOf(path string) Role {
	switch {
	case vendoredPath.MatchString(path) && !testPath.MatchString(vendoredPath.Split(path, 2)[0]+"/"):
		return Dependency
	case testPath.MatchString(path):
		return Test
	case dependencyPath.MatchString(path):
		return Dependency
	case settingPath.MatchString(path):
		return Setting
	case leak.IsChangelog(path):
		return Changelog
	case otherPath.MatchString(path):
		return Other
	}
	return Source
}

// protected returns the patterns of the files that grading puts back: tests,
// settings, and the scripts of the tree that a test command names.
func protected(p Project) []string {
	patterns := slices.Concat(testPatterns, settingPatterns)
	for _, word := range strings.FieldsFunc(p.Command, func(c rune) bool { return strings.ContainsRune(" \t\n;&|<>()'\"=", c) }) {
		name := strings.TrimPrefix(word, "./")
		if _, ok := p.After[name]; ok && !slices.Contains(p.Source, name) {
			patterns = append(patterns, `^(\./)?`+regexp.QuoteMeta(name)+`$`)
		}
	}
	return patterns
}
