package sandboxtest

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-eval/assay/sandbox"
)

func (s suite) mounts() {
	if !s.Mounts {
		s.Skip("Config.Mounts is not set")
	}
	const content = "#!/bin/bash\necho ran\n"
	dir := s.TempDir()
	folder, beside := filepath.Join(dir, "a folder, with marks"), filepath.Join(dir, "beside")
	program := filepath.Join(folder, "program")
	s.must(os.Mkdir(folder, 0o755))
	s.must(os.WriteFile(program, []byte(content), 0o755))
	s.must(os.WriteFile(beside, nil, 0o644))
	s.must(os.Symlink(beside, filepath.Join(folder, "out")))
	s.must(os.Symlink(program, filepath.Join(dir, "link")))

	box := s.start(sandbox.Spec{Mounts: []sandbox.Mount{
		{Source: folder, Target: "/new/folder/"}, {Source: filepath.Join(dir, "link"), Target: "/tmp/file"},
	}})
	const check = `/new/folder/program; /tmp/file; test -e /new/folder/out || echo hidden
		for change in "touch /new/folder/x" "rm /new/folder/program" "chmod 0 /tmp/file" "cp /dev/null /tmp/file"; do $change && echo $change; done; true`
	s.expect(box, check, "ran ran hidden")
	if got, err := os.ReadFile(program); err != nil || string(got) != content {
		s.Errorf("the host's file now holds %q (%v)", got, err)
	}

	for want, mounts := range map[string][]sandbox.Mount{
		"absent":   {{Source: filepath.Join(dir, "absent"), Target: "/m"}},
		"absolute": {{Source: folder, Target: "m"}},
		"overlaps": {{Source: folder, Target: "/m"}, {Source: program, Target: "/m/program"}},
	} {
		if _, err := s.try(sandbox.Spec{Mounts: mounts}); err == nil || !strings.Contains(err.Error(), want) {
			s.Errorf("mounting %v gave the error %v, want one with %q", mounts, err, want)
		}
	}
	s.expect(s.forkOf(box, sandbox.ForkOptions{}), check, "ran ran hidden")
}
