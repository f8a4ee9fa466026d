package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	secretMark = "[redacted secret]"
	pathMark   = "[host path]"
	hostMark   = "[host name]"

	// minSecret keeps a variable such as KEY_MODE=disabled from blanking a word.
	minSecret = 12
)

// A rule replaces what it matches. Its first group, if any, is context to keep
// before the mark, and its second after.
type rule struct {
	pattern *regexp.Regexp
	mark    string

	// hints are texts of which a match holds one. Looking for them is many times
	// faster than running the pattern.
	hints []string
}

func newRule(pattern, mark string, hints ...string) rule {
	return rule{regexp.MustCompile(pattern), mark, hints}
}

// knownShapes are credentials that can be told by their form, and the host
// folders that a sandbox's mount table shows.
func knownShapes() []rule {
	return []rule{
		newRule(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`, secretMark, "PRIVATE KEY"),
		newRule(`\bsk-[A-Za-z0-9_-]{20,}`, secretMark, "sk-"),
		newRule(`\bAIza[A-Za-z0-9_-]{35}`, secretMark, "AIza"),
		newRule(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b`, secretMark, "AKIA", "ASIA"),
		newRule(`\b(?:gh[pousr]_|github_pat_|hf_)[A-Za-z0-9_]{30,}`, secretMark, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "hf_"),
		newRule(`\bxox[abprs]-[A-Za-z0-9-]{10,}`, secretMark, "xox"),
		newRule(`(\b[Bb]earer +)[A-Za-z0-9._~+/=-]{20,}`, secretMark, "earer "),
		newRule(`(://[^\s/:@]*:)[^\s/@\[]+(@)`, secretMark, "://"),
		newRule(`([?&](?:key|api_key|access_token)=)[A-Za-z0-9._~%-]{12,}`, secretMark, "key=", "access_token="),
		newRule(`(\b(?:lower|upper|work)dir=)/[^\s,]+(,)`, pathMark, "dir=/"),
	}
}

// A redactor removes secrets and traces of the host. The rest of what a model
// read, wrote and ran must stay as it is, so only the messages that Assay itself
// wrote lose every absolute path and the host's name.
type redactor struct {
	everywhere, inMessages []rule

	// names are those of tasks and policies. Identities and hashes rest on them,
	// so they are kept, and reported in exposed if a rule matches them.
	names, exposed map[string]bool
}

func newRedactor(dir string, opts Options) *redactor {
	r := &redactor{names: map[string]bool{}, exposed: map[string]bool{}}
	for _, secret := range longestFirst(slices.Concat(opts.Secrets, environmentSecrets())) {
		r.everywhere = append(r.everywhere, newRule(regexp.QuoteMeta(secret), secretMark, secret))
	}
	r.everywhere = append(r.everywhere, knownShapes()...)
	for _, path := range longestFirst(hostPaths(append([]string{dir}, opts.Attach...))) {
		r.everywhere = append(r.everywhere, newRule(`(^|[^\w.-])`+regexp.QuoteMeta(path)+`()\b`, pathMark, path))
	}
	r.inMessages = []rule{newRule(`(^|[\s"'(=\[])(?:/|[A-Za-z]:\\)[^\s"':,)\]]+`, pathMark, "/", `:\`)}
	if host, err := os.Hostname(); err == nil && host != "" && host != "localhost" {
		r.inMessages = append(r.inMessages, newRule(`\b`+regexp.QuoteMeta(host)+`\b`, hostMark, host))
	}
	return r
}

func longestFirst(texts []string) []string {
	texts = slices.DeleteFunc(texts, func(s string) bool { return s == "" || strings.ToValidUTF8(s, "") != s })
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(texts)
}

func environmentSecrets() []string {
	secretName := regexp.MustCompile(`(?i)(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(?:_|$)`)
	var secrets []string
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if value = strings.TrimSpace(value); len(value) >= minSecret && secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// hostPaths returns the folders that would identify this machine or its user.
// One as short as /root or /work may just as well be a task's own, and says nothing.
func hostPaths(given []string) []string {
	home, _ := os.UserHomeDir() // each is left out if the host has none
	cache, _ := os.UserCacheDir()
	paths := []string{home, cache, os.Getenv("ASSAY_CACHE")}
	for _, path := range given {
		abs, _ := filepath.Abs(path)
		paths = append(paths, abs)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.Count(strings.TrimSuffix(filepath.ToSlash(path), "/"), "/") < 2
	})
}

func apply(rules []rule, s string) (_ string, count int) {
	for _, r := range rules {
		if slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(s, hint) }) {
			count += len(r.pattern.FindAllStringIndex(s, -1))
			s = r.pattern.ReplaceAllString(s, "${1}"+r.mark+"${2}")
		}
	}
	return s, count
}

// text redacts a file of any kind, and counts what it replaced.
func (r *redactor) text(data []byte) ([]byte, int) {
	s, count := apply(r.everywhere, string(data))
	return []byte(s), count
}

// json redacts each string of JSON or JSON Lines as it reads once decoded, so
// that no escape can hide a secret. All other bytes stay as they are.
func (r *redactor) json(data []byte) (out []byte, count int) {
	var key string
	for {
		start := bytes.IndexByte(data, '"')
		length := 0
		if start >= 0 {
			length = literalLength(data[start:])
		}
		var s string
		if length == 0 || json.Unmarshal(data[start:start+length], &s) != nil {
			rest, n := r.text(data) // the end of the file, or not JSON after all
			return append(out, rest...), count + n
		}
		literal := data[start : start+length]
		if clean, n := r.value(key, s); n > 0 {
			literal, _ = json.Marshal(clean) // a string always encodes
			count += n
		}
		out, data = append(append(out, data[:start]...), literal...), data[start+length:]
		if bytes.HasPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte(":")) {
			key = s
		}
	}
}

// literalLength returns the length of the string that data starts with, or zero.
func literalLength(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

func (r *redactor) value(key, s string) (string, int) {
	clean, count := apply(r.everywhere, s)
	if r.names[s] {
		if count > 0 {
			r.exposed[clean] = true
		}
		return s, 0
	}
	if key == "detail" || key == "notes" || key == "void" {
		var more int
		clean, more = apply(r.inMessages, clean)
		count += more
	}
	return clean, count
}
