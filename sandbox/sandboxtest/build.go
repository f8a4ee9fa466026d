package sandboxtest

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/assay-eval/assay/sandbox"
)

// dockerfile writes a build context of names and contents, in which "base"
// stands for the suite's image.
func (s suite) dockerfile(text string, pairs ...string) sandbox.Spec {
	dir := s.TempDir()
	for pairs = append(pairs, "Dockerfile", text); len(pairs) > 0; pairs = pairs[2:] {
		name := filepath.Join(dir, pairs[0])
		s.must(os.MkdirAll(filepath.Dir(name), 0o755))
		s.must(os.WriteFile(name, []byte(pairs[1]), 0o644))
	}
	return sandbox.Spec{Image: sandbox.Image{Context: dir, Sources: map[string]string{"base": s.Image}}}
}

func (s suite) build() {
	spec := func(content string) sandbox.Spec {
		return s.dockerfile(`ARG IMAGE=base
FROM $IMAGE
ARG WORD=built
ENV GREETING="$WORD here" PLACE=/app
WORKDIR $PLACE
COPY . .
COPY *.txt copies/
COPY a.txt renamed
RUN echo $WORD >made && rm b.txt && \
    cat /proc/sys/kernel/random/uuid >/stamp
`, "a.txt", content, "b.txt", "b\n", "sub/c", "c\n", "hidden/key", "", "hidden/kept", "", ".dockerignore", "hidden\n!hidden/kept\nDockerfile\n")
	}
	stamp := func(box sandbox.Sandbox) string { return s.copyOut(box, "/stamp")["stamp"] }
	box := s.start(spec("a\n"))
	s.expect(box, "echo $PWD $GREETING ${WORD-unset}; cat made renamed sub/c; echo * copies/* hidden/*; rm made",
		"/app built here unset built a c a.txt copies hidden made renamed sub copies/a.txt copies/b.txt hidden/kept")
	again := s.start(spec("a\n"))
	s.expect(again, "cat made", "built")
	if stamp(box) != stamp(again) {
		s.Error("the same content in another folder was built again")
	}
	s.expect(s.start(spec("changed\n")), "cat renamed", "changed")

	box, err := s.try(s.dockerfile("FROM base\nCOPY --chown=1200:1300 f /f\nUSER 1200:1300\nRUN id -u >/tmp/who", "f", ""))
	if (err != nil) != s.SingleUser {
		s.Fatalf("a build with USER gave the error %v", err)
	} else if err == nil {
		s.expect(box, "cat /tmp/who; id -u; stat -c %u:%g /f", "1200 1200 1200:1300")
	}
}

func (s suite) multiStage() {
	box := s.start(s.dockerfile(`FROM base AS tools
ENV FROM_TOOLS=yes
RUN mkdir -p /out/sub && echo one >/out/a && echo two >/out/sub/b && touch /private
FROM base AS shared
ENV FROM_SHARED=yes
RUN echo three >/c
FROM shared
COPY --from=tools /out /got
COPY --from=0 /out/a /single
`))
	s.expect(box, "cat /got/a /got/sub/b /c /single; echo ${FROM_TOOLS-no} $FROM_SHARED; test ! -e /private", "one two three one no yes")
}

func (s suite) buildFaults() {
	for text, want := range map[string]string{
		"FROM base\nVOLUME /data":                 "VOLUME",
		"FROM base\nCOPY absent.txt /":            "absent.txt",
		"FROM base\nRUN echo $((6000+7)); exit 3": "6007",
	} {
		if _, err := s.try(s.dockerfile(text)); err == nil || !strings.Contains(err.Error(), want) {
			s.Errorf("%q gave the error %v, want one with %q", text, err, want)
		}
	}
	slow := s.dockerfile("FROM base\nRUN sleep 900")
	slow.Image.BuildTimeout = 200 * time.Millisecond
	if _, err := s.try(slow); err == nil {
		s.Error("a build outlasted its timeout")
	}
}
