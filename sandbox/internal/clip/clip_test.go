package clip

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestKeepsBothEndsHoweverWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 40).Draw(t, "limit")
		b := New(limit)
		var all []byte
		for _, chunk := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "chunks") {
			_, _ = b.Write(chunk)
			all = append(all, chunk...)
		}
		out := b.Output()
		kept := min(limit, len(all))
		if len(out.Head)+len(out.Tail) != kept || out.Omitted != int64(len(all)-kept) ||
			!bytes.HasPrefix(all, out.Head) || !bytes.HasSuffix(all, out.Tail) || (len(all) <= limit && len(out.Tail) > 0) {
			t.Fatalf("%v became %+v", all, out)
		}
	})
}
