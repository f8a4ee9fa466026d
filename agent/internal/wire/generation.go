package wire

import (
	"regexp"
	"strconv"
	"strings"
)

// A Generation is the version in a model's name, by which what the model accepts
// differs. The zero one is that of a name which does not say.
type Generation struct{ major, minor int }

// A date that follows the version is no part of it.
var versionInName = regexp.MustCompile(`^(?:[a-z]+-)?(\d)o?\b(?:[-.](\d\d?)\b)?`)

// GenerationOf reads the name of a model of that family, such as "claude",
// whatever a gateway has put around it.
func GenerationOf(family, name string) (g Generation) {
	_, rest, _ := strings.Cut(strings.ToLower(name), family+"-")
	if m := versionInName.FindStringSubmatch(rest); m != nil {
		g.major, _ = strconv.Atoi(m[1])
		g.minor, _ = strconv.Atoi(m[2]) // absent is zero
	}
	return g
}

// AtLeast reports whether the model is known to be of that version or a later one.
func (g Generation) AtLeast(major, minor int) bool {
	return g.major > major || (g.major == major && g.minor >= minor)
}

// Before reports whether the model is known to be older than that version.
func (g Generation) Before(major, minor int) bool { return g.major > 0 && !g.AtLeast(major, minor) }
