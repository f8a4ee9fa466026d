package report_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

type object = map[string]any

// A browser is headless Chromium or Firefox, driven over WebDriver BiDi.
type browser struct {
	t     *testing.T
	conn  *websocket.Conn
	tab   string
	calls int

	requests []string // every URL that the page asked for, but its own and data: URLs, which load nothing
	problems []string // console messages, exceptions and prompts
}

// inEachBrowser runs the test in both browsers.
func inEachBrowser(t *testing.T, test func(*browser)) {
	if os.Getenv("ASSAY_INTEGRATION") == "" || runtime.GOOS == "windows" {
		t.Skip("set ASSAY_INTEGRATION=1, with the browsers of .ci/install on the PATH, to test the page in them")
	}
	for name, start := range map[string]func(*testing.T, string) *browser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			profile, err := os.MkdirTemp("", name)
			check(t, err)
			t.Cleanup(func() { _ = os.RemoveAll(profile) }) // its helpers may still be writing there
			test(start(t, profile))
		})
	}
}

func startChromium(t *testing.T, profile string) *browser {
	binary, err := exec.LookPath("chromium")
	check(t, err)
	args := []string{"--headless", "--user-data-dir=" + profile, "--disable-gpu", "--disable-quic", "--no-first-run", "--hide-scrollbars",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	port := serve(t, exec.Command("chromedriver", "--port=0"), `started successfully on port (\d+)`)
	return connect(t, port, object{"goog:chromeOptions": object{"binary": binary, "args": args}})
}

// firefoxOffline keeps Firefox from calling home. Its remote agent turns off more, but
// only once it has started.
var firefoxOffline = object{
	"network.dns.disabled": true, "network.proxy.type": 0, "network.trr.mode": 5,
	"network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
	"app.normandy.enabled": false, "app.update.disabledForTesting": true, "extensions.update.enabled": false,
	"extensions.systemAddon.update.enabled": false, "extensions.getAddons.cache.enabled": false, "media.gmp-manager.updateEnabled": false,
	"datareporting.policy.dataSubmissionEnabled": false, "datareporting.healthreport.uploadEnabled": false, "datareporting.usage.uploadEnabled": false,
	"browser.safebrowsing.malware.enabled": false, "browser.safebrowsing.phishing.enabled": false, "browser.region.network.url": "",
	"browser.newtabpage.enabled": false, "browser.startup.page": 0, "dom.push.connection.enabled": false,
	"services.settings.server": "data:,#remote-settings-dummy/v1",
}

func startFirefox(t *testing.T, profile string) *browser {
	var prefs strings.Builder
	for name, value := range firefoxOffline {
		fmt.Fprintf(&prefs, "user_pref(%q, %#v);\n", name, value)
	}
	check(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs.String()), 0o600))
	cmd := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0", "about:blank")
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_REMOTE_SETTINGS_DEVTOOLS=1") // without which it ignores services.settings.server
	return connect(t, serve(t, cmd, `BiDi listening on ws://[^:]+:(\d+)`), object{})
}

// serve starts a program, and returns the port that it says it listens on.
func serve(t *testing.T, cmd *exec.Cmd, announcement string) string {
	output, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	defer time.AfterFunc(patience, func() { output.Close() }).Stop()
	var said []string
	for lines, pattern := bufio.NewScanner(output), regexp.MustCompile(announcement); lines.Scan(); said = append(said, lines.Text()) {
		if port := pattern.FindStringSubmatch(lines.Text()); port != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return port[1]
		}
	}
	t.Fatalf("%s did not start: %q", cmd.Path, said)
	return ""
}

// patience is how long a browser may take to answer.
const patience = 2 * time.Minute

func connect(t *testing.T, port string, capabilities object) *browser {
	conn, _, err := websocket.Dial(t.Context(), "ws://"+net.JoinHostPort("127.0.0.1", port)+"/session", nil)
	check(t, err)
	conn.SetReadLimit(-1)
	b := &browser{t: t, conn: conn}
	b.call("session.new", object{"capabilities": object{"alwaysMatch": capabilities}}, nil)
	t.Cleanup(func() {
		_, _ = b.try("browser.close", object{}) // it may hang up before it answers
		_ = conn.CloseNow()
	})
	var tab struct{ Context string }
	b.call("browsingContext.create", object{"type": "tab"}, &tab)
	b.tab = tab.Context
	b.call("session.subscribe", object{
		"contexts": []string{b.tab}, "events": []string{"log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"},
	}, nil)
	return b
}

