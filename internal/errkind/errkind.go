// Package errkind lets an error match a sentinel without having to quote it.
package errkind

// Mark returns an error with the text of err, which matches both err and kind.
// It returns nil if err is nil.
func Mark(kind, err error) error {
	if err == nil {
		return nil
	}
	return marked{err, kind}
}

type marked struct{ err, kind error }

func (m marked) Error() string        { return m.err.Error() }
func (m marked) Unwrap() error        { return m.err }
func (m marked) Is(target error) bool { return target == m.kind }
