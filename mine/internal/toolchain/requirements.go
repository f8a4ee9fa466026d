package toolchain

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A pythonProject is what a project's manifests say, read without running them.
type pythonProject struct {
	name         string
	requirements []string

	extras map[string][]string // optional dependencies and dependency groups
}

// testGroups name the extras that tests need. The last serves if there is no other.
var testGroups = []string{"test", "tests", "testing", "dev"}

var (
	requirementName = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*($|[<>=!~;@(])`)
	separators      = regexp.MustCompile(`[-_.]+`)

	// No test imports these, and each is one more download that could fail.
	developerTool = regexp.MustCompile(`^(black|build|codecov|coverage|coveralls|flake8.*|flit|isort|mkdocs.*|mypy|nox|pre-commit|pylint|pyright|ruff|sphinx.*|tox.*|twine|types-.*)$`)

	setupName  = regexp.MustCompile(`(?m)\bname\s*=\s*["']?([\w.-]+)`)
	setupList  = regexp.MustCompile(`(?:\b(?:install_requires|tests_require)\s*=|["']test(?:s|ing)?["']\s*:)\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]`)
	quoted     = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	configList = regexp.MustCompile(`(?m)^(?:install_requires|tests_require|test(?:s|ing)?)[ \t]*=(.*(?:\n[ \t]+.*)*)`)
)

func readPythonProject(r *reader, root string) *pythonProject {
	text := func(name string) string { return r.text(r.After, path.Join(root, name)) }
	p := &pythonProject{extras: map[string][]string{}}
	needed := p.readPyproject(text("pyproject.toml"))
	if m := setupName.FindStringSubmatch(text("setup.cfg") + text("setup.py")); m != nil {
		p.name = cmp.Or(p.name, m[1])
	}
	for _, list := range configList.FindAllStringSubmatch(text("setup.cfg"), -1) {
		needed = append(needed, strings.Split(list[1], "\n")...)
	}
	for _, list := range setupList.FindAllStringSubmatch(text("setup.py"), -1) {
		for _, m := range quoted.FindAllStringSubmatch(list[1], -1) {
			needed = append(needed, m[1]+m[2])
		}
	}
	seen := map[string]bool{}
	needed = append(needed, requirementsFile(r, path.Join(root, "requirements.txt"), seen)...)
	var forTests []string
	for _, group := range testGroups {
		if group == "dev" && len(forTests) > 0 {
			break
		}
		forTests = append(forTests, p.extras[group]...)
		for _, form := range []string{"requirements-*.txt", "requirements_*.txt", "*-requirements.txt", "*_requirements.txt", "requirements/*.txt", "*/requirements.txt"} {
			forTests = append(forTests, requirementsFile(r, path.Join(root, strings.Replace(form, "*", group, 1)), seen)...)
		}
	}
	p.require(needed, false)
	p.require(forTests, true)
	slices.Sort(p.requirements)
	p.requirements = slices.Compact(p.requirements)
	return p
}

// require adds requirements, but never the project itself, whose published
// version may hold the fix.
func (p *pythonProject) require(lines []string, skipTools bool) {
	normal := func(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "-") }
	for _, line := range lines {
		line, _, _ = strings.Cut(line, " #")
		line, _, _ = strings.Cut(line, " --")
		line = strings.Trim(line, " \t\\")
		switch m := requirementName.FindStringSubmatch(line); {
		case m == nil || skipTools && developerTool.MatchString(normal(m[1])):
		case normal(m[1]) == normal(p.name):
			for extra := range strings.SplitSeq(strings.ReplaceAll(m[2], " ", ""), ",") {
				group := p.extras[extra]
				delete(p.extras, extra) // extras may name each other
				p.require(group, skipTools)
			}
		default:
			p.requirements = append(p.requirements, line)
		}
	}
}

// requirementsFile returns the lines of a file and of those that it includes.
func requirementsFile(r *reader, name string, seen map[string]bool) []string {
	if seen[name] {
		return nil
	}
	seen[name] = true
	var lines []string
	for line := range strings.Lines(r.text(r.After, name)) {
		if f := strings.Fields(line); len(f) > 1 && (f[0] == "-r" || f[0] == "--requirement") {
			lines = append(lines, requirementsFile(r, path.Join(path.Dir(name), f[1]), seen)...)
		} else {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// readPyproject notes the name and the extras, and returns the dependencies.
func (p *pythonProject) readPyproject(text string) []string {
	type poetryGroup struct{ Dependencies map[string]any }
	var file struct {
		Project struct {
			Name         string
			Dependencies []string
			Optional     map[string][]string `toml:"optional-dependencies"`
		}
		Groups map[string][]any `toml:"dependency-groups"`
		Tool   struct {
			Poetry struct {
				Name         string
				Dependencies map[string]any
				Dev          map[string]any `toml:"dev-dependencies"`
				Group        map[string]poetryGroup
			}
		}
	}
	_ = toml.Unmarshal([]byte(text), &file) // tests that need what a damaged file lists fail, and say so
	poetry := file.Tool.Poetry
	p.name = cmp.Or(file.Project.Name, poetry.Name)
	p.extras["dev"] = poetryRequirements(poetry.Dev)
	for name, list := range file.Project.Optional {
		p.extras[name] = append(p.extras[name], list...)
	}
	for name, group := range poetry.Group {
		p.extras[name] = append(p.extras[name], poetryRequirements(group.Dependencies)...)
	}
	for name, list := range file.Groups {
		for _, item := range list {
			switch item := item.(type) {
			case string:
				p.extras[name] = append(p.extras[name], item)
			case map[string]any:
				included, _ := item["include-group"].(string)
				p.extras[name] = append(p.extras[name], p.name+"["+included+"]")
			}
		}
	}
	return append(file.Project.Dependencies, poetryRequirements(poetry.Dependencies)...)
}

var poetryVersion = regexp.MustCompile(`^([\^~]?)((\d+)(\.\d+)?[\w.]*)$`)

// poetryRequirements writes Poetry's constraints as pip reads them.
func poetryRequirements(dependencies map[string]any) []string {
	var lines []string
	for name, value := range dependencies {
		if table, ok := value.(map[string]any); ok {
			value = table["version"]
		}
		constraint, _ := value.(string)
		switch m := poetryVersion.FindStringSubmatch(constraint); {
		case name == "python":
			continue
		case m != nil && m[1] == "":
			name += "==" + m[2]
		case m != nil && m[1] == "^" && m[3] != "0":
			name += ">=" + m[2] + ",==" + m[3] + ".*"
		case m != nil:
			name += ">=" + m[2] + ",==" + m[3] + m[4] + ".*"
		case strings.IndexAny(constraint, "<>=") == 0 && !strings.Contains(constraint, "|"):
			name += constraint
		}
		lines = append(lines, name)
	}
	return lines
}
