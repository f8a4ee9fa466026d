package guest

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// MaxID is the highest user or group ID in a sandbox that root started. Anyone
// else's has ID 0 alone.
const MaxID = 65535

type account struct {
	credential *syscall.Credential // nil for root
	dir        string
}

func (a account) home() string {
	switch {
	case a.dir != "":
		return a.dir
	case a.credential == nil:
		return "/root"
	}
	return "/"
}

// lookUpUser reads "user" or "user:group", each a name or a number, as Docker does.
func lookUpUser(spec string) (account, error) {
	if spec == "" || spec == "0" || spec == "root" {
		return account{}, nil
	}
	name, group, hasGroup := strings.Cut(spec, ":")
	a, groups := account{credential: &syscall.Credential{}}, database("/etc/group", 4)
	uid, entry, err := find(database("/etc/passwd", 6), name)
	if err != nil {
		return a, fmt.Errorf("user %w", err)
	}
	a.credential.Uid = uid
	if entry != nil {
		a.credential.Gid, _ = number(entry[3])
		a.dir, name = entry[5], entry[0]
	}
	if hasGroup {
		if a.credential.Gid, _, err = find(groups, group); err != nil {
			return a, fmt.Errorf("group %w", err)
		}
	}
	for _, g := range groups {
		if gid, ok := number(g[2]); ok && !hasGroup && slices.Contains(strings.Split(g[3], ","), name) {
			a.credential.Groups = append(a.credential.Groups, gid)
		}
	}
	switch {
	case a.credential.Uid == 0 && a.credential.Gid == 0:
		a.credential = nil
	case singleUser():
		return a, fmt.Errorf("cannot run as user %q: a namespace sandbox has more than one user only when root starts it; run as root, or use the docker or containerd sandbox", spec)
	case max(a.credential.Uid, a.credential.Gid) > MaxID:
		return a, fmt.Errorf("cannot run as user %q: IDs end at %d", spec, MaxID)
	}
	return a, nil
}

func singleUser() bool {
	mapping, _ := os.ReadFile("/proc/self/uid_map")
	fields := strings.Fields(string(mapping))
	return len(fields) == 3 && fields[2] == "1"
}

func number(s string) (uint32, bool) {
	n, err := strconv.ParseUint(s, 10, 32)
	return uint32(n), err == nil
}

// find returns the ID for a name or number, and its entry if it has one.
func find(entries [][]string, name string) (uint32, []string, error) {
	for _, entry := range entries {
		if id, ok := number(entry[2]); ok && (entry[0] == name || entry[2] == name) {
			return id, entry, nil
		}
	}
	if id, ok := number(name); ok {
		return id, nil, nil
	}
	return 0, nil, fmt.Errorf("%q does not exist in the image", name)
}

// database returns the lines of a file that have enough fields. A command may
// have made it a pipe, or endless.
func database(path string, fields int) (entries [][]string) {
	f, err := openRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	for line := range strings.SplitSeq(string(text), "\n") {
		if entry := strings.Split(line, ":"); len(entry) >= fields {
			entries = append(entries, entry)
		}
	}
	return entries
}

func openRegular(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return f, nil
}
