package compose

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

var hostLetters = regexp.MustCompile(`^[\w.-]+$`)

func isHostName(name string) bool { return len(name) <= 253 && hostLetters.MatchString(name) }

// connect gives a service its names and its way out.
func (r *reader) connect(c types.ServiceConfig, s *Service) {
	switch mode := c.NetworkMode; {
	case mode == "none":
		s.Alone = true
	case mode != "" && mode != "bridge" && mode != "default" && !strings.HasPrefix(mode, "service:"):
		r.refuse(keyOf(c, "network_mode"), "%q would open the host's networks to the sandbox", mode)
	}
	networks := r.networksOf(c)
	s.Internal = s.Alone || !slices.ContainsFunc(networks, func(name string) bool { return !r.project.Networks[name].Internal })
	s.Names = []string{c.Name, c.Hostname, c.ContainerName}
	for name, n := range c.Networks {
		if n != nil && cmp.Or(n.Ipv4Address, n.Ipv6Address) != "" {
			r.refuse(keyOf(c, "networks."+name), "a service cannot have a fixed address; reach it by name")
		} else if n != nil {
			s.Names = append(s.Names, n.Aliases...)
		}
	}
	for _, other := range r.project.Services {
		for _, link := range other.Links {
			if name, alias, _ := strings.Cut(link, ":"); name == c.Name {
				s.Names = append(s.Names, alias)
			}
		}
	}
	slices.Sort(s.Names)
	s.Names = slices.DeleteFunc(slices.Compact(s.Names), func(name string) bool { return !isHostName(name) })
	s.ExtraHosts = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.ExtraHosts)) {
		for _, address := range c.ExtraHosts[name] {
			if parsed, err := netip.ParseAddr(address); err != nil || parsed.Zone() != "" || !isHostName(name) {
				r.refuse(keyOf(c, "extra_hosts"), "%q must be a name with an IP address, not %q: a sandbox cannot reach the host", name, address)
			}
			s.ExtraHosts[name] = address
		}
	}
}

func (r *reader) networksOf(c types.ServiceConfig) []string {
	if other, ok := strings.CutPrefix(c.NetworkMode, "service:"); ok {
		return r.networksOf(r.project.Services[other]) // it depends on that one, so this ends
	}
	if len(c.Networks) == 0 {
		return []string{"default"}
	}
	return slices.Sorted(maps.Keys(c.Networks))
}

// checkNetworks refuses what one network for all services cannot give: two of them
// on one port, and one that is hidden from the main service.
func (r *reader) checkNetworks(p *Project) {
	for _, name := range slices.Sorted(maps.Keys(r.project.Networks)) {
		if n := r.project.Networks[name]; bool(n.External) || n.Driver != "" && n.Driver != "bridge" {
			r.refuse("networks."+name, "an external network, or a driver other than bridge, would open the host's networks to the sandbox")
		}
	}
	main, owners := r.project.Services[Main], map[string]string{}
	for _, s := range p.Services {
		c := r.project.Services[s.Name]
		if s.Alone {
			continue
		}
		if main.NetworkMode != "none" && !slices.ContainsFunc(r.networksOf(c), func(n string) bool { return slices.Contains(r.networksOf(main), n) }) {
			r.refuse(keyOf(c, "networks"), "all services share one network, so this one cannot be hidden from main")
		}
		for _, port := range ports(c) {
			if other, taken := owners[port]; taken && other != s.Name {
				r.refuse(keyOf(c, "expose"), "all services share one network, and %s listens on port %s too", other, port)
			}
			owners[port] = s.Name
		}
	}
}

func ports(c types.ServiceConfig) []string {
	var all []string
	for _, p := range c.Ports {
		all = append(all, fmt.Sprint(p.Target, "/", cmp.Or(p.Protocol, "tcp")))
	}
	for _, p := range c.Expose {
		number, protocol, _ := strings.Cut(p, "/")
		all = append(all, number+"/"+cmp.Or(protocol, "tcp"))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
