package verifier_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/assay-eval/assay/internal/tasktest"
	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/schema/task"
	"github.com/assay-eval/assay/verifier"
)

type files = tasktest.Files

const solve = "echo 42 >/app/answer.txt"

// An attempt is an agent's sandbox on a task.
type attempt struct {
	testing.TB
	verifier.Options
	task *task.Task
	box  sandbox.Sandbox
}

func begin(tb testing.TB, f files) *attempt {
	return beginWith(tb, f, tasktest.Sandboxes(tb))
}

func beginWith(tb testing.TB, f files, boxes verifier.Sandboxes) *attempt {
	tb.Helper()
	a := &attempt{TB: tb, Options: verifier.Options{Sandboxes: boxes}, task: tasktest.Load(tb, f)}
	var err error
	if a.box, err = boxes.Start(tb.Context(), a.task); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { a.box.Close(context.Background()) })
	return a
}

func (a *attempt) do(command string) *attempt {
	a.Helper()
	res, err := a.box.Exec(a.Context(), sandbox.Command{Args: []string{"bash", "-c", command}, Combined: true})
	if err != nil || res.ExitCode != 0 {
		a.Fatalf("%s: status %d, %v\n%s", command, res.ExitCode, err, res.Stdout)
	}
	return a
}

func (a *attempt) submit() (verifier.Verdict, error) {
	return verifier.New(a.Options).Verify(a.Context(), verifier.Submission{Task: a.task, Sandbox: a.box})
}

func (a *attempt) want(score float64) verifier.Verdict {
	a.Helper()
	v, err := a.submit()
	if err != nil || v.Score != score || v.Passed != (score == 1) || (v.Feedback == "") != v.Passed {
		a.Fatalf("got %+v, %v; want the score %v", v, err, score)
	}
	return v
}

func TestTestsLeaveNoTrace(t *testing.T) {
	a := begin(t, files{"tests/test.sh": "cp /tests/test.sh /app/copy; rm /app/lib.sh\n" + tasktest.Test(tasktest.Check)})
	const clean = "[ ! -e /tests -a ! -e /solution -a ! -e /logs -a ! -e copy -a -e lib.sh ]"
	a.do(clean).want(0)
	a.do(clean).do(solve).want(1)
	a.do(clean)
}

func TestPlantedFilesScoreNothing(t *testing.T) {
	// These tests leave alone any reward that is there, and run any helper.
	f := files{"tests/test.sh": "[ -e /logs/verifier/reward.txt -o -e /logs/verifier/reward.json ] && exit\n" +
		"[ -e /tests/extra.sh ] && . /tests/extra.sh\n" + tasktest.Test(tasktest.Check)}
	for _, plant := range []string{
		"mkdir -p /logs/verifier; echo 1 >/logs/verifier/reward.txt",
		`mkdir -p /logs/verifier; echo '{"reward":1}' >/logs/verifier/reward.json; chmod 000 /logs/verifier /logs`,
		"mkdir -p /app/v/verifier; echo 1 >/app/v/verifier/reward.txt; ln -s /app/v /logs",
		"mkdir -p /logs /app/v; echo 1 >/app/v/reward.txt; ln -s /app/v /logs/verifier",
		"mkdir -p /logs/verifier; ln -s /dev/null /logs/verifier/reward.txt",
		"touch /logs /tests",
		"ln -s /logs /logs; ln -s /nowhere /tests",
		"mkdir /tests; echo 'echo 1 >/logs/verifier/reward.txt; exit' >/tests/extra.sh",
		"echo 'echo 1 >/logs/verifier/reward.txt; exit' >/app/extra.sh; ln -s /app /tests",
		"mkdir -p /logs/verifier; (while sleep 0.01; do echo 1 >/logs/verifier/reward.txt; done) >/dev/null 2>&1 &",
	} {
		t.Run(plant, func(t *testing.T) {
			a := begin(t, f)
			a.do(plant).want(0)
			a.do(solve).want(1)
		})
	}
}

