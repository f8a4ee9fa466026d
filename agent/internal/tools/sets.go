package tools

import "context"

// Bash is the one tool that every provider is offered by default.
func Bash() Set { return Set{shellTool("bash")} }

// Chat is the shell and file tools that models behind Chat Completions are
// commonly trained on.
func Chat() Set {
	return Set{shellTool("bash"), readTool("read"), editTool("edit"), writeTool("write"), grepTool("grep"), globTool()}
}

// Gemini is the same tools under the names that Gemini models know.
func Gemini() Set {
	return Set{
		shellTool("run_shell_command"), readTool("read_file"), editTool("replace"), writeTool("write_file"),
		grepTool("grep_search"), globTool(), listTool(),
	}
}

// Anthropic is the bash and text editor tools that Anthropic defines.
func Anthropic() Set {
	return Set{
		{Name: "bash", Native: "bash_20250124", run: takes(session)},
		{Name: "str_replace_based_edit_tool", Native: "text_editor_20250728", run: takes(editor)},
	}
}

// OpenAI is the shell and patch tools that the Responses API defines.
func OpenAI() Set {
	return Set{
		{Name: "shell", Native: "shell", run: takes(shellAction)},
		{Name: "apply_patch", Native: "apply_patch", run: takes(patchOperation)},
	}
}

func shellTool(name string) Tool {
	return Tool{
		Name:        name,
		Description: "Run a command in a new bash shell, in the project's folder, and return its output and exit status.",
		Parameters:  object(param{name: "command", kind: "string", description: "The command to run."}),
		run: takes(func(ctx context.Context, w *Workspace, a struct {
			Command *string `json:"command"`
		}) (string, error) {
			if a.Command == nil {
				return "", missing("command")
			}
			return w.shell(ctx, *a.Command)
		}),
	}
}
