package standard_test

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/agent/agenttest"
	"github.com/assay-eval/assay/experiment"
	"github.com/assay-eval/assay/experiment/standard"
	"github.com/assay-eval/assay/schema"
)

func oneCommand(r agenttest.Request) agenttest.Reply {
	if r.Step == 1 {
		return shell(r, "echo ready")
	}
	return agenttest.Reply{Text: "ready"}
}

func (l *lab) diagnose(settings string) *experiment.Diagnosis {
	l.Helper()
	d, err := experiment.Doctor(l.Context(), l.plan(settings), experiment.Options{Backends: standard.Backends(io.Discard)})
	l.must(err)
	return d
}

const oneTask = "tasks = [\"tasks/newest-release\"]\nmax_usd = 1\n"

func TestDoctorTalksToEachModelTwice(t *testing.T) {
	l := newLab(t, func(r agenttest.Request) agenttest.Reply {
		reply := oneCommand(r)
		reply.Model, reply.Cost = "m-2026-03-01", schema.Some(schema.Dollars(0.01))
		reply.Usage = schema.Some(schema.Usage{Input: 100, CacheRead: 1000, Output: 10}) // $0.0005
		return reply
	})
	settings := oneTask + onHost
	for _, provider := range []string{"openai-chat", "openai", "anthropic", "gemini"} {
		settings += l.model(provider, "m", "") + "name = \"" + provider + "\"\n"
	}
	d := l.diagnose(settings)
	// Only Chat has a gateway's charge, which the wall counts in place of the list price.
	if !d.OK || len(d.Checks) != 6 || len(l.server.Billed()) != 8 || d.Spent != schema.Dollars(0.023) {
		t.Errorf("after %d calls, got\n%v", len(l.server.Billed()), d)
	}
	for _, want := range []string{
		"ok    model openai-chat: answered as m-2026-03-01, with tokens of input (200), cache_read (2000) and output (20); list price $0.001, and the gateway charged $0.02",
		`resolved = "m-2026-03-01"`, `check the rates of "m" in prices.json`, "The run should work.",
	} {
		if !strings.Contains(d.String(), want) {
			t.Errorf("%q is not in\n%v", want, d)
		}
	}
}

func TestDoctorSaysWhatToChange(t *testing.T) {
	always := func(reply agenttest.Reply) func(agenttest.Request) agenttest.Reply {
		return func(agenttest.Request) agenttest.Reply { return reply }
	}
	for want, c := range map[string]struct {
		respond         func(agenttest.Request) agenttest.Reply
		settings, model string
	}{
		"Put a key that may use this model in LOOPBACK_KEY": {always(agenttest.Reply{Fault: agenttest.BadKey}), oneTask + onHost, "m"},
		"Add credit":            {always(agenttest.Reply{Fault: agenttest.OutOfQuota}), oneTask + onHost, "m"},
		"--jinja":               {always(agenttest.Reply{Text: "I cannot."}), oneTask + onHost, "m"},
		`set resolved = "side"`: {always(agenttest.Reply{Model: "side"}), oneTask + onHost, "m"},
		"Add that rate":         {oneCommand, oneTask + onHost, "side"},
		"Raise max_usd":         {oneCommand, strings.Replace(oneTask, "= 1", "= 0.01", 1) + onHost, "m"},
		"Set kind":              {oneCommand, oneTask + "[sandbox]\nkind = \"chroot\"\n", "m"},
		"name another":          {oneCommand, oneTask + strings.Replace(onHost, `"host"`, `"oci:absent"`, 1), "m"},
	} {
		l := newLab(t, c.respond)
		d := l.diagnose(c.settings + l.model("openai-chat", c.model, ""))
		failed := slices.DeleteFunc(slices.Clone(d.Checks), func(c experiment.Check) bool { return c.OK })
		if d.OK || len(failed) != 1 || !strings.Contains(d.String(), want) {
			t.Errorf("want one failure, with %q, in\n%v", want, d)
		}
	}
}

// The server is started as docs/models.md says.
func TestDoctorOnLlamaCpp(t *testing.T) {
	url := os.Getenv("ASSAY_LLAMACPP_URL")
	if url == "" {
		t.Skip("ASSAY_LLAMACPP_URL is not set")
	}
	l, settings := newLab(t, oneCommand), oneTask+onHost
	t.Setenv("LOOPBACK_KEY", "local-key")
	l.write("prices.json", `{"version": 1, "date": "2026-01-01", "models": {"local": {"input": 1, "cache_read": 1, "output": 1}}}`)
	for _, provider := range []string{"openai-chat", "openai", "anthropic"} {
		settings += strings.Replace(l.model(provider, "local", ""), l.server.URL, url+"/v1", 1) + "max_output_tokens = 256\nname = \"" + provider + "\"\n"
	}
	if d := l.diagnose(settings); !d.OK {
		t.Error(d)
	} else {
		t.Log(d)
	}
}
