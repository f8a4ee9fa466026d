package standard_test

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/examples/starter"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/sandbox/namespace"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// TestMain leaves out the examples, which cannot skip, where no sandbox runs.
func TestMain(m *testing.M) {
	flag.Parse()
	if probe, err := namespace.New(namespace.Options{}); err != nil {
		fmt.Println("skipping the examples:", err)
		_ = flag.Set("test.skip", "^Example")
	} else {
		probe.Close()
	}
	m.Run()
}

const realKey = "sk-loopback-5be1d04c9a77"

// A lab is the starter suite in a folder, with a loopback provider.
type lab struct {
	*testing.T
	dir, out string
	server   *agenttest.Server
}

func newLab(t *testing.T, respond func(agenttest.Request) agenttest.Reply) *lab {
	tasktest.Sandboxes(t)
	l := &lab{T: t, dir: t.TempDir()}
	l.out = filepath.Join(l.dir, "out")
	l.server = agenttest.NewServer(func(r agenttest.Request) agenttest.Reply {
		if r.Key != realKey {
			return agenttest.Reply{Fault: agenttest.BadKey}
		}
		return respond(r)
	})
	t.Cleanup(l.server.Close)
	t.Setenv("LOOPBACK_KEY", realKey)
	l.must(os.CopyFS(l.dir, starter.Files))
	const rates = `{"input": 2, "cache_read": 0.2, "cache_write": 2.5, "output": 10}`
	l.write("prices.json", `{"version": 1, "date": "2026-01-01", "models": {"m": `+rates+`, "side": {"input": 1, "output": 1},
		"claude-sonnet-4-5": `+rates+`, "gpt-5.2": `+rates+`, "gpt-5.6-luna": `+rates+`, "gemini-2.5-pro": `+rates+`}}`)
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) write(name, text string) string {
	path := filepath.Join(l.dir, name)
	l.must(os.WriteFile(path, []byte(text), 0o666))
	return path
}

const onHost = "\n[sandbox]\nkind = \"namespace\"\nimages = { \"debian:12-slim\" = \"host\" }\n"

func (l *lab) experiment(settings string) string {
	return l.write("experiment.toml", "prices = \"prices.json\"\n"+settings)
}

func (l *lab) plan(settings string) *experiment.Plan {
	l.Helper()
	config, err := experiment.Load(l.experiment(settings))
	l.must(err)
	plan, err := experiment.NewPlan(config)
	l.must(err)
	return plan
}

// model returns a block, and then the lines of its agent's table if there are any.
func (l *lab) model(provider, name, agent string) string {
	block := fmt.Sprintf("[[models]]\nprovider = %q\nmodel = %q\nbase_url = %q\napi_key_env = \"LOOPBACK_KEY\"\n", provider, name, l.server.URL)
	if agent != "" {
		block += "[models.agent]\n" + agent + "\n"
	}
	return block
}

// rows returns the run's rows, having checked that none of its files holds the key.
func (l *lab) rows() []schema.Row {
	l.Helper()
	l.must(filepath.WalkDir(l.out, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(realKey)) {
			l.Errorf("%s holds the key", path)
		}
		return err
	}))
	contents, err := ledger.Read(l.out)
	l.must(err)
	return contents.Rows
}

func (l *lab) read(name string) string {
	l.Helper()
	data, err := os.ReadFile(filepath.Join(l.out, name))
	l.must(err)
	return string(data)
}

// checkTokens compares the rows with the provider's own count, class by class.
func (l *lab) checkTokens(rows []schema.Row) {
	l.Helper()
	var recorded, billed schema.Usage
	for _, r := range rows {
		recorded = recorded.Add(r.Usage.Or(schema.Usage{}))
	}
	for _, u := range l.server.Billed() {
		billed = billed.Add(u)
	}
	if recorded.Reasoning = billed.Reasoning; recorded != billed || billed.Output == 0 {
		l.Errorf("recorded %+v, and the provider counted %+v", recorded, billed)
	}
}