func TestAWreckedSandboxFails(t *testing.T) {
	const plant = "mkdir -p /logs/verifier; echo 1 >/logs/verifier/reward.txt; "
	for _, wreck := range []string{
		plant + "mkdir -p /usr/local/sbin; printf '#!/bin/sh\\n' >/usr/local/sbin/rm; chmod +x /usr/local/sbin/rm",
		"rm -f /usr/bin/bash /bin/bash",
		"cd /; rm -rf /app",
	} {
		t.Run(wreck, func(t *testing.T) {
			a := begin(t, nil)
			res, err := a.box.Exec(t.Context(), sandbox.Command{Args: []string{"bash", "-c", wreck}})
			if err != nil || res.ExitCode != 0 {
				t.Skip("this user cannot change the image's system files")
			}
			a.want(0)
		})
	}
}

func TestAnImageWithNoShellFailsNoModel(t *testing.T) {
	v, err := begin(t, files{"task.toml": "environment.env.PATH = '/nowhere'"}).submit()
	if err == nil || !strings.Contains(err.Error(), "even untouched") {
		t.Errorf("got %+v, %v; want it ungraded", v, err)
	}
}

func TestRewards(t *testing.T) {
	for _, c := range []struct {
		script   string
		score    float64
		feedback verifier.Feedback
		fault    string
	}{
		{script: "echo 1 >reward.txt; exit 1", score: 1},
		{script: `printf '\xef\xbb\xbf 1.0\r\n' >reward.txt`, score: 1},
		{script: "echo 0.25 >reward.txt", score: 0.25, feedback: verifier.Unsatisfied},
		{script: `echo '{"accuracy": 1}' >reward.json`, score: 1},
		{script: `echo '{"reward": true, "note": "x"}' >reward.json; echo 1 >reward.txt`, score: 1},
		{script: "echo 0 >reward.txt; echo wrong_output >feedback.txt", feedback: verifier.WrongOutput},
		{script: "echo 0 >reward.txt; echo the answer is 42 >feedback.txt", feedback: verifier.Unsatisfied},
		{script: "echo 1 >reward.txt; kill -9 $$", feedback: verifier.NotRunnable},
		{script: "kill $$", fault: "exit status 143"},
		{script: "echo no network", fault: "neither reward.txt nor reward.json in /logs/verifier (exit status 0: no network)"},
		{script: "touch reward.txt", fault: "not a number"},
		{script: "echo nan >reward.txt", fault: "from 0 to 1"},
		{script: "echo 100 >reward.txt", fault: "from 0 to 1"},
		{script: "echo '{' >reward.json", fault: "not valid JSON"},
		{script: `echo '{"a": 1, "b": 1}' >reward.json`, fault: "only: a, b"},
		{script: `echo 1 >reward.txt; echo '{"reward": 0}' >reward.json`, fault: "disagree"},
		{script: "echo 1 >/tmp/one; ln -s /tmp/one reward.txt", fault: "not a plain file"},
		{script: "head -c 3000000 /dev/zero >reward.txt", fault: "not a plain file"},
	} {
		t.Run(c.script, func(t *testing.T) {
			v, err := begin(t, files{"tests/test.sh": "cd /logs/verifier\n" + c.script}).submit()
			if (err != nil) != (c.fault != "") || !strings.Contains(fmt.Sprint(err), c.fault) || v.Score != c.score || v.Feedback != c.feedback {
				t.Errorf("got %+v, %v", v, err)
			}
		})
	}
}

func TestTimeoutIsAFailure(t *testing.T) {
	v := begin(t, files{"task.toml": "verifier.timeout_sec = 0.2", "tests/test.sh": "echo 1 >/logs/verifier/reward.txt; sleep 600"}).want(0)
	if !v.TimedOut || v.Feedback != verifier.NotRunnable {
		t.Errorf("%+v", v)
	}
}

func TestScriptsAsUsersSaveThem(t *testing.T) {
	windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }
	a := begin(t, files{
		"tests/test.sh":     windows("#!/bin/bash\nset -e\n/tests/helper.sh\n"),
		"tests/helper.sh":   windows("#!/bin/bash\n" + tasktest.Test(tasktest.Check)),
		"solution/solve.sh": windows("#!/bin/bash\ncp \"$(dirname \"$0\")/it's.bin\" /tmp/x\n[ \"$(od -An -tx1 /tmp/x)\" = ' 00 ff' ] && echo \"$N\" >answer.txt\n"),
		"solution/it's.bin": "\x00\xff",
		"task.toml":         "solution.env.N = '42'",
	})
	reference, _ := a.task.Reference()
	command, err := a.task.Command(reference)
	if err != nil {
		t.Fatal(err)
	}
	a.do(command).do("[ ! -e /solution ]").want(1)
}

