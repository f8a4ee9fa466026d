package dockerfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/assay-eval/assay/sandbox"
)

// Config is an image's defaults for the commands that run in it.
type Config struct {
	Env     map[string]string `json:"env"`
	WorkDir string            `json:"workdir"`
	User    string            `json:"user"`
}

// With returns the defaults after those overrides. A relative dir starts from
// the present one.
func (c Config) With(dir, user string, env map[string]string) Config {
	merged := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	maps.Copy(merged, c.Env)
	maps.Copy(merged, env)
	return Config{Env: merged, WorkDir: c.Abs(dir), User: cmp.Or(user, c.User)}
}

// Abs returns name as an absolute path in the sandbox.
func (c Config) Abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", c.WorkDir, name)
}

// A build is the state between two instructions.
type build struct {
	*File
	box    sandbox.Sandbox
	config Config
	args   map[string]string
}

// Apply carries out the instructions in box, a sandbox of the base image with
// that image's config, and returns the config of the result.
func (f *File) Apply(ctx context.Context, box sandbox.Sandbox, base Config) (Config, error) {
	b := build{f, box, base.With("", "", nil), map[string]string{}}
	for _, node := range f.steps {
		if err := b.step(ctx, node); err != nil {
			return Config{}, f.at(node, err)
		}
	}
	return b.config, nil
}

// vars are what an instruction sees. ENV wins over ARG.
func (b *build) vars() map[string]string {
	vars := maps.Clone(b.args)
	maps.Copy(vars, b.config.Env)
	return vars
}

func (b *build) step(ctx context.Context, node *parser.Node) (err error) {
	switch strings.ToLower(node.Value) {
	case "arg":
		return b.declare(node, b.args, b.vars())
	case "env":
		return b.setEnv(words(node))
	case "user":
		b.config.User, err = b.expand(node.Next.Value, b.vars())
		return err
	case "workdir":
		return b.setWorkDir(ctx, node.Next.Value)
	case "copy":
		return b.copy(ctx, node)
	}
	_, err = b.exec(ctx, b.config.User, runArgs(node)...)
	return err
}

// setEnv takes the parser's triples of key, value and separator.
func (b *build) setEnv(words []string) (err error) {
	before := b.vars()
	for ; len(words) >= 3 && err == nil; words = words[3:] {
		b.config.Env[words[0]], err = b.expand(words[1], before)
	}
	return err
}

func (b *build) setWorkDir(ctx context.Context, word string) error {
	dir, err := b.expand(word, b.vars())
	if err != nil {
		return err
	}
	dir = b.config.Abs(dir)
	who, err := b.owner(ctx, b.config.User)
	if err == nil {
		err = b.put(ctx, []item{{path: dir, folder: true, mode: 0o755}}, who)
	}
	b.config.WorkDir = dir
	return err
}

func runArgs(node *parser.Node) []string {
	if node.Attributes["json"] {
		return words(node)
	}
	script := node.Next.Value
	if len(node.Heredocs) == 1 && parser.MustParseHeredoc(script) != nil {
		// The document alone is the script, and may name its interpreter.
		if script = node.Heredocs[0].Content; node.Heredocs[0].Chomp {
			script = parser.ChompHeredocContent(script)
		}
		if strings.HasPrefix(script, "#!") {
			return []string{"/bin/sh", "-c", `f=$(mktemp) && printf %s "$1" >"$f" && chmod +x "$f" && "$f"; s=$?; rm -f "$f"; exit $s`, "sh", script}
		}
		return []string{"/bin/sh", "-c", script}
	}
	for _, doc := range node.Heredocs {
		script += "\n" + doc.Content + doc.Name
	}
	return []string{"/bin/sh", "-c", script}
}

// exec returns the output of a command that must succeed.
func (b *build) exec(ctx context.Context, user string, args ...string) (string, error) {
	res, err := b.box.Exec(ctx, sandbox.Command{
		Args: args, Dir: b.config.WorkDir, User: cmp.Or(user, "0"), Env: b.vars(), Combined: true, MaxOutput: 4 << 10,
	})
	out := strings.TrimSpace(res.Stdout.String())
	if err == nil && res.ExitCode != 0 {
		err = fmt.Errorf("exit status %d: %s", res.ExitCode, out)
	}
	return out, err
}
