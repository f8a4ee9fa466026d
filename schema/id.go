package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const idPrefix = "sha256:"

// ID is a SHA-256 digest that identifies a thing by its content. It is
// comparable, and is written as "sha256:" and 64 hex digits. The zero ID means
// that the identity is unknown, and is written as the empty string.
type ID struct{ sum [sha256.Size]byte }

// Digest returns the ID of data.
func Digest(data []byte) ID { return ID{sha256.Sum256(data)} }

// ParseID reads what [ID.String] writes.
func ParseID(s string) (ID, error) {
	if s == "" {
		return ID{}, nil
	}
	digits, ok := strings.CutPrefix(s, idPrefix)
	sum, err := hex.AppendDecode(make([]byte, 0, sha256.Size), []byte(digits))
	if !ok || err != nil || len(sum) != sha256.Size {
		return ID{}, fmt.Errorf("%q is not %q followed by 64 hex digits", s, idPrefix)
	}
	return ID{[sha256.Size]byte(sum)}, nil
}

// IsZero reports whether the identity is unknown.
func (id ID) IsZero() bool { return id == ID{} }

// Equal reports whether the two IDs are the same.
func (id ID) Equal(other ID) bool { return id == other }

// String returns the ID with its algorithm, or "" for the zero ID.
func (id ID) String() string {
	if id.IsZero() {
		return ""
	}
	return idPrefix + hex.EncodeToString(id.sum[:])
}

// Short returns the first eight hex digits, for people to read.
func (id ID) Short() string { return hex.EncodeToString(id.sum[:4]) }

// MarshalText writes what [ID.String] returns.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what [ParseID] reads.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}
