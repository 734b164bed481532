// Package ports is the rule logic of host ports.
package ports

import (
	"cmp"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
)

const (
	wildcard = "0.0.0.0" // "::" is not one
	anyIP    = ""        // lists a port's users whatever their address
)

// A Port is a host port with its defaults filled in. It is a plain value.
type Port struct {
	IP       string
	Protocol corev1.Protocol
	Number   int32
}

// String returns the port as in "8080/TCP" or "10.0.0.1:53/UDP".
func (p Port) String() string {
	s := strconv.Itoa(int(p.Number))
	if p.IP != wildcard {
		s = net.JoinHostPort(p.IP, s)
	}
	return s + "/" + string(p.Protocol)
}

// Of returns the host ports that a pod holds while it runs.
func Of(spec *corev1.PodSpec) (ports []Port) {
	add := func(c *corev1.Container) {
		for i := range c.Ports {
			if p := &c.Ports[i]; p.HostPort > 0 {
				ports = append(ports, Port{cmp.Or(p.HostIP, wildcard), cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort})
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

// A Table lists the pods that hold each port. The zero value is empty. It is
// safe for concurrent reads; Fork counts as a write.
type Table struct {
	holders cow.Sets[Port]
}

// Fork returns an independent copy.
func (t *Table) Fork() Table { return Table{t.holders.Fork()} }

// Put records that a pod holds all its ports, or none.
func (t *Table) Put(pod int, ports []Port, holds bool) {
	for _, p := range ports {
		t.holders.Put(p, pod, holds)
		p.IP = anyIP
		t.holders.Put(p, pod, holds)
	}
}

// Rivals returns the sets of pods that clash with p on the same node.
func (t *Table) Rivals(p Port) [2]*cow.Set {
	if p.IP == wildcard {
		return [2]*cow.Set{t.holders.Get(Port{anyIP, p.Protocol, p.Number}), t.holders.Get(Port{})}
	}
	return [2]*cow.Set{t.holders.Get(p), t.holders.Get(Port{wildcard, p.Protocol, p.Number})}
}

// Filter removes the nodes where one of the ports is taken.
func (t *Table) Filter(q *index.Query, ports []Port, nodes bitset.Set) {
	defer q.Release(q.Mark())
	taken := q.Borrow(nil)
	for _, p := range ports {
		for _, rivals := range t.Rivals(p) {
			q.SelectSetOn(rivals, nodes)
			q.AddHosts(taken)
		}
	}
	nodes.AndNot(taken)
}
