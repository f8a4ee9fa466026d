package strategy

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay-eval/assay/schema"
)

const (
	maxDims    = 1 << 16
	embedBatch = 256
)

// A vector has unit length, or no values at all. When most of it is zero, dims
// says where its values belong.
type vector struct {
	dims   []uint16
	values []float32
}

func newVector(raw []float32) (vector, error) {
	v := vector{dims: filledDims(raw)}
	var square float64
	for _, d := range v.dims {
		square += float64(float64(raw[d]) * float64(raw[d]))
	}
	if math.IsNaN(square) || math.IsInf(square, 0) {
		return vector{}, errors.New("a vector that is not finite")
	}
	if 2*len(v.dims) > len(raw) {
		v = vector{values: make([]float32, len(raw))}
	} else {
		v.values = make([]float32, len(v.dims))
	}
	length := math.Sqrt(square)
	for i := range v.values {
		v.values[i] = float32(float64(raw[v.dim(i)]) / length)
	}
	return v, nil
}

// filledDims skips zeros four at a time, since a lexical vector is nearly all zeros.
func filledDims(raw []float32) []uint16 {
	dims := make([]uint16, 0, 16)
	for d := 0; d < len(raw); d++ {
		if rest := raw[d:]; len(rest) >= 4 &&
			math.Float32bits(rest[0])|math.Float32bits(rest[1])|math.Float32bits(rest[2])|math.Float32bits(rest[3]) == 0 {
			d += 3
		} else if raw[d] != 0 {
			dims = append(dims, uint16(d))
		}
	}
	return dims
}

func (v vector) sparse() bool { return len(v.dims) == len(v.values) }

// dim returns the dimension of the i-th value.
func (v vector) dim(i int) int {
	if v.sparse() {
		return int(v.dims[i])
	}
	return i
}

func (v vector) dense(dims int) []float32 {
	if !v.sparse() {
		return v.values
	}
	full := make([]float32, dims)
	for i, d := range v.dims {
		full[d] = v.values[i]
	}
	return full
}

// dot rounds each product before adding it, so that every architecture agrees.
func (v vector) dot(full []float32) float32 {
	var a, b, c, d float32
	if v.sparse() {
		for i, dim := range v.dims {
			a += float32(v.values[i] * full[dim])
		}
		return a
	}
	x, y := v.values, full[:len(v.values)]
	for len(x) >= 4 && len(y) >= 4 {
		a += float32(x[0] * y[0])
		b += float32(x[1] * y[1])
		c += float32(x[2] * y[2])
		d += float32(x[3] * y[3])
		x, y = x[4:], y[4:]
	}
	for i := range x {
		a += float32(x[i] * y[i])
	}
	return (a + b) + (c + d)
}

// storedVector holds little-endian uint16s and float32s, which JSON writes in base 64.
type storedVector struct {
	Dims   []byte `json:"dims,omitempty"`
	Values []byte `json:"values,omitempty"`
}

func (v vector) stored() storedVector {
	// Slices of fixed-size numbers always encode.
	dims, _ := binary.Append(nil, binary.LittleEndian, v.dims)
	values, _ := binary.Append(nil, binary.LittleEndian, v.values)
	return storedVector{dims, values}
}

func (s storedVector) vector(dims int) (vector, error) {
	v := vector{make([]uint16, len(s.Dims)/2), make([]float32, len(s.Values)/4)}
	_, dimsErr := binary.Decode(s.Dims, binary.LittleEndian, v.dims)
	_, valuesErr := binary.Decode(s.Values, binary.LittleEndian, v.values)
	whole := v.sparse() || len(v.dims) == 0 && len(v.values) == dims
	outside := slices.ContainsFunc(v.dims, func(d uint16) bool { return int(d) >= dims })
	infinite := slices.ContainsFunc(v.values, func(x float32) bool { return x-x != 0 })
	if dimsErr != nil || valuesErr != nil || !whole || outside || infinite {
		return vector{}, fmt.Errorf("a vector is not %d finite numbers", dims)
	}
	return v, nil
}

// space is an embedder and the length of its vectors, which the first one fixes.
type space struct {
	embedder Embedder
	dims     int
}

// embedHistory returns the records that have text, and their vectors.
func embedHistory(ctx context.Context, e Embedder, h History) (space, []Record, []vector, error) {
	s := space{embedder: e}
	if e == nil {
		s.embedder = Lexical{}
	}
	var records []Record
	var texts []string
	for _, record := range h.Records {
		if hasText(record.Task) {
			records, texts = append(records, record), append(texts, record.Task.Text)
		}
	}
	if len(records) == 0 {
		return s, nil, nil, fmt.Errorf("%w: none has any text", ErrTooLittleHistory)
	}
	var vectors []vector
	for batch := range slices.Chunk(texts, embedBatch) {
		more, _, err := s.embed(ctx, batch)
		if err != nil {
			return s, nil, nil, err
		}
		vectors = append(vectors, more...)
	}
	return s, records, vectors, nil
}

func hasText(task Task) bool { return strings.TrimSpace(task.Text) != "" }

// embedTask returns an empty vector for a task with no text.
func (s space) embedTask(ctx context.Context, task Task) (vector, schema.USD, error) {
	if !hasText(task) {
		return vector{}, schema.USD{}, nil
	}
	vectors, cost, err := s.embed(ctx, []string{task.Text})
	if err != nil {
		return vector{}, cost, err
	}
	return vectors[0], cost, nil
}

func (s *space) embed(ctx context.Context, texts []string) ([]vector, schema.USD, error) {
	embedding, err := s.embedder.Embed(ctx, texts)
	fail := func(err error) ([]vector, schema.USD, error) {
		return nil, embedding.Cost, fmt.Errorf("embedder %q: %w", s.embedder.Name(), err)
	}
	if err != nil {
		return fail(err)
	}
	if len(embedding.Vectors) != len(texts) {
		return fail(fmt.Errorf("%d vectors for %d texts", len(embedding.Vectors), len(texts)))
	}
	vectors := make([]vector, len(texts))
	for i, raw := range embedding.Vectors {
		if len(raw) == 0 || len(raw) > maxDims {
			return fail(fmt.Errorf("a vector of %d dimensions: the limits are 1 and %d", len(raw), maxDims))
		}
		if s.dims == 0 {
			s.dims = len(raw)
		}
		if len(raw) != s.dims {
			return fail(fmt.Errorf("a vector of %d dimensions, where the others have %d", len(raw), s.dims))
		}
		if vectors[i], err = newVector(raw); err != nil {
			return fail(err)
		}
	}
	return vectors, embedding.Cost, nil
}
