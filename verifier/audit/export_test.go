package audit

import "context"

// Paper makes only the checks of one task that need no sandbox.
func Paper(ctx context.Context, dir string, opts Options) (Task, error) {
	s := load(dir)
	if err := screen(ctx, []*subject{s}, opts.Corpus); err != nil {
		return Task{}, err
	}
	s.readPackage(opts)
	return newAuditor(opts, true).report([]*subject{s}).Tasks[0], nil
}
