package temporal

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/s3blob" // s3:// URLs
	"gocloud.dev/gcerrors"

	"github.com/assay-eval/assay/internal/retry"
	"github.com/assay-eval/assay/schema"
)

// storeTries is how often a transfer is tried, with waits that double from a
// second. What it carries may have been paid for.
const storeTries = 5

// A store keeps bytes under their digest, and checks them when they are read.
type store struct {
	bucket *blob.Bucket
	name   string
	shared sync.Map // the IDs of specs that this process has stored
}

func openStore(ctx context.Context, address string) (*store, error) {
	bucket, err := openBucket(ctx, address)
	if err != nil {
		return nil, err
	}
	s := &store{bucket: bucket, name: address}
	const probe = "assay store 1\n"
	if err := bucket.WriteAll(ctx, key(schema.Digest([]byte(probe))), []byte(probe), nil); err != nil {
		bucket.Close()
		return nil, fmt.Errorf("the store %s cannot be written: %w", address, err)
	}
	return s, nil
}

func openBucket(ctx context.Context, address string) (bucket *blob.Bucket, err error) {
	u, err := url.Parse(address)
	switch {
	case address == "":
		return nil, errors.New("a cluster needs a store: name a folder or an s3:// URL that every worker can reach")
	case !strings.Contains(address, "://"):
		bucket, err = openFolder(address)
	case err != nil || u.User != nil:
		// It is not quoted, since it may hold a secret.
		return nil, errors.New("the store's URL is malformed or holds credentials: give those in AWS's usual settings")
	case u.Scheme == "file":
		query := u.Query()
		query.Set("create_dir", "true")
		query.Set("no_tmp_dir", "true")
		query.Set("metadata", "skip")
		u.RawQuery = query.Encode()
		bucket, err = blob.OpenBucket(ctx, u.String())
	case u.Scheme == "s3":
		bucket, err = openS3(ctx, u)
	default:
		err = errors.New("use a folder, a file:// URL or an s3:// URL")
	}
	if err != nil {
		return nil, fmt.Errorf("the store %s: %w", address, err)
	}
	return bucket, nil
}

func openS3(ctx context.Context, u *url.URL) (*blob.Bucket, error) {
	// Digests check every read, and the SDK prints a line for each that it cannot.
	query := u.Query()
	query.Set("response_checksum_validation", "when_required")
	// The driver would ignore the path, and mix stores that are meant to be apart.
	if path := strings.Trim(u.Path, "/"); path != "" {
		query.Set("prefix", path+"/"+query.Get("prefix"))
	}
	u.RawQuery = query.Encode()
	return blob.OpenBucket(ctx, u.String())
}

// openFolder has files written beside their final place, since a rename cannot
// cross from the temporary folder to a shared mount.
func openFolder(dir string) (*blob.Bucket, error) {
	return fileblob.OpenBucket(dir, &fileblob.Options{CreateDir: true, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
}

func key(id schema.ID) string {
	algorithm, digits, _ := strings.Cut(id.String(), ":")
	return algorithm + "/" + digits[:min(2, len(digits))] + "/" + digits
}

func idOf(h hash.Hash) schema.ID {
	id, _ := schema.ParseID(fmt.Sprintf("sha256:%x", h.Sum(nil))) // well formed, by construction
	return id
}

// retry repeats a transfer, unless the store's answer was a plain no.
func (s *store) retry(ctx context.Context, transfer func() error) error {
	err := retry.Policy{Tries: storeTries, Backoff: time.Second, Doublings: storeTries, Transient: func(err error) (time.Duration, bool) {
		return 0, gcerrors.Code(err) != gcerrors.NotFound && gcerrors.Code(err) != gcerrors.PermissionDenied
	}}.Do(ctx, transfer)
	if err != nil {
		return fmt.Errorf("the store %s: %w", s.name, err)
	}
	return nil
}

func (s *store) put(ctx context.Context, id schema.ID, content io.ReadSeeker) error {
	return s.retry(ctx, func() error {
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return s.bucket.Upload(ctx, key(id), content, &blob.WriterOptions{ContentType: "application/octet-stream"})
	})
}

// get copies an object to the writer that start returns, anew for each try.
func (s *store) get(ctx context.Context, id schema.ID, start func() (io.Writer, error)) error {
	h := sha256.New()
	err := s.retry(ctx, func() error {
		w, err := start()
		if err != nil {
			return err
		}
		h.Reset()
		// The bucket's own Download would allocate a megabyte for each object.
		r, err := s.bucket.NewReader(ctx, key(id), nil)
		if err != nil {
			return err
		}
		defer r.Close()
		_, err = io.Copy(w, io.TeeReader(r, h))
		return err
	})
	switch {
	case gcerrors.Code(err) == gcerrors.NotFound:
		return fmt.Errorf("the store %s lacks %s: give the run and every worker the same store", s.name, key(id))
	case err == nil && idOf(h) != id:
		return fmt.Errorf("the store %s holds a damaged %s: delete it, and start the run again", s.name, key(id))
	}
	return err
}

// write stores a value as JSON.
func (s *store) write(ctx context.Context, v any) (schema.ID, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return schema.ID{}, err
	}
	id := schema.Digest(data)
	return id, s.put(ctx, id, bytes.NewReader(data))
}

// share is write for a value that many orders name.
func (s *store) share(ctx context.Context, v any) (schema.ID, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return schema.ID{}, err
	}
	id := schema.Digest(data)
	if _, done := s.shared.Load(id); done {
		return id, nil
	}
	if err = s.put(ctx, id, bytes.NewReader(data)); err == nil {
		s.shared.Store(id, true)
	}
	return id, err
}

func (s *store) read(ctx context.Context, id schema.ID, v any) error {
	var data bytes.Buffer
	if err := s.get(ctx, id, func() (io.Writer, error) { data.Reset(); return &data, nil }); err != nil {
		return err
	}
	return json.Unmarshal(data.Bytes(), v)
}
