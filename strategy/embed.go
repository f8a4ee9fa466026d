package strategy

import (
	"context"

	"github.com/assay-eval/assay/schema"
)

// Embedder turns texts into vectors whose cosine says how alike they are.
type Embedder interface {
	// Name identifies the vector space. A saved strategy records it, and loads
	// only with an embedder of the same name.
	Name() string

	// Embed returns one vector for each text, all of one length. It must be safe
	// for concurrent use. Usage and Cost are valid even with an error.
	Embed(ctx context.Context, texts []string) (Embedding, error)
}

// Embedding is an [Embedder]'s answer.
type Embedding struct {
	Vectors [][]float32
	Usage   schema.Opt[schema.Usage]
	Cost    schema.USD
}
