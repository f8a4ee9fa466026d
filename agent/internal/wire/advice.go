package wire

import (
	"net/http"
	"regexp"
	"strings"
)

// advice pairs the words of a rejection with the setting to change. The first
// that matches wins, so a sentence that names two settings blames the earlier.
var advice = []struct {
	signs  *regexp.Regexp
	change string
}{
	{regexp.MustCompile(`(use|only supported in) /?v1/responses`), `set provider = "openai"`},
	{regexp.MustCompile(`no (endpoints|allowed providers)`), "no provider offers the model with every setting: check model, upstream, effort and sampling"},
	{regexp.MustCompile(`enable-auto-tool-choice|--jinja|does not support tools`), "the server must offer tool calls for this model"},
	{regexp.MustCompile(`\b(temperature|top_?p|top_?k|seed|service_tier|\w+_penalty)\b`), "change sampling"},
	{regexp.MustCompile(`prompt_cache|cache_control`), "change cache_policy"},
	{regexp.MustCompile(`bash_20|text_editor_20|apply_patch|'shell'`), `set tools = "bash" in [agent]`},
	{regexp.MustCompile(`effort|adaptive|thinking[._ ]?(type|level|budget|config)|support thinking|parameter: 'reasoning`), "change or remove effort"},
	{regexp.MustCompile(`max_?(output_?|completion_)?tokens`), "change max_output_tokens"},
}

// adviceFor returns what to add to the words of a rejected request, if anything.
func adviceFor(status int, message string) string {
	message = strings.ToLower(message)
	for _, a := range advice {
		if a.signs.MatchString(message) {
			return " (" + a.change + ")"
		}
	}
	if status == http.StatusNotFound {
		return " (check the model's name and base_url)"
	}
	return ""
}
