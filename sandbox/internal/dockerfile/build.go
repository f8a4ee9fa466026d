package dockerfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/assay-eval/assay/sandbox"
)

// A Backend stores images and runs builds.
type Backend interface {
	// Pull makes an image ready. The reference may be "scratch".
	Pull(ctx context.Context, ref string) (Image, error)

	// Has reports whether result has been committed on top of base.
	Has(ctx context.Context, base, result Image) (bool, error)

	// Open starts an image as root, with network access and no defaults.
	Open(context.Context, Image) (Workspace, error)
}

// A Workspace is a sandbox whose files can become an image.
type Workspace interface {
	sandbox.Sandbox

	// Commit stores the files as result. Only Close may follow it.
	Commit(ctx context.Context, result Image) error
}

// A Builder pulls and builds images, each once. It is safe for concurrent use.
type Builder struct {
	Backend Backend

	locks  sync.Map // reference or digest to a channel that holds one token
	pulled sync.Map // reference to Image, so that a tag cannot move during a run
	sums   sync.Map // sourceKey to sourceSum
}

// Image returns the image that spec describes, building it if need be.
func (b *Builder) Image(ctx context.Context, spec sandbox.Image) (Image, error) {
	if spec.Ref != "" {
		return b.pull(ctx, spec.Ref, spec.Sources)
	}
	if spec.Context == "" {
		return Image{}, errors.New("the sandbox has no image; set Image.Ref or Image.Context")
	}
	f, err := parse(filepath.Join(spec.Context, "Dockerfile"))
	if err != nil {
		return Image{}, err
	}
	files, err := openContext(spec.Context)
	if err != nil {
		return Image{}, err
	}
	defer files.root.Close()
	limited := ctx
	if spec.BuildTimeout > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, spec.BuildTimeout)
		defer cancel()
	}
	image, err := (&planner{Builder: b, file: f, context: files, sources: spec.Sources}).last(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("the build took longer than its timeout of %v: %w", spec.BuildTimeout, err)
	}
	return image, err
}

func (b *Builder) lock(ctx context.Context, key string) (unlock func(), err error) {
	value, _ := b.locks.LoadOrStore(key, make(chan struct{}, 1))
	token := value.(chan struct{})
	select {
	case token <- struct{}{}:
		return func() { <-token }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *Builder) pull(ctx context.Context, ref string, sources map[string]string) (Image, error) {
	// A task must not choose which of the host's files are read.
	if _, mapped := sources[ref]; !mapped && (strings.HasPrefix(ref, "oci:") || strings.HasPrefix(ref, "docker-archive:")) {
		return Image{}, fmt.Errorf("the image %q is a path on the host; give it a name, and map that name to the path in the image sources", ref)
	}
	ref = cmp.Or(sources[ref], ref)
	unlock, err := b.lock(ctx, ref)
	if err != nil {
		return Image{}, err
	}
	defer unlock()
	if image, ok := b.pulled.Load(ref); ok {
		return image.(Image), nil
	}
	image, err := b.Backend.Pull(ctx, ref)
	if err == nil {
		b.pulled.Store(ref, image)
	}
	return image, err
}

// ensure builds a stage unless the back end has it.
func (b *Builder) ensure(ctx context.Context, s *stage, files source) error {
	unlock, err := b.lock(ctx, s.result.Digest)
	if err != nil {
		return err
	}
	defer unlock()
	if ok, err := b.Backend.Has(ctx, s.base, s.result); ok || err != nil {
		return err
	}
	box, err := b.Backend.Open(ctx, s.base)
	if err != nil {
		return err
	}
	host := hostMirrors()
	if slices.ContainsFunc(s.steps, func(st step) bool { return st.name == "RUN" }) {
		if err := host.install(ctx, box); err != nil {
			return errors.Join(err, box.Close(ctx))
		}
	}
	for _, st := range s.steps {
		if err := b.apply(ctx, box, &st, files, host); err != nil {
			return errors.Join(st.fault(err), box.Close(ctx))
		}
	}
	return errors.Join(box.Commit(ctx, s.result), box.Close(ctx))
}

func (b *Builder) apply(ctx context.Context, box sandbox.Sandbox, st *step, files source, host *mirrors) error {
	switch {
	case st.name == "WORKDIR":
		return MakeDir(ctx, box, st.config.WorkDir, st.config.User)
	case st.name == "RUN":
		if err := MakeDir(ctx, box, st.config.WorkDir, st.config.User); err != nil {
			return err
		}
		result, err := box.Exec(ctx, sandbox.Command{
			Args: st.run, Dir: st.config.WorkDir, User: st.config.User, Env: host.under(st.config.Env),
			Combined: true, MaxOutput: 4 << 10,
		})
		if err == nil && result.ExitCode != 0 {
			err = fmt.Errorf("exit status %d:\n%s%s", result.ExitCode, strings.TrimSpace(result.Stdout.String()), host.hint())
		}
		return err
	case st.from != nil:
		other, err := b.Backend.Open(ctx, *st.from)
		if err != nil {
			return err
		}
		return errors.Join(copyFiles(ctx, box, other, st), other.Close(ctx))
	default:
		return copyFiles(ctx, box, files, st)
	}
}
