package status

import (
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A screen holds what a terminal would show.
type screen struct {
	mu      sync.Mutex
	written []byte
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = append(s.written, p...)
	return len(p), nil
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := strings.Split(string(s.written), "\n")
	for i, line := range lines {
		shown := ""
		for over := range strings.SplitSeq(line, "\r") {
			shown = over + shown[min(len(over), len(shown)):]
		}
		lines[i] = strings.TrimRight(shown, " ")
	}
	return strings.Join(lines, "\n")
}

func TestTheLineShowsOnlyInSilenceAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		line := New(&s)
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if got := s.String(); got != want {
				t.Errorf("the screen shows %q, want %q", got, want)
			}
		}
		line.Start("assay score")
		after(900*time.Millisecond, "")
		for range 4096 {
			line.CountRow()
		}
		after(1200*time.Millisecond, "assay score: working for 2s, 4096 rows read")

		_, _ = io.WriteString(line, "warning\n")
		after(500*time.Millisecond, "warning\n")
		after(time.Second, "warning\nassay score: working for 3s, 4096 rows read")

		_, _ = io.WriteString(line, "\ra bar")
		after(time.Minute, "warning\na bar")
		_, _ = io.WriteString(line, "\n")
		after(2*time.Second, "warning\na bar\nassay score: working for 1m5s, 4096 rows read")

		_, _ = io.WriteString(line.Results(&s), "42\n")
		after(time.Minute, "warning\na bar\n42\n")
	})
}
