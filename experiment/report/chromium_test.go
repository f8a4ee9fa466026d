package report_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// A browser is headless Chromium, driven over the DevTools protocol's pipes.
type browser struct {
	t       *testing.T
	send    *os.File
	receive *bufio.Reader
	session string
	calls   int

	requests []string // every URL that the page asked for
	problems []string // console messages and exceptions
	loads    int
}

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if os.Getenv("ASSAY_INTEGRATION") == "" || runtime.GOOS == "windows" {
		t.Skip("set ASSAY_INTEGRATION=1, with chromium on the PATH, to test the page in a browser")
	} else if err != nil {
		t.Fatal(err)
	}
	profile, err := os.MkdirTemp("", "chromium")
	check(t, err)
	cmd := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it will not start as root otherwise
	}
	commands, send, err := os.Pipe()
	check(t, err)
	receive, replies, err := os.Pipe()
	check(t, err)
	cmd.ExtraFiles = []*os.File{commands, replies}
	check(t, cmd.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		send.Close() // which tells it to quit
		_ = cmd.Wait()
		_ = os.RemoveAll(profile) // its helpers may still be writing there
	})

	b := &browser{t: t, send: send, receive: bufio.NewReader(receive)}
	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", map[string]any{"url": "about:blank"}, &target)
	b.call("Target.attachToTarget", map[string]any{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	for domain := range strings.FieldsSeq("Page Runtime Log Network") {
		b.call(domain+".enable", nil, nil)
	}
	return b
}

type message struct {
	ID            int
	Method        string
	Params        json.RawMessage
	Result, Error json.RawMessage
}

func (b *browser) next() (m message) {
	data, err := b.receive.ReadBytes(0)
	check(b.t, err)
	check(b.t, json.Unmarshal(data[:len(data)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loads++
	case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Page.javascriptDialogOpening":
		b.problems = append(b.problems, string(m.Params))
	case "Network.requestWillBeSent":
		var params struct{ Request struct{ URL string } }
		check(b.t, json.Unmarshal(m.Params, &params))
		b.requests = append(b.requests, params.Request.URL)
	}
	return m
}

func (b *browser) call(method string, params map[string]any, result any) {
	b.t.Helper()
	b.calls++
	data, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitzero"`
		Session string         `json:"sessionId,omitzero"`
	}{b.calls, method, params, b.session})
	check(b.t, err)
	_, err = b.send.Write(append(data, 0))
	check(b.t, err)
	m := b.next()
	for m.ID != b.calls {
		m = b.next()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	if result != nil {
		check(b.t, json.Unmarshal(m.Result, result))
	}
}

// open shows the page in a window of that width.
func (b *browser) open(page string, width int) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	check(b.t, os.WriteFile(path, []byte(page), 0o600))
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.requests, b.problems, b.loads = nil, nil, 0
	b.call("Page.navigate", map[string]any{"url": "file://" + path}, nil)
	for b.loads == 0 || b.eval("location.protocol + document.readyState") != "file:complete" {
		b.next()
	}
}

// eval returns a script's value as a string.
func (b *browser) eval(script string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", map[string]any{"expression": "String(" + script + ")"}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", script, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *browser) want(script, want string) {
	b.t.Helper()
	if got := b.eval(script); got != want {
		b.t.Errorf("%s\n is %q\n not %q", script, got, want)
	}
}
