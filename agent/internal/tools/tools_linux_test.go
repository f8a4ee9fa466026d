package tools

import (
	"strings"
	"testing"
	"time"

	"github.com/assay-eval/assay/agent/internal/boxtest"
	"github.com/assay-eval/assay/internal/tasktest"
)

// An exchange is a call and its reply. A reply that starts with "failed: " or
// "malformed: " need only hold the rest.
type exchange struct{ tool, arguments, want string }

func workspace(t *testing.T) *Workspace {
	return &Workspace{Sandbox: boxtest.Start(t, tasktest.Load(t, nil)), Timeout: time.Minute, MaxOutput: 200}
}

func play(t *testing.T, w *Workspace, set Set, exchanges ...exchange) {
	t.Helper()
	for _, e := range exchanges {
		got, err := set.Call(t.Context(), w, e.tool, e.arguments)
		part, isMalformed := strings.CutPrefix(e.want, "malformed: ")
		part, isFailure := strings.CutPrefix(part, "failed: ")
		matches := got.Content == e.want || (got.Failed && strings.Contains(got.Content, part))
		if err != nil || !matches || got.Malformed != isMalformed || got.Failed != (isMalformed || isFailure) {
			t.Errorf("%s %.100s: got %+v, %v; want %q", e.tool, e.arguments, got, err, e.want)
		}
	}
}

func TestBash(t *testing.T) {
	w := workspace(t)
	play(t, w, Bash(),
		exchange{"bash", `{"command":"cd /; echo out; printf err >&2; exit 3"}`, "out\nerr\n[exit status 3]"},
		exchange{"bash", `{"command":"pwd; cat"}`, "/app\n[exit status 0]"},
		exchange{"bash", `{"command":"printf 'a\\xffb'"}`, "a\uFFFDb\n[exit status 0]"},
		exchange{"bash", `{"command":"printf %01000d 0"}`, strings.Repeat("0", 100) + "\n[800 bytes omitted]\n" + strings.Repeat("0", 100) + "\n[exit status 0]"},
		exchange{"bash", `{"command":"x=` + strings.Repeat("x", 300_000) + `; echo ${#x}"}`, "300000\n[exit status 0]"},
		exchange{"bash", `{"command":"a\u0000b"}`, "failed: NUL"},
		exchange{"bash", `{"cmd":"ls"}`, `malformed: "command" is required`},
		exchange{"bash", `{"command":["ls"]}`, "malformed: wrong type"},
		exchange{"bash", ``, "malformed: not a valid JSON object"},
		exchange{"python", `{}`, "malformed: The tools are: bash."},
	)
	w.Timeout = 50 * time.Millisecond
	play(t, w, Bash(), exchange{"bash", `{"command":"sleep 600"}`, "[stopped: still running after 50ms]"})
}

func TestFileTools(t *testing.T) {
	const odd = `"file_path":"-new dir/$(x)'.txt"`
	w := workspace(t)
	play(t, w, Chat(),
		exchange{"write", `{` + odd + `,"content":"a\nb\nb\n"}`, "Wrote -new dir/$(x)'.txt."},
		exchange{"edit", `{` + odd + `,"old_string":"b","new_string":"c"}`, "failed: occurs 2 times"},
		exchange{"edit", `{` + odd + `,"old_string":"z","new_string":"c"}`, "failed: is not in"},
		exchange{"edit", `{` + odd + `,"old_string":"b"}`, `malformed: "new_string"`},
		exchange{"edit", `{` + odd + `,"old_string":"b","new_string":"c","replace_all":true}`, "Edited -new dir/$(x)'.txt."},
		exchange{"read", `{` + odd + `,"offset":2,"limit":1}`, "     2\tc\n"},
		exchange{"read", `{` + odd + `,"offset":9}`, "failed: only 3 lines"},
		exchange{"read", `{"file_path":"nowhere"}`, "failed: No such file"},
		exchange{"read", `{"file_path":"/dev/zero"}`, "failed: larger than 8 MiB"},
		exchange{"grep", `{"pattern":"^(a|z)$","include":"*.txt"}`, "./-new dir/$(x)'.txt:1:a\n"},
		exchange{"grep", `{"pattern":"absent"}`, "Nothing was found."},
		exchange{"grep", `{"pattern":"a","dir_path":"nowhere"}`, "failed: No such file"},
		exchange{"glob", `{"pattern":"**/*.txt"}`, "-new dir/$(x)'.txt\n"},
		exchange{"glob", `{"pattern":"$(echo lib.sh)"}`, "Nothing was found."},
	)
	play(t, w, Gemini(),
		exchange{"list_directory", `{"dir_path":"-new dir"}`, "$(x)'.txt\n"},
		exchange{"replace", `{"file_path":"lib.sh","old_string":"Helpers","new_string":"Tools"}`, "Edited lib.sh."},
		exchange{"run_shell_command", `{"command":"cat lib.sh"}`, "# Tools go here.\n[exit status 0]"},
	)
}

