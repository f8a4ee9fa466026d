package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay-eval/assay/gate"
	"github.com/assay-eval/assay/internal/table"
	"github.com/assay-eval/assay/schema"
)

const plantedTasks = 120

// A habit is how a planted strategy behaves.
type habit struct {
	price    float64 // multiplies each task's cost
	sessions int
	long     int  // every long-th task takes six sessions
	lose     int  // every lose-th task fails
	spiky    bool // a tenth of the tasks cost twenty times the rest
	imputed  bool // half of the tasks were never measured
}

// A plant is a router and two baselines whose verdict is true by construction.
type plant struct {
	name                      string
	router, frontier, cascade habit
	want                      gate.Verdict
}

// plants holds as many wins as non-wins, so that guessing scores a half.
func plants() []plant {
	base, dear, cheap := habit{price: 1, sessions: 2}, habit{price: 4, sessions: 2}, habit{price: 0.5, sessions: 2}
	brisk, tailed, spiky := habit{price: 1, sessions: 1}, habit{price: 1, sessions: 2, long: 4}, habit{price: 1, sessions: 2, spiky: true}
	return []plant{
		{"cheaper than both", cheap, dear, base, gate.Pass},
		{"a little cheaper", habit{price: 0.85, sessions: 2}, base, base, gate.Pass},
		{"cheaper and brisker", habit{price: 0.5, sessions: 1}, dear, base, gate.Pass},
		{"cheaper and better", cheap, habit{price: 4, sessions: 2, lose: 4}, base, gate.Pass},
		{"brisker at equal cost", brisk, base, base, gate.Pass},
		{"a shorter tail at equal cost", base, dear, tailed, gate.Pass},
		{"steadier at equal cost", base, dear, spiky, gate.Pass},
		{"brisker and a tie dearer", habit{price: 1.03, sessions: 1}, dear, base, gate.Pass},
		{"cheaper but far worse", habit{price: 0.5, sessions: 2, lose: 3}, dear, base, gate.Fail},
		{"cheaper in more sessions", habit{price: 0.5, sessions: 3}, dear, base, gate.Fail},
		{"cheaper with a long tail", habit{price: 0.5, sessions: 2, long: 4}, dear, base, gate.Fail},
		{"cheaper but spiky", habit{price: 0.5, sessions: 2, spiky: true}, dear, base, gate.Fail},
		{"dearer than the cascade", base, dear, cheap, gate.Fail},
		{"slower than the cascade", cheap, dear, brisk, gate.Fail},
		{"the cascade by another name", base, dear, base, gate.Fail},
		{"cheaper than an imputed control", cheap, habit{price: 4, sessions: 2, imputed: true}, base, gate.Untested},
	}
}

// suite holds, for each task, the episodes of the router and its baselines.
type suite [][3]schema.Episode

func armNames() []string { return append([]string{"router"}, gate.DefaultCriteria("").Baselines...) }

func (p plant) draw(random *rand.Rand) suite {
	s, size := make(suite, plantedTasks), 1.0
	for task := range s {
		// Sizes come in pairs that average 1, so that a price is also a mean cost.
		if size = 2 - size; task%2 == 0 {
			size = 0.8 + 0.4*random.Float64()
		}
		for arm, h := range []habit{p.router, p.frontier, p.cascade} {
			s[task][arm] = h.episode(task, size)
		}
	}
	return s
}

func (h habit) episode(task int, size float64) schema.Episode {
	every := func(n int) bool { return n > 0 && task%n == 0 }
	sessions, dollars := h.sessions, h.price*size
	if every(h.long) {
		sessions = 6
	}
	if h.spiky {
		dollars = h.price / 2.9 // keeps the mean
		if every(10) {
			dollars *= 20
		}
	}
	attempt := schema.Attempt{Model: "planted", Cost: schema.Some(schema.Dollars(dollars / float64(sessions)))}
	if h.imputed && every(2) {
		attempt.ImputedFrom = "planted"
	}
	e := schema.Episode{Task: fmt.Sprint("task-", task), Attempts: slices.Repeat([]schema.Attempt{attempt}, sessions)}
	e.Attempts[sessions-1].Passed, e.CacheAware = !every(h.lose), e.Cost()
	return e
}

// destroyed deals each task's episodes to the arms at random, which leaves the
// same data and no difference between the arms to find.
func (s suite) destroyed(random *rand.Rand) suite {
	s = slices.Clone(s)
	for task := range s {
		random.Shuffle(len(s[task]), func(i, j int) { s[task][i], s[task][j] = s[task][j], s[task][i] })
	}
	return s
}

func (s suite) episodes() []schema.Episode {
	var episodes []schema.Episode
	for _, task := range s {
		for arm, name := range armNames() {
			task[arm].Strategy = name
			episodes = append(episodes, task[arm])
		}
	}
	return episodes
}

// write saves the suite in dir twice, as episodes and as a summary table with
// its census, and returns the two paths.
func (s suite) write(dir string) ([]string, error) {
	var lines bytes.Buffer
	for _, e := range s.episodes() {
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return nil, err
		}
	}
	summary, census, err := s.summarise()
	if err != nil {
		return nil, err
	}
	paths := []string{filepath.Join(dir, "episodes.jsonl"), filepath.Join(dir, summaryName), filepath.Join(dir, censusName)}
	for i, data := range [][]byte{lines.Bytes(), summary, census} {
		if err := os.WriteFile(paths[i], data, 0o600); err != nil {
			return nil, err
		}
	}
	return paths[:2], nil
}

// summarise takes the totals from the gate's own reading of the episodes. The
// verdict expected of them still comes from the plant alone.
func (s suite) summarise() (summary, census []byte, err error) {
	criteria := gate.DefaultCriteria("router")
	criteria.Resamples = plantedResamples
	r, err := gate.FromEpisodes(s.episodes(), criteria)
	if err != nil {
		return nil, nil, err
	}
	header := []string{strategyColumn, tasksColumn, passColumn}
	for _, column := range axisColumns() {
		header = append(header, column.name)
	}
	t := table.New(header...)
	add := func(name string, c gate.Comparison, side func(gate.Difference) float64) {
		cells := []any{name, r.Tasks, 100 * side(c.Quality)}
		for _, axis := range c.Axes {
			cells = append(cells, side(axis.Difference))
		}
		t.Add(cells...)
	}
	add("router", r.Comparisons[0], func(d gate.Difference) float64 { return d.Router })
	for _, c := range r.Comparisons {
		add(c.Baseline, c, func(d gate.Difference) float64 { return d.Baseline })
	}
	var b bytes.Buffer
	err = t.WriteCSV(&b)
	return b.Bytes(), fmt.Appendf(nil, `{"n": %d, "coverage": {"router_measured": %d, "control_measured": %d}}`,
		r.Tasks, r.Coverage[0].Measured, r.Coverage[1].Measured), err
}
