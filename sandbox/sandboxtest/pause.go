package sandboxtest

import "github.com/assay-eval/assay/sandbox"

func (s suite) pause() {
	box := s.start(sandbox.Spec{})
	pauser, ok := box.(sandbox.Pauser)
	if !ok {
		s.Skip("the sandbox is not a Pauser")
	}
	s.must(pauser.Resume(s.Context()))
	s.expect(box, `: >/tmp/log; (setsid bash -c 'while :; do echo >>/tmp/log; sleep 0.005; done' &)`, "")
	lines := func() string { return s.exec(box, bash("sleep 0.05; wc -l </tmp/log")).Stdout.String() }
	s.eventually("the log grows", func() bool { return lines() != "0\n" })

	s.must(pauser.Pause(s.Context()))
	before := lines()
	if _, ok := box.(sandbox.Forker); ok {
		s.forkOf(box, sandbox.ForkOptions{})
	}
	if after := lines(); after != before {
		s.Errorf("while paused, the log grew from %q to %q lines", before, after)
	}
	s.must(pauser.Resume(s.Context()))
	s.eventually("the log grows again", func() bool { return lines() != before })
}
