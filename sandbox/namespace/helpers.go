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
	idlePerCPU = 4                // bounds the helpers that wait for good
	linger     = 10 * time.Second // the longest that any others wait
	crowd      = 512              // the helpers in service beyond which sandboxes sleep between calls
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

// helpers keeps residents between sandboxes. Starting one is starting this whole
// program, and costs as much as all the rest of a sandbox. Attempts come and go in
// waves, so all are kept for a while, which takes no more memory than the last wave did.
type helpers struct {
	janitor *os.File
	users   idMaps
	crowd   int
	linger  time.Duration
	alive   atomic.Int64

	ending sync.Mutex // held while idle residents die, and taken before mu

	mu       sync.Mutex
	idle     map[bool][]*resident // by network; nil once closed
	trimming *time.Timer          // nil unless a trim is due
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
	h.idle[network] = idle[:len(idle)-1]
	return idle[len(idle)-1] // the likeliest to be in the processor's cache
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

// addIdle starts an idle resident with no network, unless so many are alive.
func (h *helpers) addIdle(most int) {
	if h.alive.Load() >= int64(most) {
		return
	}
	if r, err := h.launch(false, nil); err == nil && !h.keep(r) {
		r.kill()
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

// open reports whether residents are still kept.
func (h *helpers) open() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.idle != nil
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
	if h.idle == nil {
		return false
	}
	h.idle[r.network] = append(h.idle[r.network], r)
	if len(h.idle[r.network]) > idleForGood() && h.trimming == nil {
		h.trimming = time.AfterFunc(h.linger, h.trim)
	}
	return true
}

func idleForGood() int { return idlePerCPU * runtime.GOMAXPROCS(0) }

// trim ends all but a few of the idle residents.
func (h *helpers) trim() {
	h.ending.Lock()
	defer h.ending.Unlock()
	var surplus []*resident
	h.mu.Lock()
	for network, idle := range h.idle {
		kept := min(len(idle), idleForGood())
		h.idle[network], surplus = idle[:kept], append(surplus, idle[kept:]...)
	}
	h.trimming = nil
	h.mu.Unlock()
	killAll(surplus)
}

func (h *helpers) close() {
	h.ending.Lock()
	defer h.ending.Unlock()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.trimming != nil {
		h.trimming.Stop()
	}
	killAll(slices.Concat(h.idle[false], h.idle[true]))
	h.idle = nil
}

// killAll has the residents die together.
func killAll(residents []*resident) {
	for _, r := range residents {
		_ = r.process.Kill()
	}
	for _, r := range residents {
		r.kill()
	}
}
