package experiment

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/assay-eval/assay/sandbox"
	"github.com/assay-eval/assay/verifier"
	"github.com/assay-eval/assay/verifier/audit"
)

func (p *Plan) needs() Needs {
	c := &p.config
	needs := Needs{Verifier: c.Verifier, Judge: p.judge, Sandbox: c.Sandbox, Preflight: or(c.Preflight, true), Workers: c.Workers}
	for _, policy := range p.Policies {
		needs.Models, needs.Agents = append(needs.Models, policy.access), append(needs.Agents, policy.other)
	}
	return needs
}

// Prepare implements [Preparer]. It makes every client and agent, so that a missing
// key or program is found first, and grades each task's reference solution and untouched tree.
func (l *Local) Prepare(ctx context.Context, p Preparation) (map[string]string, error) {
	f := &faults{file: p.File}
	for i, access := range p.Needs.Models {
		var other *OtherAgent
		if i < len(p.Needs.Agents) {
			other = p.Needs.Agents[i]
		}
		_, err := l.agent(other, access)
		if err == nil && !other.isProgram() {
			_, err = l.client(access)
		}
		f.add(modelKey(i), err)
	}
	if p.Needs.Judge != nil {
		_, err := l.client(*p.Needs.Judge)
		f.add("judge", err)
	}
	boxes, err := l.sandboxes(ctx, p.Needs.Sandbox, p.Run)
	f.add("sandbox", err)
	if sweeper, ok := boxes.Provider.(sandbox.Sweeper); ok && !p.Shared {
		if err := sweeper.Sweep(ctx, p.Run); err != nil {
			l.log().Warn("the sandboxes that this run left behind could not all be removed", "code", "cleanup_failed", "error", err)
		}
	}
	if err := f.err(); err != nil || !p.Needs.Preflight {
		return nil, err
	}
	return l.preflight(ctx, p, boxes)
}

func (l *Local) preflight(ctx context.Context, p Preparation, boxes verifier.Sandboxes) (map[string]string, error) {
	l.log().Info("checking each task's reference solution and untouched tree", "tasks", len(p.Tasks))
	custom, err := l.verifier(p.Needs.Verifier)
	if err != nil {
		return nil, err
	}
	tasks := slices.Clone(p.Tasks)
	for i, t := range tasks {
		if v := p.Needs.Sandbox.variables(); len(v.Fixed)+len(v.Secret) > 0 || v.VaultHistory { // a worker has only the package's files
			if tasks[i], err = t.With(v); err != nil {
				return nil, err
			}
		}
	}
	report, err := audit.Preflight(ctx, tasks, audit.Options{
		Sandboxes: boxes, Verifier: custom, Cache: p.Cache, Workers: min(p.Needs.Workers, runtime.GOMAXPROCS(0)),
	})
	if err != nil {
		return nil, fmt.Errorf("pre-flight check: %w", err)
	}
	broken := map[string]string{}
	for _, t := range report.Tasks {
		var causes []string
		for _, finding := range t.Findings {
			if finding.Warning {
				l.log().Warn(fmt.Sprintf("task %q: %s", t.Name, finding.Message), "code", "task_finding", "finding", string(finding.Kind))
			} else {
				causes = append(causes, finding.Message)
			}
		}
		if t.Status != audit.Sound {
			broken[t.Name] = strings.Join(causes, "; ")
		}
	}
	return broken, nil
}
