// Package ports holds the rule of host ports.
package ports

import (
	"cmp"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/store"
)

const (
	wildcard = "0.0.0.0" // "::" is not one
	anyIP    = ""        // lists a port's users whatever their address
)

// A port is a host port with its defaults filled in.
type port struct {
	ip       string
	protocol corev1.Protocol
	number   int32
}

// String returns the port as in "8080/TCP" or "10.0.0.1:53/UDP".
func (p port) String() string {
	s := strconv.Itoa(int(p.number))
	if p.ip != wildcard {
		s = net.JoinHostPort(p.ip, s)
	}
	return s + "/" + string(p.protocol)
}

// portsOf returns the host ports that a pod holds while it runs.
func portsOf(spec *corev1.PodSpec) (ports []port) {
	add := func(c *corev1.Container) {
		for i := range c.Ports {
			if p := &c.Ports[i]; p.HostPort > 0 {
				ports = append(ports, port{cmp.Or(p.HostIP, wildcard), cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort})
			}
		}
	}
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range spec.Containers {
		add(&spec.Containers[i])
	}
	return ports
}

// holders lists the pods that hold each port.
var holders = store.NewTable((*cow.Sets[port]).Fork)

// rivals returns the sets of pods that clash with p on the same node.
func rivals(s *store.Store, p port) [2]*cow.Set {
	t := holders.In(s)
	if p.ip == wildcard {
		return [2]*cow.Set{t.Get(port{anyIP, p.protocol, p.number}), t.Get(port{})}
	}
	return [2]*cow.Set{t.Get(p), t.Get(port{wildcard, p.protocol, p.number})}
}
