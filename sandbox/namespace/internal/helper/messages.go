//go:build linux

package helper

import "syscall"

// The names under which the host program runs itself.
const (
	InitName    = "assay-sandbox-init"
	JanitorName = "assay-sandbox-janitor"
)

// Hostname is every sandbox's host name.
const Hostname = "sandbox"

// Launch is the first message on a helper's socket, which the janitor answers
// with the ID of the helper that it has started. If a network namespace came along
// with the socket, the helper starts in that.
type Launch struct {
	Network    bool
	UIDs, GIDs []syscall.SysProcIDMap
	SetGroups  bool
}

func (l *Launch) fields(c *codec) {
	idMap := func(c *codec, m *syscall.SysProcIDMap) {
		number(c, &m.ContainerID)
		number(c, &m.HostID)
		number(c, &m.Size)
	}
	flag(c, &l.Network)
	list(c, &l.UIDs, idMap)
	list(c, &l.GIDs, idMap)
	flag(c, &l.SetGroups)
}

// Setup is the first message on a sandbox's control socket. Its paths are the host's.
type Setup struct {
	Dir     string // the sandbox's own folder, which gains Upper unless it has it
	Mounts  []Mount
	Binds   []Bind
	Network bool   // the helper's network is the host's or another sandbox's
	Seccomp string // a BPF program, as the kernel takes it

	WorkDir string // a path in the sandbox
	LastPID int    // after which process IDs go on

	// Clone, if set, is another sandbox's Upper to start from. MayStack says that
	// it will not change while this sandbox lasts.
	Clone    string
	MayStack bool

	// Commands join these: the tasks files of version 1 cgroups, or the folder
	// of a version 2 cgroup.
	CgroupTasks []string
	CgroupDir   string
}

// The bits of the Value that answers a Setup.
const (
	HasWorkDir = 1 << iota // WorkDir is a folder
	Stacked                // Clone has become a layer, as by [Stack]
)

// Upper is the folder of Setup.Dir that holds what the sandbox has written: one
// folder for each mount, named by its index. It can serve as a layer later.
const Upper = "upper"

// A Mount is one overlay file system. The first is the root.
type Mount struct {
	Target string
	Lower  []string // topmost first
}

// A Bind is a file or folder of the host that is mounted.
type Bind struct {
	Source, Target string
	Writable       bool
}

func (s *Setup) fields(c *codec) {
	text(c, &s.Dir)
	text(c, &s.Clone)
	flag(c, &s.MayStack)
	number(c, &s.LastPID)
	list(c, &s.Mounts, func(c *codec, m *Mount) {
		text(c, &m.Target)
		list(c, &m.Lower, text)
	})
	list(c, &s.Binds, func(c *codec, b *Bind) {
		text(c, &b.Source)
		text(c, &b.Target)
		flag(c, &b.Writable)
	})
	flag(c, &s.Network)
	text(c, &s.Seccomp)
	text(c, &s.WorkDir)
	list(c, &s.CgroupTasks, text)
	text(c, &s.CgroupDir)
}

// An Op is what a Request asks for.
type Op int

// The operations.
const (
	OpExec      Op = iota // run Args in Path, on the three descriptors that came along
	OpKill                // kill every process of the command with this Tag
	OpPut                 // write the entries that follow under Path
	OpPutLayer            // as OpPut, by the rules of an image layer
	OpGet                 // send Path as entries
	OpPause               // stop every process
	OpResume              // let them go on
	OpQuiesce             // kill every process, and remove the files in Args
	OpListen              // send a listener on loopback over the socket that came along
	OpNetwork             // send the network namespace over the socket that came along
	OpRunning             // answer 1 if any process is running
	OpOnlyFiles           // answer the last process ID if the sandbox holds nothing but files
)

// A Request opens an exchange. Each has a socket of its own, which the host
// passes over the control socket.
type Request struct {
	Op        Op
	Path      string
	Tag       int // positive, and unique to a command
	Args, Env []string
	UID, GID  uint32
	Groups    []uint32
}

func (r *Request) fields(c *codec) {
	number(c, &r.Op)
	text(c, &r.Path)
	number(c, &r.Tag)
	list(c, &r.Args, text)
	list(c, &r.Env, text)
	number(c, &r.UID)
	number(c, &r.GID)
	list(c, &r.Groups, number)
}

// A Kind is the type of an Entry.
type Kind int

// The kinds of entry.
const (
	End Kind = iota // closes a series of entries
	File
	Dir
	Symlink
	Hardlink
	FIFO
	Whiteout // removes Name
	Opaque   // empties the folder Name of what earlier layers put there
)

// An Entry describes one file. Size bytes follow one of kind File.
type Entry struct {
	Kind       Kind
	Name, Link string
	Mode       uint32
	UID, GID   int
	Size       int64
	Sec, Nsec  int64 // the time of modification
}

func (e *Entry) fields(c *codec) {
	number(c, &e.Kind)
	text(c, &e.Name)
	text(c, &e.Link)
	number(c, &e.Mode)
	number(c, &e.UID)
	number(c, &e.GID)
	number(c, &e.Size)
	number(c, &e.Sec)
	number(c, &e.Nsec)
}
