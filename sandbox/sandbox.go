// Package sandbox defines the isolated place in which an agent's commands and
// a task's tests run.
//
// A sandbox sees none of the host's environment, keys or home, and has no
// network unless its [Spec] asks for one. No back end ever falls back to
// running unisolated. The back ends are the packages below this one, and
// sandboxtest holds each of them to the contracts written here.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// ErrUnavailable is matched by the error of a back end's New when this host cannot
// isolate with it, so that a caller can try another.
var ErrUnavailable = errors.New("this kind of sandbox is not available here")

// A Provider starts sandboxes. It is safe for concurrent use. One that holds a
// process or a connection is an [io.Closer] too.
type Provider interface {
	// Start returns a running sandbox, building its image first if need be. It
	// refuses a Spec that it cannot enforce, with an error that says what to
	// change. The context bounds the start only; the sandbox lives until Close.
	Start(context.Context, Spec) (Sandbox, error)
}

// A Sandbox is one isolated file system and process tree. It is safe for
// concurrent use. The paths of copies start at its root, not its WorkDir.
type Sandbox interface {
	// Exec runs a command and waits for it. Its exit status and its timeout are
	// results; an error means that the infrastructure failed or the context
	// ended. A timeout or cancellation kills every process that the command
	// started. Otherwise its background processes live on and do not delay Exec.
	Exec(context.Context, Command) (Result, error)

	// CopyIn unpacks a tar archive under dir, which it creates if need be.
	// Paths and links resolve inside the sandbox, never on the host. Entries keep
	// their modes, and their owners where the sandbox has such users. Folders that
	// exist and are not in the archive stay as they are.
	CopyIn(ctx context.Context, dir string, tar io.Reader) error

	// CopyOut writes a file or folder as a tar archive whose entries start with
	// the last element of path. A path that is missing, or leads through a file or
	// a loop of links, gives an error that matches fs.ErrNotExist. A link, even at
	// path itself, is written as a link.
	CopyOut(ctx context.Context, path string, tar io.Writer) error

	// Close kills every process and removes every file, even if the context has
	// ended. Closing twice is harmless.
	Close(context.Context) error
}

// A Forker is a Sandbox that can copy itself.
type Forker interface {
	// Fork returns a sandbox with the same files and none of the processes.
	// Neither sees the other's later changes, and each is closed on its own. The
	// fork has its parent's defaults, Mounts and Run, equal limits of its own, and a
	// copy of its volumes. See also Spec.ShareNetwork.
	Fork(context.Context, ForkOptions) (Sandbox, error)
}

// ForkOptions says how a fork differs from its parent.
type ForkOptions struct {
	// Network and Allow give the fork network access, as in a [Spec]. It is never inherited.
	Network bool
	Allow   *AllowList
}

// A Group is a Sandbox that has the other services of a Compose file beside it.
type Group interface {
	// Service returns a sidecar, the same one in a fork, and false if there is no
	// such service. It is closed with the sandbox that started it.
	Service(name string) (Sandbox, bool)
}

// A Listener is a Sandbox whose commands can connect to the host program, even
// when it has no network.
type Listener interface {
	// Listen opens a free TCP port on the sandbox's own 127.0.0.1, and returns the
	// host's end of it. Its Addr is the address that commands connect to. No other
	// sandbox reaches it, not even a fork, unless the two share a network.
	// The context bounds the opening only. The listener closes with the sandbox,
	// and closing it may end its connections.
	Listen(context.Context) (net.Listener, error)
}

// A Pauser is a Sandbox that can hold its processes still, so that none changes
// a file or opens a connection.
type Pauser interface {
	// Pause stops every process that the sandbox now has. Copies, forks and new
	// commands work meanwhile, and leave those processes stopped.
	Pause(context.Context) error

	// Resume lets every stopped process go on. It is harmless if there is none.
	Resume(context.Context) error
}

// A Describer is a Sandbox that reports what it really is, for the record.
type Describer interface {
	Describe() Info
}

// A Sweeper is a Provider that can remove what a killed process left behind.
type Sweeper interface {
	// Sweep removes the sandboxes whose Spec.Run was run, and no others: this
	// Provider's, and those of programs that have died. It spares those of
	// another Provider that is still at work.
	Sweep(ctx context.Context, run string) error
}

// A Bounded is a Provider that knows how many sandboxes its host has room for.
type Bounded interface {
	// Capacity returns how many sandboxes, each with a fork, can be at work at once,
	// and a clause that names the host's limit, such as "sysctl kernel.pid_max is 32768".
	// Start does not hold callers to it.
	Capacity() (sandboxes int, limit string)
}

// A Warmer is a Provider that can do part of a start beforehand.
type Warmer interface {
	// Warm makes one later Start of a sandbox with no network faster. It is a hint: it
	// may do nothing, and Start reports any fault. It returns early if ctx ends.
	Warm(ctx context.Context)
}

