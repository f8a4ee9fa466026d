// Package starter holds a small experiment that runs anywhere: six routine
// tasks, two each of code, artifact and workflow, which need only bash,
// coreutils, sed, awk and git. Its models are scripted stand-ins.
package starter

import "embed"

// Files holds the tasks, the experiment file and its price sheet. Write them
// out with [os.CopyFS].
//
//go:embed all:tasks experiment.toml prices.json
var Files embed.FS
