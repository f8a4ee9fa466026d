// Package namespace runs sandboxes in Linux namespaces, with no daemon, as root
// or as an unprivileged user. It needs Linux 5.12 or later.
//
// Each sandbox has its own users, mounts, processes and network, a copy-on-write
// root, a seccomp filter and few capabilities. Its first process is this very
// program, run again; importing the package arranges that, and main needs no
// call. A Provider keeps a few such processes for later sandboxes, until it is
// closed. Sandboxes are Forkers, Listeners, Pausers, Groups and Describers.
//
// An image is [sandbox.HostImage], a reference in a registry, or, as a value of
// Image.Sources, "oci:FOLDER" or "docker-archive:FILE".
//
// # Helpers
//
// That first process is the helper, which starts commands and copies files. One
// sealed copy of the program stays in memory for all helpers. Resource limits
// cover the commands and not the helper, so a command that runs out of memory or
// processes fails as a command.
//
// Starting a helper costs as much as the rest of a sandbox, so they are kept,
// at about 2 MB each: four for each CPU until the Provider is closed, and the rest
// for up to ten seconds. Before one is kept, every process of its sandbox has
// died, and its mounts, IPC objects and cgroups have gone. Its user, PID and
// network namespaces pass on, and process IDs start again where the kernel has
// ns_last_pid. A helper is ended instead if its loopback has carried a packet,
// since a closing connection holds its port; if the host or another sandbox has
// shared its network; or if a call was under way at the close. [Provider.Warm]
// starts one ahead of need, as a run does while it waits for its first reply.
//
// A sandbox that holds nothing but files can sleep: it is unmounted, gives up its
// helper, and is mounted again by its next call. It does so when it is forked, so
// that the fork can lie on its files, and between calls when over 512 helpers are
// in use.
//
// Each Provider also has a janitor process, which launches the helpers, and removes
// their files and cgroups if the program is killed.
//
// For each CPU, two sandboxes start at once, eight close and three commands begin,
// and the rest wait their turn. A start or a close holds its turn for at most 250 ms
// and a command for 25 ms, so long ones all run together. A command's timeout counts
// from its turn.
package namespace

import "github.com/assay-eval/assay/sandbox"

// Options configures a Provider. The zero value is ready to use.
type Options struct {
	// Dir holds cached images and the files of running sandboxes. It must be on
	// a local file system. The default is $ASSAY_CACHE, or else a folder
	// in the user's cache.
	Dir string
}

var (
	_ sandbox.Provider = (*Provider)(nil)
	_ sandbox.Sweeper  = (*Provider)(nil)
	_ sandbox.Bounded  = (*Provider)(nil)
	_ sandbox.Warmer   = (*Provider)(nil)
	_ sandbox.Cache    = (*Provider)(nil)
)
