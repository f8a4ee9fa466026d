//go:build !linux

package dockerfile

import "io/fs"

// hasStamps is false, so files are read at every start.
const hasStamps = false

func stampOf(fs.FileInfo) stamp { return stamp{} }
