package strategy

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay-eval/assay/schema"
)

// denseCorpus resembles a neural embedder's output: topics, noise, and an offset
// that all vectors share.
func denseCorpus(n, dims int) [][]float32 {
	rng := rand.New(rand.NewPCG(1, 2))
	noise := func(base []float32) []float32 {
		v := slices.Clone(base)
		for d := range v {
			v[d] += float32(rng.NormFloat64())
		}
		return v
	}
	offset := noise(make([]float32, dims))
	topics := make([][]float32, n/100)
	for i := range topics {
		topics[i] = noise(offset)
	}
	corpus := make([][]float32, n)
	for i := range corpus {
		corpus[i] = noise(topics[rng.IntN(len(topics))])
	}
	return corpus
}

// lexicalCorpus embeds texts of 200 words, drawn by Zipf's law.
func lexicalCorpus(n int) [][]float32 {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 20_000)
	spell := func(r rune) rune { return r - '0' + 'a' }
	texts := make([]string, n)
	for i := range texts {
		var b strings.Builder
		for range 200 {
			b.WriteString(" w" + strings.Map(spell, strconv.FormatUint(zipf.Uint64(), 10)))
		}
		texts[i] = b.String()
	}
	e, _ := Lexical{}.Embed(context.Background(), texts)
	return e.Vectors
}

// numbered is an Embedder whose texts are indexes into it.
type numbered [][]float32

func (numbered) Name() string { return "numbered" }

func (n numbered) Embed(_ context.Context, texts []string) (e Embedding, err error) {
	for _, text := range texts {
		i, _ := strconv.Atoi(text)
		e.Vectors = append(e.Vectors, n[i])
	}
	return e, nil
}

// queries is how many vectors at the end of a corpus are not stored.
const queries = 20

func trainOn(tb testing.TB, corpus numbered) (*KNN, []string) {
	var h History
	for m := range 17 {
		h.Models = append(h.Models, fmt.Sprint("m", m))
	}
	for i := range len(corpus) - queries {
		record := Record{Task: Task{Text: strconv.Itoa(i)}}
		for m, model := range h.Models {
			record.Results = append(record.Results, schema.Attempt{Model: model, Passed: i%17 < m})
		}
		h.Records = append(h.Records, record)
	}
	knn, err := TrainKNN(tb.Context(), h, TextOptions{Embedder: corpus})
	if err != nil {
		tb.Fatal(err)
	}
	return knn, h.Models
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for d := range a {
		x, y := float64(a[d]), float64(b[d])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

// recall is the share of the true nearest neighbours that the index finds.
func recall(knn *KNN, corpus numbered) float64 {
	stored, found := corpus[:len(corpus)-queries], 0
	for _, raw := range corpus[len(stored):] {
		cosines := make([]float64, len(stored))
		for i := range stored {
			cosines[i] = cosine(raw, stored[i])
		}
		last := slices.Sorted(slices.Values(cosines))[len(stored)-defaultK]
		query, _ := newVector(raw)
		for _, n := range knn.index.nearest(query, defaultK) {
			if cosines[n.task] >= last-1e-6 {
				found++
			}
		}
	}
	return float64(found) / (queries * defaultK)
}

func TestIndexFindsTheNearest(t *testing.T) {
	for _, c := range []struct {
		name   string
		corpus numbered
		least  float64
	}{
		{"small dense", denseCorpus(300, 67), 1},
		{"small sparse", lexicalCorpus(300), 1},
		{"shortlisted dense", denseCorpus(3000, 384), 0.95},
		{"folded dense", denseCorpus(1000, 1000), 0.95},
	} {
		knn, _ := trainOn(t, c.corpus)
		if got := recall(knn, c.corpus); got < c.least {
			t.Errorf("%s: recall %v, want at least %v", c.name, got, c.least)
		}
	}
}

func TestIndexShortlistsByRareDimensions(t *testing.T) {
	// Every vector fills the same 400 dimensions, and one more that marks its topic.
	corpus := make(numbered, 1500)
	for i := range corpus {
		corpus[i] = append(slices.Repeat([]float32{1}, 400), make([]float32, 600)...)
		corpus[i][400+i%50] = 1
	}
	knn, _ := trainOn(t, corpus)
	query, _ := newVector(corpus[0])
	if knn.index.scorePostings(query, make([]float32, len(corpus))) {
		t.Fatal("the search was exact, so this tests nothing")
	}
	if got := recall(knn, corpus); got != 1 {
		t.Errorf("recall %v", got)
	}
}

func TestRidgeMatchesTheClosedForm(t *testing.T) {
	// With unit vectors along the axes, w = Σ(y - ȳ) / (n + λ) on each axis.
	x, y := vector{[]uint16{0}, []float32{1}}, vector{[]uint16{1}, []float32{1}}
	fit := ridge(2, []sample{{x: x, y: 1}, {x: x, y: 1}, {x: x, y: 1}, {x: y, y: 0}})
	if math.Abs(fit.at(x)-(0.75+0.75/4)) > 1e-9 || math.Abs(fit.at(y)-(0.75-0.75/2)) > 1e-9 {
		t.Errorf("fit %+v", fit)
	}
}

// BenchmarkKNNNext times one live decision over 10,000 stored tasks, embedding
// aside. The baseline compares the query with every stored vector.
func BenchmarkKNNNext(b *testing.B) {
	const n = 10_000
	for _, c := range []struct {
		name   string
		corpus func() [][]float32
	}{
		{"lexical", func() [][]float32 { return lexicalCorpus(n + queries) }},
		{"dense384", func() [][]float32 { return denseCorpus(n+queries, 384) }},
		{"dense1536", func() [][]float32 { return denseCorpus(n+queries, 1536) }},
	} {
		corpus := c.corpus()
		knn, models := trainOn(b, corpus)
		scan := &KNN{knn.space, &index{dims: knn.index.dims, vectors: knn.index.vectors}, knn.votes}
		for i, p := range []*KNN{knn, scan} {
			b.Run(c.name+[]string{"/index", "/baseline"}[i], func(b *testing.B) {
				pick := Pick{Predictor: p, Threshold: 0.6}
				for q := 0; b.Loop(); q++ {
					if _, err := pick.Next(b.Context(), Request{Task: Task{Text: strconv.Itoa(n + q%queries)}, Models: models}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(recall(p, corpus), "recall")
			})
		}
	}
}
