package audit

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/gzip"
	"context"
	_ "embed"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/assay-eval/assay/internal/leak"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema/task"
)

// Faults that show when the reference is compared with what the agent can read.
const (
	CacheLeak     Kind = "cache_leak" // a module or package cache holds a later version of the project
	ChangelogLeak Kind = "changelog_leak"
)

const (
	maxFixFiles    = 100      // of a reference's files, that are looked for elsewhere
	maxArchiveSize = 64 << 20 // and of any other file that is read
)

var (
	//go:embed scripts/sources.sh
	sourcesScript string
	//go:embed scripts/copies.sh
	copiesScript string
)

// findAnswers looks in a fresh sandbox for what the reference wrote: in a changelog,
// or in another version of the project that a package manager has fetched. The
// probe is of a sandbox that has been solved since it gave the sums of its sources.
func (a *auditor) findAnswers(ctx context.Context, t *task.Task, solved *probe, sums []string) ([]Finding, error) {
	var changed, changelogs []string
	for _, line := range solved.lines(sourcesScript) {
		_, name, _ := strings.Cut(line, "  ")
		if _, same := slices.BinarySearch(sums, line); leak.IsChangelog(name) {
			changelogs = append(changelogs, name)
		} else if !same && len(changed) < maxFixFiles {
			changed = append(changed, name)
		}
	}
	if len(changed)+len(changelogs) == 0 {
		return nil, solved.err
	}
	box, err := a.Sandboxes.Start(ctx, t)
	if err != nil {
		return nil, err
	}
	defer box.Close(ctx)
	fresh := &probe{ctx: ctx, box: box}
	var fix []leak.File
	for _, name := range changed {
		if f := (leak.File{Path: name, Before: fresh.read(name), After: solved.read(name)}); len(f.Added()) > 0 {
			fix = append(fix, f)
		}
	}
	findings := slices.Concat(fresh.fixedCopies(fix), fresh.tellingChangelogs(changelogs, fix, t.Instruction))
	return findings, cmp.Or(solved.err, fresh.err)
}

// A probe reads a sandbox with the agent's eyes, and keeps the first error.
type probe struct {
	ctx context.Context
	box sandbox.Sandbox
	err error
}

func (p *probe) run(args ...string) string {
	if p.err != nil {
		return ""
	}
	var res sandbox.Result
	res, p.err = p.box.Exec(p.ctx, sandbox.Command{Args: args, Timeout: probeTimeout, MaxOutput: maxArchiveSize})
	return res.Stdout.String()
}

func (p *probe) read(name string) string { return p.run("cat", "--", name) }

func (p *probe) lines(script string, args ...string) []string {
	out := p.run(append([]string{"bash", "-c", script, "probe"}, args...)...)
	return slices.Sorted(slices.Values(strings.FieldsFunc(out, func(c rune) bool { return c == '\n' })))
}

func (p *probe) fixedCopies(fix []leak.File) []Finding {
	if len(fix) == 0 {
		return nil
	}
	// The longest added line of each file picks out the few copies worth reading.
	var args []string
	for _, f := range fix {
		longest := slices.MaxFunc(f.Added(), func(a, b string) int { return len(a) - len(b) })
		word := slices.MaxFunc(strings.Fields(longest), func(a, b string) int { return len(a) - len(b) })
		args = append(args, path.Base(f.Path), word[:min(len(word), 200)])
	}
	var findings []Finding
	for _, found := range p.lines(copiesScript, args...) {
		files := unpack(found, p.read(found))
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if i := slices.IndexFunc(fix, func(f leak.File) bool { return f.FixedIn(name, files[name]) }); i >= 0 {
				findings = append(findings, fault(CacheLeak, found,
					"the agent can read %s, which holds a version of %s that has the fix; remove it from the image", found, path.Clean(fix[i].Path)))
				break
			}
		}
	}
	return findings
}

// unpack returns the source files in an archive, or else the file itself. It stops
// at damage, and at the limit of size.
func unpack(name, data string) map[string]string {
	files := map[string]string{}
	budget := &io.LimitedReader{N: 4 * maxArchiveSize}
	add := func(name string, r io.Reader) {
		if budget.R = r; codeName.MatchString(name) {
			text, _ := io.ReadAll(budget)
			files[name] = string(text)
		}
	}
	if archive, err := zip.NewReader(strings.NewReader(data), int64(len(data))); err == nil {
		for _, f := range archive.File {
			if r, err := f.Open(); err == nil {
				add(f.Name, r)
			}
		}
	} else if unzipped, err := gzip.NewReader(strings.NewReader(data)); err == nil {
		archive := tar.NewReader(io.LimitReader(unzipped, budget.N))
		for h, err := archive.Next(); err == nil; h, err = archive.Next() {
			add(h.Name, archive)
		}
	} else {
		files[name] = data
	}
	return files
}

func (p *probe) tellingChangelogs(changelogs []string, files []leak.File, instruction string) []Finding {
	// A task may be about its changelog.
	changelogs = slices.DeleteFunc(changelogs, func(name string) bool { return strings.Contains(instruction, path.Base(name)) })
	if len(changelogs) == 0 {
		return nil
	}
	// A name is news only if nothing but changelogs has it yet.
	names := slices.DeleteFunc(leak.NewNames(files), func(name string) bool {
		users := p.lines(`grep -rlwF --exclude-dir=.git --exclude-dir=node_modules -e "$1" .`, name)
		return slices.ContainsFunc(users, func(user string) bool { return !leak.IsChangelog(user) })
	})
	fix := leak.NewFix(files, names, instruction)
	var findings []Finding
	for _, name := range changelogs {
		entries := leak.Entries(p.read(name))
		if i := slices.IndexFunc(entries, fix.RevealedBy); i >= 0 {
			findings = append(findings, fault(ChangelogLeak, path.Clean(name),
				"%s has an entry with code or names from the fix: %.100q; remove it", path.Clean(name), strings.TrimSpace(entries[i])))
		} else if i := slices.IndexFunc(entries, fix.AnnouncedBy); i >= 0 {
			findings = append(findings, warning(ChangelogLeak, path.Clean(name),
				"%s seems to announce the change that the task asks for: %.100q", path.Clean(name), strings.TrimSpace(entries[i])))
		}
	}
	return findings
}