// try sends a command, and notes the events that come before its result.
func (b *browser) try(method string, params object) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	b.calls++
	err := wsjson.Write(ctx, b.conn, object{"id": b.calls, "method": method, "params": params})
	for err == nil {
		var m struct {
			ID                     int
			Method, Error, Message string
			Params, Result         json.RawMessage
		}
		switch err = wsjson.Read(ctx, b.conn, &m); {
		case m.Error != "":
			return nil, fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		case m.ID == b.calls:
			return m.Result, nil
		case m.Method == "network.beforeRequestSent":
			var event struct{ Request struct{ URL string } }
			err = json.Unmarshal(m.Params, &event)
			if url := event.Request.URL; !strings.HasPrefix(url, "data:") && !strings.HasSuffix(url, "/report.html") {
				b.requests = append(b.requests, url)
			}
		case m.Method != "":
			b.problems = append(b.problems, string(m.Params))
		}
	}
	return nil, fmt.Errorf("%s: %w", method, err)
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	data, err := b.try(method, params)
	check(b.t, err)
	if result != nil {
		check(b.t, json.Unmarshal(data, result))
	}
}

// run is a subtest that shares the browser, and in which the page must ask for nothing
// and report nothing.
func (b *browser) run(name string, test func()) {
	parent := b.t
	defer func() { b.t = parent }()
	parent.Run(name, func(t *testing.T) {
		b.t, b.requests, b.problems = t, nil, nil
		if test(); len(b.requests)+len(b.problems) > 0 {
			t.Errorf("the page asked for %q, and reported %q", b.requests, b.problems)
		}
	})
}

// open shows the page from a file, as users do, in a window of that width.
func (b *browser) open(page string, width int) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	check(b.t, os.WriteFile(path, []byte(page), 0o600))
	b.resize(width)
	b.call("browsingContext.navigate", object{"context": b.tab, "url": "file://" + path, "wait": "complete"}, nil)
}

func (b *browser) resize(width int) {
	b.call("browsingContext.setViewport", object{"context": b.tab, "viewport": object{"width": width, "height": 800}}, nil)
}

// A value is a script's result: a string, or a reference to a node.
type value struct {
	Value    any
	SharedID string
}

func (b *browser) evaluate(script string) value {
	b.t.Helper()
	var reply struct {
		Result           value
		ExceptionDetails *struct{ Text string }
	}
	b.call("script.evaluate", object{"expression": script, "target": object{"context": b.tab}, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%.300s: %s", script, reply.ExceptionDetails.Text)
	}
	return reply.Result
}

// eval returns an expression's value as a string. It may use $ and $$ to find one
// element or all, and await.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	return fmt.Sprint(b.evaluate(`(async ($, $$) => String(` + expression + `))(s => document.querySelector(s), s => [...document.querySelectorAll(s)])`).Value)
}

func (b *browser) want(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s\n is %q\n not %q", expression, got, want)
	}
}

// click uses the mouse, and so fails if the element is hidden or covered.
func (b *browser) click(selector string) {
	b.t.Helper()
	node := b.evaluate(fmt.Sprintf(`(e => (e.scrollIntoView({block: "center"}), e))(document.querySelector(%q))`, selector))
	b.act(object{"type": "pointer", "id": "mouse", "actions": []object{
		{"type": "pointerMove", "x": 0, "y": 0, "origin": object{"type": "element", "element": object{"sharedId": node.SharedID}}},
		{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0},
	}})
}

// WebDriver's codes for keys.
const enter, escape, down = "\uE006", "\uE00C", "\uE015"

// press moves the focus to an element, and presses a key.
func (b *browser) press(selector, key string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("$(%q).focus()", selector))
	b.act(object{"type": "key", "id": "keyboard", "actions": []object{{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}}})
}

func (b *browser) act(source object) {
	b.t.Helper()
	b.call("input.performActions", object{"context": b.tab, "actions": []object{source}}, nil)
}

// setDark turns the page's dark colours on or off. BiDi cannot set the reader's preference
// in both browsers, so this changes the condition of the rule that asks for it.
func (b *browser) setDark(dark bool) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`(window.darkRule ??= [...document.styleSheets[0].cssRules].find(r => r.conditionText === "screen and (prefers-color-scheme: dark)"))
		.media.mediaText = %t ? "screen" : "not all"`, dark))
}

// onPaper prints the page, and returns the text of the PDF with single spaces.
func (b *browser) onPaper() string {
	b.t.Helper()
	var pdf struct{ Data []byte }
	b.call("browsingContext.print", object{"context": b.tab, "shrinkToFit": false}, &pdf)
	cmd := exec.Command("pdftotext", "-raw", "-", "-")
	cmd.Stdin = strings.NewReader(string(pdf.Data))
	text, err := cmd.Output()
	check(b.t, err)
	return strings.Join(strings.Fields(string(text)), " ")
}
