package dockerfile

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/shell"
)

// A stage is one FROM and its steps, with every variable expanded.
type stage struct {
	base, result Image
	steps        []step
}

// A step changes files. It is a RUN, a COPY, or else a WORKDIR.
type step struct {
	*instruction
	config  Config // in force at this step, with the ARGs in Env
	run     []string
	sources []string
	dest    string
	chown   string
	chmod   string
	from    *Image // nil for the build context
}

// A planner turns the stages that the last one needs into images.
type planner struct {
	*Builder
	file    *file
	context *buildContext
	sources map[string]string
	globals map[string]string
	done    map[int]Image
}

func (p *planner) expand(word string, vars map[string]string) (string, error) {
	expanded, _, err := p.file.lex.ProcessWord(word, shell.EnvsFromSlice(Environ(vars)))
	return expanded, err
}

func (p *planner) last(ctx context.Context) (Image, error) {
	p.done, p.globals = map[int]Image{}, map[string]string{}
	for _, side := range []string{"BUILD", "TARGET"} {
		p.globals[side+"OS"], p.globals[side+"ARCH"], p.globals[side+"PLATFORM"] = "linux", runtime.GOARCH, "linux/"+runtime.GOARCH
	}
	for _, in := range p.file.globals {
		if err := p.declare(in, p.globals, p.globals); err != nil {
			return Image{}, in.fault(err)
		}
	}
	return p.stage(ctx, len(p.file.stages)-1)
}

// declare adds the variables of an ARG to args.
func (p *planner) declare(in *instruction, args, vars map[string]string) error {
	for _, arg := range in.args {
		name, value, hasDefault := strings.Cut(arg, "=")
		if global, ok := p.globals[name]; !hasDefault && ok {
			args[name] = global
		} else if hasDefault {
			expanded, err := p.expand(value, vars)
			if err != nil {
				return err
			}
			args[name] = expanded
		}
	}
	return nil
}

// image returns the earlier stage of this name, or else the image.
func (p *planner) image(ctx context.Context, in *instruction, name string, before int) (Image, error) {
	name, err := p.expand(name, p.globals)
	if err != nil {
		return Image{}, in.fault(err)
	}
	for i := before - 1; i >= 0; i-- {
		from := p.file.stages[i][0]
		if len(from.args) == 3 && strings.EqualFold(from.args[2], name) || in.name == "COPY" && name == strconv.Itoa(i) {
			return p.stage(ctx, i)
		}
	}
	image, err := p.pull(ctx, name, p.sources)
	if err != nil {
		return Image{}, in.fault(err)
	}
	return image, nil
}

func (p *planner) stage(ctx context.Context, index int) (Image, error) {
	if image, ok := p.done[index]; ok {
		return image, nil
	}
	from, rest := p.file.stages[index][0], p.file.stages[index][1:]
	if platform, _ := p.expand(from.flags["platform"], p.globals); platform != "" && !strings.HasPrefix(platform+"/", "linux/"+runtime.GOARCH+"/") {
		return Image{}, from.fault(fmt.Errorf("the platform %s is not this machine's, linux/%s", platform, runtime.GOARCH))
	}
	base, err := p.image(ctx, from, from.args[0], index)
	if err != nil {
		return Image{}, err
	}
	s := &stage{base: base, result: base}
	s.result.Config = base.With(Config{})
	args := map[string]string{}
	for _, in := range rest {
		next := step{instruction: in}
		if name := in.flags["from"]; name != "" {
			image, err := p.image(ctx, in, name, index)
			if err != nil {
				return Image{}, err
			}
			next.from = &image
		}
		if err := p.add(s, next, args); err != nil {
			return Image{}, in.fault(err)
		}
	}
	if s.result.Digest, err = p.digest(ctx, s); err != nil {
		return Image{}, err
	}
	p.done[index] = s.result
	return s.result, p.ensure(ctx, s, p.context)
}

// add applies one instruction to the stage's configuration or steps.
func (p *planner) add(s *stage, next step, args map[string]string) (err error) {
	config, vars := &s.result.Config, maps.Clone(args)
	maps.Copy(vars, config.Env)
	expand := func(word string) string {
		expanded, failure := p.expand(word, vars)
		err = cmp.Or(err, failure)
		return expanded
	}
	switch in := next.instruction; in.name {
	case "ARG":
		return p.declare(in, args, vars)
	case "ENV":
		for i := 0; i+1 < len(in.args); i += 3 { // name, value, separator
			config.Env[expand(in.args[i])] = expand(in.args[i+1])
		}
		return err
	case "USER":
		config.User = expand(in.args[0])
		return err
	case "WORKDIR":
		config.WorkDir = Resolve(config.WorkDir, expand(in.args[0]))
	case "RUN":
		next.run, err = in.command()
	case "COPY":
		for _, source := range in.args[:len(in.args)-1] {
			next.sources = append(next.sources, path.Join("/", expand(source)))
		}
		dest := expand(in.args[len(in.args)-1])
		if next.dest = Resolve(config.WorkDir, dest); strings.HasSuffix(dest, "/") || path.Base(dest) == "." {
			next.dest += "/"
		}
		next.chown, next.chmod = expand(in.flags["chown"]), expand(in.flags["chmod"])
	}
	next.config = Config{Env: vars, WorkDir: config.WorkDir, User: config.User}
	s.steps = append(s.steps, next)
	return err
}

// digest hashes all that goes into a stage, and neither times nor host paths.
func (p *planner) digest(ctx context.Context, s *stage) (string, error) {
	h := sha256.New()
	record := func(c Config) { _, _ = fmt.Fprintf(h, "%q %q %q\n", Environ(c.Env), c.WorkDir, c.User) }
	_, _ = fmt.Fprintf(h, "assay build 1\n%s\n", s.base.Digest)
	record(s.result.Config)
	for _, st := range s.steps {
		record(st.config)
		_, _ = fmt.Fprintf(h, "%s %q %q %q %q %q\n", st.name, st.run, st.sources, st.dest, st.chown, st.chmod)
		if st.from != nil {
			_, _ = fmt.Fprintln(h, st.from.Digest)
			continue
		}
		for _, pattern := range st.sources {
			sum, err := p.sum(ctx, p.context, pattern)
			if err != nil {
				return "", st.fault(err)
			}
			h.Write(sum)
		}
	}
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), nil
}
