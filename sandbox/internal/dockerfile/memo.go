package dockerfile

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"time"
)

// A stamp changes whenever a file's content, mode or children do. It is zero
// for a file that is missing.
type stamp struct {
	device, inode uint64
	size          int64
	changed       int64 // nanoseconds since 1970; unlike the time of modification, no program can set it
}

// settled reports whether any change made after now would give another stamp.
// A file system's clock moves in ticks, and on some in whole seconds.
func (s stamp) settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(0, s.changed)) > tick
}

// A sourceKey names one source of a COPY from a build context.
type sourceKey struct{ dir, ignored, pattern string }

// A sourceSum is the hash of a source, with all that was looked at to compute it.
type sourceSum struct {
	sum  []byte
	seen map[string]stamp
}

// sum hashes a source. Every start asks, so files are read again only when one
// has changed.
func (b *Builder) sum(ctx context.Context, c *buildContext, pattern string) ([]byte, error) {
	key := sourceKey{c.root.Name(), c.ignored, pattern}
	if known, ok := b.sums.Load(key); ok && c.unchanged(known.(sourceSum).seen) {
		return known.(sourceSum).sum, nil
	}
	watched, hash, began := *c, sha256.New(), time.Now()
	watched.seen = map[string]stamp{}
	if err := hashSource(ctx, hash, &watched, pattern); err != nil {
		return nil, err
	}
	result, keep := sourceSum{hash.Sum(nil), watched.seen}, hasStamps
	for _, s := range result.seen {
		keep = keep && s.settled(began)
	}
	if keep {
		b.sums.Store(key, result)
	}
	return result.sum, nil
}

// lstat describes a file, and notes its stamp if the context is being watched.
func (c *buildContext) lstat(name string) (fs.FileInfo, error) {
	info, err := c.root.Lstat(name)
	if _, noted := c.seen[name]; c.seen != nil && !noted {
		c.seen[name] = stampOf(info)
	}
	return info, err
}

func (c *buildContext) unchanged(seen map[string]stamp) bool {
	for name, was := range seen {
		if info, _ := c.root.Lstat(name); stampOf(info) != was {
			return false
		}
	}
	return true
}
