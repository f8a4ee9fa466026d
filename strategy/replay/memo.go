package replay

import (
	"context"
	"fmt"
	"strings"

	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/strategy"
)

const embedWorkers = 4

// memo pays for each task's embedding once. It reports that price every time the
// text is asked for, since that is what a live router would pay.
type memo struct {
	inner strategy.Embedder
	place map[string]int
	known []strategy.Embedding
}

// fill embeds one text at a time, because a batch has only a total cost.
func (m *memo) fill(ctx context.Context, tasks []strategy.Task) error {
	var distinct []strategy.Task
	m.place = map[string]int{}
	for _, task := range tasks {
		if _, seen := m.place[task.Text]; !seen && strings.TrimSpace(task.Text) != "" {
			m.place[task.Text], distinct = len(distinct), append(distinct, task)
		}
	}
	m.known = make([]strategy.Embedding, len(distinct))
	return each(len(distinct), embedWorkers, func(i int) (err error) {
		m.known[i], err = m.inner.Embed(ctx, []string{distinct[i].Text})
		if n := len(m.known[i].Vectors); err == nil && n != 1 {
			err = fmt.Errorf("%d vectors for one text", n)
		}
		if err != nil {
			return fmt.Errorf("embedder %q on task %q: %w", m.Name(), distinct[i].Name, err)
		}
		return nil
	})
}

func (m *memo) spend() (total schema.USD) {
	for i := range m.known {
		total = total.Add(m.known[i].Cost)
	}
	return total
}

func (m *memo) Name() string { return m.inner.Name() }

// Embed passes new texts on, so a strategy from Result.Train works live.
func (m *memo) Embed(ctx context.Context, texts []string) (strategy.Embedding, error) {
	all := strategy.Embedding{Usage: schema.Some(schema.Usage{})}
	for _, text := range texts {
		at, ok := m.place[text]
		if !ok {
			return m.inner.Embed(ctx, texts)
		}
		one := &m.known[at]
		all.Vectors, all.Usage, all.Cost = append(all.Vectors, one.Vectors[0]), schema.Sum(all.Usage, one.Usage), all.Cost.Add(one.Cost)
	}
	return all, nil
}
