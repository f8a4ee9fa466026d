// Package privatehost tells a model that its user serves from a hosted one.
package privatehost

import (
	"net/netip"
	"strings"
)

// Is reports whether a host, in lower case, is this machine or one on a
// private network.
func Is(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified()
	}
	return host != "" && (!strings.Contains(host, ".") || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".internal"))
}
