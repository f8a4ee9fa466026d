package engine

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMarksAreFoundHoweverTheStreamIsCut(t *testing.T) {
	// Text is made of near misses, and so never holds the key's last letter.
	text := rapid.StringOf(rapid.SampledFrom([]rune("\x01\x02KE 7\n")))
	rapid.Check(t, func(t *rapid.T) {
		before, output, after := text.Draw(t, "before"), text.Draw(t, "output"), text.Draw(t, "after")
		pid, status, ends := rapid.IntRange(2, 1<<22).Draw(t, "pid"), rapid.IntRange(0, 255).Draw(t, "status"), rapid.Bool().Draw(t, "ends")
		data, want := fmt.Sprintf("%s\x01\x02KEY%10d%s", before, pid, output), []int{pid}
		if ends {
			data, want = data+fmt.Sprintf("\x01\x02KEY%10d%s", status, after), append(want, status)
		}
		s := newStream("KEY", 2, 0)
		for data != "" {
			n := rapid.IntRange(1, len(data)).Draw(t, "n")
			_, _ = s.Write([]byte(data[:n]))
			data = data[n:]
		}
		kept := s.finish()
		_, _ = s.Write([]byte("late"))
		var marks []int
		for len(s.marks) > 0 {
			marks = append(marks, <-s.marks)
		}
		if kept.String() != before+output || !slices.Equal(marks, want) {
			t.Fatalf("kept %q with the marks %d, want %q and %d", kept, marks, before+output, want)
		}
	})
}
