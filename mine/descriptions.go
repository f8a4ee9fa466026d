package mine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-eval/assay/internal/journal"
	"github.com/assay-eval/assay/internal/jsonfile"
	"github.com/assay-eval/assay/internal/textfile"
)

const maxDescriptionsSize = 256 << 20

// A Description is the text of an issue or a pull request.
type Description struct {
	// It describes the change with that last commit, or the one that merges the
	// pull request of that number or closes the issue. One of the two is needed.
	Commit string
	Number int

	Title, Body string
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)

// describedFile has the keys of gh's output, and of GitHub's and GitLab's APIs.
type describedFile struct {
	Commit      string               `json:"commit"`
	MergeCommit struct{ OID string } `json:"mergeCommit"`
	MergeSHA    string               `json:"merge_commit_sha"`
	Number      int                  `json:"number"`
	IID         int                  `json:"iid"`
	Title       string               `json:"title"`
	Body        string               `json:"body"`
	Description string               `json:"description"`
}

// ReadDescriptions reads a JSON array, or JSON Lines, of objects that have a
// "number" or a "commit", and a "title" or a "body". The file may be up to 256 MiB.
func ReadDescriptions(path string) ([]Description, error) {
	data, err := textfile.Read(path, maxDescriptionsSize)
	if err != nil {
		return nil, err
	}
	var records []describedFile
	if text := bytes.TrimSpace(data); bytes.HasPrefix(text, []byte("[")) {
		err = jsonfile.Decode(path, data, &records)
	} else if json.Valid(text) {
		records = make([]describedFile, 1)
		err = jsonfile.Decode(path, data, &records[0])
	} else {
		// With a last newline, a line that was cut short is an error like any other.
		_, err = journal.Scan(path, bytes.NewReader(append(data, '\n')), func(_ int, line []byte) error {
			records = append(records, describedFile{})
			if err := json.Unmarshal(line, &records[len(records)-1]); err != nil {
				return fmt.Errorf("expected a JSON array, or one JSON object on each line: %w", err)
			}
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%s holds no description", path)
	}
	descriptions := make([]Description, len(records))
	for i, r := range records {
		d := Description{strings.TrimSpace(cmp.Or(r.Commit, r.MergeCommit.OID, r.MergeSHA)), cmp.Or(r.Number, r.IID), r.Title, cmp.Or(r.Body, r.Description)}
		switch {
		case d.Commit == "" && d.Number <= 0:
			return nil, fmt.Errorf(`%s: description %d has neither a "number" nor a "commit"`, path, i+1)
		case d.Commit != "" && !commitID.MatchString(d.Commit):
			return nil, fmt.Errorf("%s: description %d: %q is not a commit; give at least its first 7 hexadecimal digits", path, i+1, d.Commit)
		case d.text() == "":
			return nil, fmt.Errorf(`%s: description %d has neither a "title" nor a "body"`, path, i+1)
		}
		descriptions[i] = d
	}
	return descriptions, nil
}

func (d Description) text() string {
	return strings.TrimSpace(strings.ReplaceAll(d.Title+"\n\n"+d.Body, "\r\n", "\n"))
}

var closing = regexp.MustCompile(`(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +#(\d+)|\bissue #?(\d+)`)

// describe returns the texts of the issues that a change closes, and then its own.
func describe(all []Description, c *change, messages []string) []string {
	var own, issues []string
	isOwn := func(d Description) bool {
		if d.Commit != "" && strings.HasPrefix(c.Commit, strings.ToLower(d.Commit)) {
			return true
		}
		return strconv.Itoa(d.Number) == c.pull
	}
	for _, d := range all {
		if isOwn(d) {
			own = append(own, d.text())
		}
	}
	closed := closing.FindAllStringSubmatch(strings.Join(slices.Concat(own, messages), "\n"), -1)
	for _, d := range all {
		if !isOwn(d) && d.Commit == "" && slices.ContainsFunc(closed, func(m []string) bool { return m[1]+m[2] == strconv.Itoa(d.Number) }) {
			issues = append(issues, d.text())
		}
	}
	return append(issues, own...)
}
