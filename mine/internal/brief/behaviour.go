package brief

import (
	"regexp"
	"slices"
	"strings"
)

var (
	raised    = regexp.MustCompile(`(?:[rR]aises\w*|[tT]hrows?\w*|rejects\w*|instanceof)[(\s]\s*(\w+(?:Error|Exception))\b`)
	trims     = regexp.MustCompile(`\bTrimSpace\(|\.(strip|trim)\(\)`)
	foldsCase = regexp.MustCompile(`(?i)\b(to_?)?(lower|upper)(case)?\(|\bEqualFold\(|\.casefold\(`)
)

// unsaidBehaviour returns sentences for the choices that authors seldom think to
// mention, and tests check all the same: which errors are raised, and how leniently
// input is read.
func unsaidBehaviour(source, tests []scanned, given string) []string {
	var sentences, errors []string
	for _, m := range raised.FindAllStringSubmatch(addedCode(tests), -1) {
		if !strings.Contains(given, m[1]) && !slices.Contains(errors, m[1]) {
			errors = append(errors, m[1])
		}
	}
	if len(errors) > 0 {
		sentences = append(sentences, "Callers will catch `"+strings.Join(errors, "` and `")+"` where that fits the fault.")
	}
	fix, inputs, given := addedCode(source), literalsOf(tests), strings.ToLower(given)
	if trims.MatchString(fix) && !matches(`white ?space|\bspaces\b|\btrim|\bstrip`, given) && slices.ContainsFunc(inputs, func(l literal) bool { return l.padded && !l.expected() }) {
		sentences = append(sentences, "Input may have white space around it.")
	}
	if foldsCase.MatchString(fix) && !matches(`\bcase\b|lowercase|uppercase`, given) && differInCase(inputs) {
		sentences = append(sentences, "Input may come in upper or lower case.")
	}
	return sentences
}

func differInCase(all []literal) bool {
	spelling := map[string]string{}
	for _, l := range all {
		if other, ok := spelling[strings.ToLower(l.text)]; ok && other != l.text {
			return true
		}
		spelling[strings.ToLower(l.text)] = l.text
	}
	return false
}