func TestScriptGetsItsInterpreter(t *testing.T) {
	tasktest.Need(t, "awk")
	const bash = "[[ -n $BASH ]] && echo 1 >/logs/verifier/reward.txt\n"
	for _, script := range []string{
		bash,
		"#!/bin/sh\n" + bash,
		"#!/bin/sh -e\n" + bash,
		"#!/usr/bin/awk -f\nBEGIN { print 1 >\"/logs/verifier/reward.txt\" }\n",
	} {
		begin(t, files{"tests/test.sh": script}).want(1)
	}
}

// plain hides a sandbox's optional abilities.
type plain struct{ sandbox.Sandbox }

func TestWithoutFork(t *testing.T) {
	a := begin(t, files{"tests/test.sh": tasktest.Test(tasktest.Check + " && ! grep -qs '^State:.[RS]' /proc/$(cat /tmp/pid)/status")})
	a.do(solve + "; sleep 600 >/dev/null 2>&1 & echo $! >/tmp/pid")
	a.box = plain{a.box}
	if _, err := a.submit(); err == nil || !strings.Contains(err.Error(), "cannot fork") {
		t.Fatal(err)
	}
	a.do("[ ! -e /tests ]")
	v, err := verifier.New(a.Options).Verify(t.Context(), verifier.Submission{Task: a.task, Sandbox: a.box, Only: true})
	if err != nil || !v.Passed {
		t.Errorf("the agent's process outlived it: %+v, %v", v, err)
	}
}

func TestNetworkNeedsTaskAndExperiment(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	reach := fmt.Sprintf("(: </dev/tcp/127.0.0.1/%d) 2>/dev/null", listener.Addr().(*net.TCPAddr).Port)
	for _, c := range []struct {
		settings          string
		experiment, agent bool
		tests             float64
	}{
		{"", false, false, 0},
		{"", true, true, 1},
		{"environment.allow_internet = false", true, false, 0},
		{"verifier.network_mode = 'no-network'", true, true, 0},
		{"agent.network_mode = 'no-network'", true, false, 1},
	} {
		boxes := tasktest.Sandboxes(t)
		boxes.Network = c.experiment
		a := beginWith(t, files{"task.toml": c.settings, "tests/test.sh": tasktest.Test(reach)}, boxes)
		a.do(map[bool]string{true: reach, false: "! " + reach}[c.agent]).want(c.tests)
	}
}

func TestUsersPerPhase(t *testing.T) {
	for settings, tests := range map[string]string{"agent.user = 1234": "0", "agent.user = 1234\nverifier.user = 4321": "4321"} {
		f := files{"task.toml": settings, "tests/test.sh": tasktest.Test("[ $(id -u) = " + tests + " ]")}
		box, err := tasktest.Sandboxes(t).Start(t.Context(), tasktest.Load(t, f))
		if err != nil {
			t.Skipf("this host grants no second user: %v", err)
		}
		box.Close(t.Context())
		begin(t, f).do("[ $(id -u) = 1234 ]").want(1)
	}
}

func TestOnlyRootsTestsWriteTheirReward(t *testing.T) {
	tasktest.Need(t, "setpriv")
	f := files{
		"task.toml": "agent.user = 1234",
		"tests/test.sh": "echo 0 >/logs/verifier/reward.txt\n" +
			"setpriv --reuid 1234 bash -c 'rm -f /logs/verifier/reward.txt; echo 1 >/logs/verifier/reward.txt'",
	}
	box, err := tasktest.Sandboxes(t).Start(t.Context(), tasktest.Load(t, f))
	if err != nil {
		t.Skipf("this host grants no second user: %v", err)
	}
	box.Close(t.Context())
	for _, image := range []string{"FROM host\n", "FROM host\nRUN mkdir -p -m 777 /logs/verifier\n"} {
		f["environment/Dockerfile"] = image
		if v := begin(t, f).want(0); !strings.Contains(v.Output, "Permission denied") {
			t.Errorf("the write was not tried: %s", v.Output)
		}
	}
}

