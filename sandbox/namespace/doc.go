// Package namespace runs sandboxes with Linux's own isolation and no daemon, for
// root or for any user who may create user namespaces. It needs Linux 5.12.
//
// A sandbox has its own user, mount, PID, network, IPC, host name and cgroup
// namespaces, and a copy-on-write view of its image. Its commands run with few
// capabilities under a seccomp filter. Its process 1 is the calling program
// itself, started again; importing this package is all that this takes.
package namespace

// Options configures a Provider. The zero value is ready to use.
type Options struct {
	// Dir holds built images and running sandboxes' files. It must be on a local
	// file system that is not itself an overlay. The default is $ASSAY_CACHE, or
	// else "assay" in the user's cache folder.
	Dir string
}
