package importer

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/assay-eval/assay/schema"
)

// A hash stands in for a cell's names, so that the register keeps none of a row's strings.
type hash [2]uint64

// A hasher hashes parts of rows. Those that are compared only within a cell get 64 bits.
type hasher struct {
	seeds [2]maphash.Seed
	key   []byte

	omitted uint64 // the hash of the labels that the row in hand was not given
}

func newHasher() hasher {
	return hasher{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

func appendTexts(key []byte, texts ...string) []byte {
	for _, text := range texts {
		key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
	}
	return key
}

func appendNumbers(key []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		key = binary.LittleEndian.AppendUint64(key, n)
	}
	return key
}

func (h *hasher) cellHash(row *schema.Row) hash {
	h.key = appendTexts(h.key[:0], row.Task.Name, labelOf(row), row.Phase, row.Cohort)
	if !row.PolicyID.IsZero() {
		h.key = appendNumbers(h.key, maphash.Comparable(h.seeds[0], row.PolicyID), maphash.Comparable(h.seeds[1], row.PolicyID))
	}
	return hash{maphash.Bytes(h.seeds[0], h.key), maphash.Bytes(h.seeds[1], h.key)}
}

// contentHash hashes what a row says, however its source spelt it. A row with an ID
// is the same attempt even if a copy of it has lost its run's name or its labels.
func (h *hasher) contentHash(row *schema.Row) uint64 {
	var labels, passed uint64
	var run string
	if row.ID == "" {
		run, labels = row.Provenance.Run, h.omitted
	}
	if row.ID == "" && len(row.Labels) > 0 {
		for name, value := range row.Labels {
			labels += h.labelHash(name, value)
		}
	}
	if row.Passed {
		passed = 1
	}
	h.key = appendNumbers(appendTexts(h.key[:0], row.ID, run, string(row.Stop), row.Void, row.Model.Name),
		uint64(row.Started.UnixMicro()), uint64(row.Finished.UnixMicro()), labels, uint64(row.Replicate), uint64(row.Rerun), passed,
		hashOpt(h, row.Score), hashOpt(h, row.Seconds), hashOpt(h, row.Steps), hashOpt(h, row.Turns),
		hashOpt(h, row.Usage), hashOpt(h, row.Cost.Recorded))
	return maphash.Bytes(h.seeds[0], h.key)
}

// labelHash is summed over a row's labels, so that their order does not matter.
func (h *hasher) labelHash(name, text string) uint64 {
	return maphash.String(h.seeds[0], name) * (maphash.String(h.seeds[1], text) | 1)
}

func (h *hasher) noteOmitted(c *record) {
	if h.omitted = 0; c.omitLabels {
		for name, text := range c.labels {
			h.omitted += h.labelHash(name, text)
		}
	}
}

// hashOpt is 0 for what is missing, as most of a row is.
func hashOpt[T comparable](h *hasher, o schema.Opt[T]) uint64 {
	if v, ok := o.Get(); ok {
		return maphash.Comparable(h.seeds[0], v)
	}
	return 0
}

// attemptHash hashes the names and times that tell one attempt from another.
func (h *hasher) attemptHash(row *schema.Row) uint64 {
	if row.ID == "" && row.Provenance.Run == "" && row.Started.IsZero() && row.Finished.IsZero() {
		return 0
	}
	h.key = appendNumbers(appendTexts(h.key[:0], row.ID, row.Provenance.Run), uint64(row.Started.UnixMicro()), uint64(row.Finished.UnixMicro()))
	return maphash.Bytes(h.seeds[0], h.key)
}
