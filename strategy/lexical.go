package strategy

import (
	"context"
	"hash/fnv"
	"math"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/assay-eval/assay/schema"
)

// Saved vectors depend on all that this file does, so any change to it needs a
// new name.
const (
	lexicalName = "lexical-v1"
	lexicalDims = 2048
)

// stopWords are too common in English to say what a task is about.
const stopWords = " an and are as at be but by for from has have if in is it its not of on or that the this to was we when which with you "

// Lexical is an offline [Embedder] that costs nothing. It hashes a text's words,
// split as identifiers are, into 2,048 dimensions, and weights each by the square
// root of its count. It knows shared vocabulary, not meaning.
type Lexical struct{}

// Name implements [Embedder].
func (Lexical) Name() string { return lexicalName }

// Embed implements [Embedder].
func (Lexical) Embed(ctx context.Context, texts []string) (Embedding, error) {
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		if err := ctx.Err(); err != nil {
			return Embedding{}, err
		}
		vector := make([]float32, lexicalDims)
		for _, word := range words(text) {
			h := fnv.New32a()
			h.Write([]byte(word))
			sum := h.Sum32()
			vector[(sum^sum>>16)%lexicalDims]++
		}
		for d, count := range vector {
			if count > 1 {
				vector[d] = float32(math.Sqrt(float64(count)))
			}
		}
		vectors[i] = vector
	}
	return Embedding{Vectors: vectors, Usage: schema.Some(schema.Usage{})}, nil
}

// words splits at all but letters, and where lower case turns to upper. Scripts
// that are written without spaces give a word for each character.
func words(text string) []string {
	var found []string
	var word []rune
	flush := func() {
		if w := strings.ToLower(string(word)); len(word) > 1 && !strings.Contains(stopWords, " "+w+" ") {
			found = append(found, w)
		}
		word = word[:0]
	}
	for _, r := range norm.NFC.String(text) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			flush()
			found = append(found, string(r))
		case !unicode.IsLetter(r) && !unicode.IsMark(r):
			flush()
		default:
			if unicode.IsUpper(r) && len(word) > 0 && unicode.IsLower(word[len(word)-1]) {
				flush()
			}
			word = append(word, r)
		}
	}
	flush()
	return found
}