func TestAnthropicTools(t *testing.T) {
	const edit, file = "str_replace_based_edit_tool", `{"path":"/app/d/f","command":`
	play(t, workspace(t), Anthropic(),
		exchange{"bash", `{"command":"cd /usr; export A='1 2'; f() { echo f; }; exit 4"}`, "[exit status 4]"},
		exchange{"bash", `{"command":"echo $PWD $A; f"}`, "/usr 1 2\nf\n[exit status 0]"},
		exchange{"bash", `{"restart":true}`, "The shell was restarted."},
		exchange{"bash", `{"command":"echo $PWD $A"}`, "/app\n[exit status 0]"},
		exchange{edit, file + `"create","file_text":"a\nc"}`, "Wrote /app/d/f."},
		exchange{edit, file + `"insert","insert_line":1,"insert_text":"b"}`, "Edited /app/d/f."},
		exchange{edit, file + `"insert","insert_line":3,"new_str":"d\n"}`, "Edited /app/d/f."},
		exchange{edit, file + `"insert","insert_line":5,"insert_text":"e"}`, "failed: from 0 to 4"},
		exchange{edit, file + `"str_replace","old_str":"a\n"}`, "Edited /app/d/f."},
		exchange{edit, file + `"view","view_range":[2,-1]}`, "     2\tc\n     3\td\n"},
		exchange{edit, file + `"view","view_range":[1,1]}`, "     1\tb\n"},
		exchange{edit, file + `"view","view_range":[2]}`, "failed: view_range"},
		exchange{edit, file + `"undo_edit"}`, "malformed: no command"},
		exchange{edit, `{"command":"view","path":"/app/d"}`, "/app/d\n/app/d/f\n"},
	)
}

func TestOpenAITools(t *testing.T) {
	play(t, workspace(t), OpenAI(),
		exchange{"apply_patch", `{"type":"create_file","path":"d/f","diff":"+a\n+b\n"}`, "Wrote d/f."},
		exchange{"apply_patch", `{"type":"update_file","path":"d/f","diff":"@@\n a\n-b\n+c\n"}`, "Wrote d/f."},
		exchange{"apply_patch", `{"type":"update_file","path":"d/f","diff":"-a\n@@\n-z\n"}`, "failed: not applied"},
		exchange{"apply_patch", `{"type":"delete_file","path":"lib.sh"}`, "Deleted lib.sh."},
		exchange{"apply_patch", `{"type":"delete_file","path":"lib.sh"}`, "failed: No such file"},
		exchange{"shell", `{"commands":["cat d/f","echo no >&2; false"],"timeout_ms":null}`,
			`[{"stdout":"a\nc\n","stderr":"","outcome":{"exit_code":0,"type":"exit"}},{"stdout":"","stderr":"no\n","outcome":{"exit_code":1,"type":"exit"}}]`},
		exchange{"shell", `{"commands":["sleep 600"],"timeout_ms":50}`, `[{"stdout":"","stderr":"","outcome":{"type":"timeout"}}]`},
	)
}
