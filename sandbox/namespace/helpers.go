//go:build linux

package namespace

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay-eval/assay/sandbox/namespace/internal/helper"
)

var errNoJanitor = errors.New("lost contact with the process " + helper.JanitorName)

// A helper takes 2 to 5 MB and five threads.
const (
	idlePerCPU = 4   // bounds the helpers that wait
	crowd      = 512 // the helpers in service beyond which sandboxes sleep between calls
)

// A resident is a helper process. It serves one sandbox at a time.
type resident struct {
	process *os.Process
	socket  *os.File
	network bool          // it is in the host's network, which it cannot leave or rejoin
	alive   *atomic.Int64 // counts it
}

// kill returns when the helper has died, which the kernel reports only after the
// death of every process in its sandbox.
func (r *resident) kill() {
	_ = r.process.Kill()
	_, _ = r.process.Wait()
	_ = r.socket.Close()
	r.alive.Add(-1)
}

// serve hands it a sandbox's end of its control socket.
func (r *resident) serve(control int) error {
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: "/", Err: err}
	}
	defer unix.Close(root)
	return pass(r.socket, control, root)
}

// cleared waits for the helper to say that nothing of its last sandbox is left, and
// whether its network is fit for another.
func (r *resident) cleared(within time.Duration) (fit bool, err error) {
	_ = r.socket.SetReadDeadline(time.Now().Add(within))
	var reply helper.Reply
	err = helper.NewConn(r.socket).Receive(&reply)
	return err == nil && reply.Value == 1, err
}

// helpers keeps a few residents between sandboxes. Starting one is starting this
// whole program, and costs as much as all the rest of a sandbox.
type helpers struct {
	janitor *os.File
	users   idMaps
	crowd   int
	alive   atomic.Int64

	mu   sync.Mutex
	idle map[bool][]*resident // by network; nil once closed
}

// assign hands a new sandbox's end of its control socket to a resident: a new one
// in the network namespace joined, if that is set.
func (h *helpers) assign(control int, network bool, joined *os.File) (*resident, error) {
	for joined == nil {
		r := h.take(network)
		if r == nil {
			break
		}
		if r.serve(control) == nil {
			return r, nil
		}
		r.kill() // something else killed it while it waited
	}
	r, err := h.launch(network, joined)
	if err != nil {
		return nil, err
	}
	if err := r.serve(control); err != nil {
		r.kill()
		return nil, fmt.Errorf("the sandbox's first process ended while starting: %w", err)
	}
	return r, nil
}

func (h *helpers) take(network bool) *resident {
	h.mu.Lock()
	defer h.mu.Unlock()
	idle := h.idle[network]
	if len(idle) == 0 {
		return nil
	}
	h.idle[network] = idle[1:]
	return idle[0]
}

func (h *helpers) launch(network bool, joined *os.File) (*resident, error) {
	socket, remote, err := socketPair()
	if err != nil {
		return nil, err
	}
	r := &resident{socket: socket, network: network, alive: &h.alive}
	if r.process, err = h.askJanitor(helper.NewConn(socket), remote, network, joined); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	h.alive.Add(1)
	return r, nil
}

// addIdle starts an idle resident with no network, unless so many are alive. It may go
// beyond idlePerCPU, and then none that retires is kept until the surplus has been used.
func (h *helpers) addIdle(most int) {
	if h.alive.Load() >= int64(most) {
		return
	}
	if r, err := h.launch(false, nil); err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.idle[false] = append(h.idle[false], r)
	}
}

// serving returns how many residents have a sandbox.
func (h *helpers) serving() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return int(h.alive.Load()) - len(h.idle[false]) - len(h.idle[true])
}

func (h *helpers) askJanitor(conn *helper.Conn, remote int, network bool, joined *os.File) (*os.Process, error) {
	err := conn.Send(&helper.Launch{Network: network, UIDs: nested(h.users.uids), GIDs: nested(h.users.gids), SetGroups: h.users.many})
	if err == nil && joined != nil {
		err = pass(h.janitor, remote, int(joined.Fd()))
	} else if err == nil {
		err = pass(h.janitor, remote)
	}
	_ = unix.Close(remote)
	var reply helper.Reply
	if err == nil {
		err = conn.Receive(&reply)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s", errNoJanitor, withLimit(err).Error())
	}
	if err := reply.Err(); err != nil {
		return nil, fmt.Errorf("creating namespaces: %w", err)
	}
	return os.FindProcess(reply.Value)
}

// wanted reports whether there is room for another idle resident.
func (h *helpers) wanted(network bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.hasRoom(network)
}

func (h *helpers) hasRoom(network bool) bool {
	return h.idle != nil && len(h.idle[network]) < idlePerCPU*runtime.GOMAXPROCS(0)
}

// retire takes back a resident whose control socket has been closed, and returns
// when its sandbox is gone. One that does not clear up, or not soon, is killed.
func (h *helpers) retire(r *resident) {
	if fit, _ := r.cleared(time.Second); !fit || !h.keep(r) {
		r.kill()
	}
}

func (h *helpers) keep(r *resident) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.hasRoom(r.network) {
		return false
	}
	h.idle[r.network] = append(h.idle[r.network], r)
	return true
}

func (h *helpers) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range slices.Concat(h.idle[false], h.idle[true]) {
		r.kill()
	}
	h.idle = nil
}