// Spec describes the sandbox to start.
type Spec struct {
	Image Image

	// WorkDir, User and Env override the image's defaults for every command.
	WorkDir string
	User    string            // name or UID, with an optional ":group"
	Env     map[string]string // added to the image's

	// Network gives access to all of the network. Without it, Allow may give access
	// to some hosts, through a web proxy that runs outside the sandbox.
	Network bool
	Allow   *AllowList

	// ShareNetwork puts a fork in this sandbox's network if any process is running
	// here, so that it reaches their ports. A paused sandbox runs until that fork is
	// closed. A fork that is not given Network never joins a sandbox that has it.
	ShareNetwork bool

	// Boot applies the rest of the image's settings, as Harbor does: its ENTRYPOINT
	// runs in the background with the command "sh -c 'sleep infinity'", Start waits
	// for its HEALTHCHECK, and a build heeds the SHELL and ONBUILD of its base.
	Boot bool

	// Compose, if set, adds to this Spec and starts the file's other services beside it.
	// It implies Boot and, if there are any, ShareNetwork.
	Compose *Compose

	// Upload is a folder of the host whose content is copied to the working folder.
	Upload string

	// Folders are made, for any user to write in, before the entrypoint starts. They are
	// absolute paths. Only a back end whose sandboxes are a [Group] need make them.
	Folders []string

	// Mounts are files and folders of the host that commands can read and run.
	Mounts []Mount

	// Limits are applied where the host grants them, and Info.Enforced says
	// which were. With StrictLimits, one that cannot be applied is an error.
	Limits       Limits
	StrictLimits bool

	// Run labels the sandbox with the run that owns it. See [Sweeper].
	Run string
}

// An AllowList names the hosts that a sandbox may reach, on any port.
type AllowList struct {
	// Hosts holds names, patterns such as "*.example.com", IP addresses, CIDR
	// ranges, or [AnyHost]. No name but "localhost" leads to the host's own addresses.
	Hosts []string
}

// AnyHost in an [AllowList] matches every host but the one that runs the sandbox.
const AnyHost = "*"

// Compose names a Compose file. Its service "main" is the sandbox itself.
type Compose struct {
	File string

	// Root is the folder of the host from which the file may build and copy. The
	// default is the file's own.
	Root string

	// Vars and Spec.Env are the variables that the file can read. The host's are not.
	Vars map[string]string
}

// A Mount shows a file or folder of the host inside a sandbox, read-only. Nothing
// is copied, so its size adds nothing to a start or a fork. It is for commands:
// CopyIn and CopyOut need not reach below its Target.
type Mount struct {
	// Source is the path on the host. Everything below it is exposed, sockets
	// included, so it must hold no secret. Links below it resolve in the sandbox.
	Source string

	// Target is an absolute path in the sandbox, which is created if need be. No
	// Target may hold another. Commands can rename the folders above it, so one
	// directly below "/" is safest.
	Target string
}

// HostImage is the reference of the image made of the host's own /usr.
const HostImage = "host"

// Image says which files a sandbox starts with: a ready image or a build.
type Image struct {
	// Ref names a ready image. When it is set, nothing is built.
	Ref string

	// Context is a host folder that holds a Dockerfile. Builds are cached by
	// content.
	Context      string
	BuildTimeout time.Duration // zero means no limit

	// Sources replaces image references, in Ref and in FROM lines, such as
	// "python:3.12-slim" by [HostImage].
	Sources map[string]string
}

// Limits bounds a sandbox's resources. A zero field means no limit.
type Limits struct {
	MemoryMB int
	Pids     int
	CPUs     float64

	// StorageMB bounds what the sandbox writes. That is measured from time to time,
	// and every process is killed if it has grown beyond the limit.
	StorageMB int
}

// Info describes a running sandbox.
type Info struct {
	Kind        string // "namespace", "containerd" or "docker"
	ImageDigest string // "sha256:" and the digest of the image's content
	WorkDir     string
	Network     bool   // it reaches something outside
	Enforced    Limits // the limits that are really in force

	// AllowedHosts is the [AllowList] in force, with a space between its hosts.
	AllowedHosts string

	SharesNetwork bool // as Spec.ShareNetwork asks
}

// DefaultMaxOutput is how many bytes of each stream a Result keeps by default.
const DefaultMaxOutput = 1 << 20

// Command is a program to run in a sandbox.
type Command struct {
	// Args is the program, looked up in the sandbox's PATH, and its arguments.
	// No shell reads them. A program that cannot be started exits 126 or 127.
	Args []string

	// Dir, User and Env override the sandbox's defaults.
	Dir  string
	User string
	Env  map[string]string

	// Stdin is the program's input; nil means empty. Exec does not wait for a
	// Read that is under way when the program ends.
	Stdin io.Reader

	Timeout time.Duration // zero means no limit

	// MaxOutput bounds the bytes kept of each stream. Zero means
	// [DefaultMaxOutput].
	MaxOutput int

	// Combined sends standard error to Result.Stdout, in the order written.
	Combined bool
}

// Result is how a command ended.
type Result struct {
	ExitCode       int // 128 plus the signal's number if one killed it
	TimedOut       bool
	Stdout, Stderr Output
}

// Output is a stream clipped to a fixed size. Head holds all of a stream that
// fits; of a longer one, Head and Tail hold the two ends.
type Output struct {
	Head, Tail []byte
	Omitted    int64 // bytes dropped between Head and Tail
}

// String returns the stream as text, with a line that marks any gap.
func (o Output) String() string {
	if o.Omitted == 0 {
		return string(o.Head) + string(o.Tail)
	}
	return fmt.Sprintf("%s\n[%d bytes omitted]\n%s", o.Head, o.Omitted, o.Tail)
}
