package guest

import (
	"os"

	"golang.org/x/sys/unix"
)

// The names under which the executable is started again.
const (
	InitName    = "assay-sandbox"
	JanitorName = "assay-sandbox-janitor"
)

// ControlFD is a packet socket to the host. A Config arrives on standard input,
// and a Reply to it leaves on standard output. After that, each packet on the
// socket carries four descriptors: a stream for one Request and its Reply, and
// that request's input, output and error. Closing the stream cancels the
// request, and closing the socket ends the sandbox.
const ControlFD = 3

// Config describes the sandbox to set up. Its paths are the host's.
type Config struct {
	Dir      string   // the sandbox's own folder
	Layers   []string // the image, topmost first
	HostUsr  bool     // whether the host's /usr lies beneath the image's
	CopyFrom string   // the folder of the sandbox to fork
	WorkDir  string
	Resolver []byte // resolv.conf, if the sandbox has the network
	Network  bool
	Threads  []string // cgroup v1 "tasks" files for commands to join
	Seccomp  []unix.SockFilter
}

// The parts of a layer, and of a sandbox's changes.
const (
	Changes  = "changes" // the layer that a sandbox writes, inside Config.Dir
	RootPart = "root"
	UsrPart  = "usr" // lies over the host's /usr
)

// Op is what a request asks for.
type Op int

// The operations.
const (
	Exec Op = iota
	CopyIn
	CopyOut
)

// Request is one operation.
type Request struct {
	Op   Op
	Path string // the folder to run in or unpack under, or the file to archive
	Args []string
	Env  map[string]string
	User string
}

// Reply is how a request ended.
type Reply struct {
	ExitCode int
	Killed   bool // it was cancelled before it ended
	Error    string
	NotExist bool
}

func init() {
	if len(os.Args) == 0 {
		return
	}
	switch os.Args[0] {
	case InitName:
		// Anywhere but in a new PID namespace, the setup would harm the host.
		if os.Getpid() == 1 {
			serve()
		}
		os.Exit(0)
	case JanitorName:
		janitor(os.Args[1])
		os.Exit(0)
	}
}
