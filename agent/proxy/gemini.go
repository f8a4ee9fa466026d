package proxy

import (
	"cmp"
	"net/http"
	"regexp"

	"github.com/assay-eval/assay/agent"
	"github.com/assay-eval/assay/agent/internal/wire"
)

// gemini is the Gemini API, which names the model and the stream in its path.
var gemini = format{
	api: wire.Gemini, root: "/v1beta",
	route: regexp.MustCompile(`^(/v1(?:alpha|beta)?/models/(\w[\w.-]*):(?:(streamG)|g)enerateContent)$`),
	env: func(origin, key string) map[string]string {
		return map[string]string{"GOOGLE_GEMINI_BASE_URL": origin, "GEMINI_API_KEY": key}
	},
	read:   readGemini,
	filler: "\n\n", // its SDKs take a comment for an error
	problem: func(p problem) wire.Object {
		status := map[int]string{
			http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusPaymentRequired: "FAILED_PRECONDITION", http.StatusNotFound: "NOT_FOUND",
		}[p.status]
		return wire.Object{"error": wire.Object{"code": p.status, "status": cmp.Or(status, "INVALID_ARGUMENT"), "message": p.message}}
	},
	// Its SDKs know an error in a stream as bare JSON, and would take an event for content.
	errorEvent: func(problem string) string { return problem + "\n\n" },
}

func readGemini(r *request, _ *wire.Conn) {
	r.forbid("cachedContent")
	r.allowOnly("model", r.name, "models/"+r.name)
	r.allowOnly("serviceTier", "standard", "unspecified")
	r.allowOnly("generationConfig.candidateCount", "1")
	r.allowOnly("generationConfig.responseModalities", "text")
	r.limitOutput("generationConfig", "maxOutputTokens")
	for _, tool := range r.body.get("tools").list() {
		for kind, value := range tool.members() {
			if value != nil && fold(kind) != "functiondeclarations" {
				r.refuseTool(kind)
			}
		}
		for _, f := range tool.get("functionDeclarations").list() {
			declared := agent.Tool{Name: f.text("name"), Description: f.text("description"), Parameters: f.get("parametersJsonSchema").json()}
			if declared.Parameters == nil {
				declared.Parameters = f.get("parameters").json()
			}
			r.said.Tools = append(r.said.Tools, declared)
		}
	}
	r.said.System = r.geminiParts(r.body.get("systemInstruction")).Text
	for _, content := range r.body.get("contents").list() {
		r.add(content.text("role"), r.geminiParts(content))
	}
}

func (r *request) geminiParts(content node) (m agent.Message) {
	for _, part := range content.get("parts").list() {
		switch call, result := part.get("functionCall"), part.get("functionResponse"); {
		case part.get("fileData").on(), part.get("inlineData").on():
			m.Text = join(m.Text, r.attach(!part.get("fileData").on()))
		case call.on():
			m.Calls = append(m.Calls, agent.ToolCall{ID: call.text("id"), Name: call.text("name"), Arguments: call.get("args").plain()})
		case result.on():
			text := cmp.Or(result.text("response", "output"), result.get("response").plain())
			m.Results = append(m.Results, agent.ToolResult{
				CallID: result.text("id"), Name: result.text("name"), Content: join(text, r.geminiParts(result).Text),
				IsError: result.get("response", "error").on(),
			})
		case part.get("thought").on():
			m.Reasoning += part.text("text")
		default:
			m.Text = join(m.Text, part.text("text"))
		}
	}
	return m
}
