package snapshot

// Seal lets a test play someone who edits a snapshot and then mends its hashes.
func (m *Manifest) Seal() ([]byte, error) { return m.seal() }

// AsVersion makes a snapshot as another release of Assay would.
func (o Options) AsVersion(version string) Options {
	o.version = version
	return o
}
