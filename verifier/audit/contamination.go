package audit

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/assay-eval/assay/internal/textfile"
	"github.com/assay-eval/assay/schema/task"
)

const (
	phraseLength = 4    // words
	copiedShare  = 0.5  // of phrases in common, from which a prompt is a copy
	similarShare = 0.25 // and from which it deserves a look
	minPhrases   = 12   // a shorter record is too slight to be found inside a prompt
	minCommit    = 7    // hex digits
	maxRecord    = 64 << 20
)

// A record is one public task, under the keys that the common data sets use.
type record struct {
	ID         any    `json:"id"`
	InstanceID string `json:"instance_id"`
	TaskID     any    `json:"task_id"`
	Name       string `json:"name"`

	Commit     string `json:"commit"`
	BaseCommit string `json:"base_commit"`

	Prompt      string `json:"prompt"`
	Statement   string `json:"problem_statement"`
	Instruction string `json:"instruction"`
}

func (r record) name() string {
	for _, id := range []any{r.InstanceID, r.TaskID, r.ID, r.Name} {
		if id != nil && fmt.Sprint(id) != "" {
			return fmt.Sprint(id)
		}
	}
	return ""
}

func (r record) commit() string {
	return strings.ToLower(strings.TrimSpace(cmp.Or(r.Commit, r.BaseCommit)))
}
func (r record) prompt() string { return cmp.Or(r.Prompt, r.Statement, r.Instruction) }

// A sieve compares records with the tasks, one at a time, so a corpus of any
// size passes through in the memory that the tasks' prompts take.
type sieve struct {
	seed    maphash.Seed
	holders map[uint64][]int // the tasks in whose prompt a phrase stands
	tasks   []*screened
}

type screened struct {
	*subject
	phrases              int
	commit               string
	share                float64 // of the closest record
	closest              string
	sameCommit, sameName string
}

func screen(ctx context.Context, subjects []*subject, corpus []string) error {
	if len(corpus) == 0 {
		return nil
	}
	sv := &sieve{seed: maphash.MakeSeed(), holders: map[uint64][]int{}}
	for i, s := range subjects {
		phrases := sv.phrases(s.task.Instruction)
		for _, p := range phrases {
			sv.holders[p] = append(sv.holders[p], i)
		}
		sv.tasks = append(sv.tasks, &screened{subject: s, phrases: len(phrases), commit: strings.ToLower(baseCommit(s.task))})
	}
	for _, path := range corpus {
		if err := sv.read(ctx, path); err != nil {
			return err
		}
	}
	for _, t := range sv.tasks {
		t.conclude()
	}
	return nil
}

func (t *screened) conclude() {
	if t.share >= similarShare {
		f := fault(Contaminated, "instruction.md", "its prompt shares %.0f%% of its phrases with %s", 100*t.share, t.closest)
		f.Warning = t.share < copiedShare
		t.note(f)
	}
	if t.sameCommit != "" {
		t.note(warning(Contaminated, "commit", "it starts from the same commit as %s; check that it asks for another change", t.sameCommit))
	}
	if t.sameName != "" {
		t.note(warning(Contaminated, "name", "it has the same name as %s", t.sameName))
	}
}

// tokens returns the words of text, however their accents were encoded.
func tokens(text string) []string {
	return strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// phrases returns the distinct runs of words in text, hashed.
func (sv *sieve) phrases(text string) []uint64 {
	words := tokens(text)
	n := min(phraseLength, len(words))
	var all []uint64
	var h maphash.Hash
	for i := 0; n > 0 && i+n <= len(words); i++ {
		h.SetSeed(sv.seed)
		for _, word := range words[i : i+n] {
			_, _ = h.WriteString(word) // writes to a hash never fail
			_ = h.WriteByte(0)
		}
		all = append(all, h.Sum64())
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (sv *sieve) compare(r record, where string) {
	name, commit := r.name(), r.commit()
	if name != "" {
		where = fmt.Sprintf("%s (%s)", name, where)
	}
	phrases, common := sv.phrases(r.prompt()), make([]int, len(sv.tasks))
	for _, p := range phrases {
		for _, i := range sv.holders[p] {
			common[i]++
		}
	}
	for i, t := range sv.tasks {
		// Against the shorter text, so that padding either one hides nothing.
		if share := float64(common[i]) / float64(max(1, min(t.phrases, max(len(phrases), minPhrases)))); share > t.share {
			t.share, t.closest = share, where
		}
		if n := min(len(commit), len(t.commit)); n >= minCommit && commit[:n] == t.commit[:n] {
			t.sameCommit = cmp.Or(t.sameCommit, where)
		}
		if name != "" && (name == t.task.Name || name == t.task.FullName) {
			t.sameName = cmp.Or(t.sameName, where)
		}
	}
}

func (sv *sieve) read(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return sv.readPackages(path)
	}
	text := bufio.NewReader(textfile.NewReader(f))
	head, _ := text.Peek(512) // a short file is no fault
	bounded := &io.LimitedReader{R: text, N: maxRecord}
	dec := json.NewDecoder(bounded)
	dec.UseNumber() // an id keeps its digits
	array := strings.HasPrefix(strings.TrimSpace(string(head)), "[")
	if array {
		_, _ = dec.Token() // the bracket just seen
	}
	n, usable := 0, false
	for ; ctx.Err() == nil && (!array || dec.More()); n++ {
		var r record
		where := fmt.Sprintf("%s, record %d", path, n+1)
		bounded.N = maxRecord
		err := dec.Decode(&r)
		if errors.Is(err, io.EOF) && !array {
			break
		}
		switch {
		case err != nil && bounded.N == 0:
			return fmt.Errorf("%s: it is larger than the limit of %d bytes", where, maxRecord)
		case err != nil:
			return fmt.Errorf("%s: %w; a corpus is JSON Lines or a JSON array of objects", where, err)
		case r.name() == "" && r.commit() == "" && r.prompt() == "":
			return fmt.Errorf("%s: it has no prompt, problem_statement, instruction, commit, base_commit or id", where)
		}
		usable = usable || r.commit() != "" || r.prompt() != ""
		sv.compare(r, where)
	}
	if _, err := dec.Token(); array && err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: the array is cut short after record %d", path, n)
	}
	if !usable && ctx.Err() == nil {
		return fmt.Errorf("%s: no record has a prompt, problem_statement, instruction, commit or base_commit, so nothing would be screened", path)
	}
	return ctx.Err()
}

func (sv *sieve) readPackages(folder string) error {
	dirs, err := task.Find(folder)
	for _, dir := range dirs {
		r := record{Name: filepath.Base(dir)}
		if t, err := task.Load(dir); err == nil {
			r.Commit, r.Prompt = baseCommit(t), t.Instruction
		} else {
			// A public task that we cannot run has a prompt all the same.
			prompt, err := textfile.Read(filepath.Join(dir, "instruction.md"), maxRecord)
			if err != nil {
				return err
			}
			r.Prompt = string(prompt)
		}
		sv.compare(r, folder)
	}
	return err
}
