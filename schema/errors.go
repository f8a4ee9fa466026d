package schema

import "github.com/assay-eval/assay/internal/versioned"

// ErrNewerFormat is matched by the error for a row or a file in a version of its
// format that only a later release knows. The importer reports such a row as a [Fault].
var ErrNewerFormat = versioned.ErrNewer