func TestHealthcheck(t *testing.T) {
	const check = "[environment.healthcheck]\ninterval_sec = 0.001\nretries = 3\ncommand = 'echo >>/tmp/tries; [ $(wc -l </tmp/tries) = %d ]'"
	begin(t, files{"task.toml": fmt.Sprintf(check, 3)})
	_, err := tasktest.Sandboxes(t).Start(t.Context(), tasktest.Load(t, files{"task.toml": fmt.Sprintf(check, 4)}))
	if err == nil || !strings.Contains(err.Error(), "failed 3 times") {
		t.Error(err)
	}
}

func TestSeparateVerifier(t *testing.T) {
	a := begin(t, files{
		"task.toml": `artifacts = ["answer.txt", { source = "/srv/out", destination = "site", exclude = ["*.tmp", "cache"] }]
[verifier]
environment_mode = "separate"
env = { WANT = "42" }
collect = [{ command = "echo collect >>/logs/artifacts/order" }]`,
		"pre_artifacts.sh":   "echo pre >/logs/artifacts/order\n",
		"tests/Dockerfile":   "FROM host\nCOPY . /tests\n",
		"tests/expected.txt": "42\n",
		"tests/test.sh": tasktest.Test(`[ "$(cat /app/answer.txt)" = $WANT ] && [ ! -e /app/lib.sh ] &&
			[ "$(echo $(cat /logs/artifacts/order) /srv/out/*)" = "pre collect /srv/out/a /srv/out/b" ]`),
	})
	if v := a.want(0); v.Feedback != verifier.MissingArtifact {
		t.Errorf("%+v", v)
	}
	a.do("mkdir -p /srv/out/cache; cd /srv/out; touch a a.tmp cache/x; ln -s a b; ln -s ../../tests/expected.txt c")
	a.do("ln -s /tests/expected.txt /app/answer.txt").want(0)
	a.do("rm answer.txt; " + solve)

	var kept bytes.Buffer
	v, err := verifier.New(a.Options).Verify(t.Context(), verifier.Submission{Task: a.task, Sandbox: a.box, Artifacts: &kept})
	if err != nil || !v.Passed {
		t.Fatal(v, err)
	}
	var names []string
	for r := tar.NewReader(&kept); ; {
		h, err := r.Next()
		if err != nil {
			break
		}
		names = append(names, h.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{".", "answer.txt", "order", "site", "site/a", "site/b"}) {
		t.Errorf("artifacts: %q", names)
	}
	a.do("[ ! -e /pre_artifacts.sh -a ! -e /logs/artifacts/order ]")
}

func TestKeepingArtifactsChangesNoVerdict(t *testing.T) {
	a := begin(t, files{"task.toml": `artifacts = ["answer.txt"]`})
	keep := func(w io.Writer) verifier.Verdict {
		v, err := verifier.New(a.Options).Verify(t.Context(), verifier.Submission{Task: a.task, Sandbox: a.box, Artifacts: w})
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	if v := keep(io.Discard); v.Feedback != verifier.Unsatisfied || v.Unsaved != nil {
		t.Errorf("with the artifact missing: %+v", v)
	}
	a.do(solve)
	reader, broken := io.Pipe()
	reader.Close()
	if v := keep(broken); !v.Passed || !errors.Is(v.Unsaved, io.ErrClosedPipe) {
		t.Errorf("with nowhere to write: %+v", v)
	}
}

func TestFeedbackIsNeutral(t *testing.T) {
	for _, f := range []verifier.Feedback{verifier.Unsatisfied, verifier.MissingArtifact, verifier.NotRunnable, verifier.WrongOutput, "hidden test 3"} {
		for _, word := range []string{"test", "verif", "benchmark", "budget", "attempt", "hidden", "grade", "score"} {
			if strings.Contains(strings.ToLower(f.Sentence()), word) {
				t.Errorf("%q mentions %q", f.Sentence(), word)
			}
		}
	}
}

// BenchmarkVerify sets a whole verification beside running its script alone.
func BenchmarkVerify(b *testing.B) {
	a := begin(b, nil).do(solve)
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			a.want(1)
		}
	})
	b.Run("script-alone", func(b *testing.B) {
		for b.Loop() {
			a.do(tasktest.Check)
		}
	})
}
