package admit

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// containers defaults and checks the resources and host ports of all containers.
func containers(spec *corev1.PodSpec) *field.Error {
	if err := containerList("containers", &spec.Containers, spec.HostNetwork); err != nil {
		return err
	}
	if err := checkHostPorts(spec); err != nil {
		return err
	}
	if err := containerList("initContainers", &spec.InitContainers, spec.HostNetwork); err != nil {
		return err
	}
	return each("initContainers", spec.InitContainers, checkInitContainer)
}

func containerList(name string, list *[]corev1.Container, hostNetwork bool) *field.Error {
	owned := false
	for i := range *list {
		resources, ports := (*list)[i].Resources, (*list)[i].Ports
		changed, err := containerResources(&resources)
		if err != nil {
			return at(under(err, "resources"), name, i)
		}
		if defaultHostPorts(&ports, hostNetwork) || changed {
			own(list, &owned)
			(*list)[i].Resources, (*list)[i].Ports = resources, ports
		}
	}
	return nil
}

// defaultHostPorts replaces *ports with a copy if a host port lacks a default.
func defaultHostPorts(ports *[]corev1.ContainerPort, hostNetwork bool) (changed bool) {
	for i, p := range *ports {
		if hostNetwork && p.HostPort == 0 {
			p.HostPort = p.ContainerPort
		}
		if p.HostPort == 0 {
			continue
		}
		if p.Protocol == "" {
			p.Protocol = corev1.ProtocolTCP
		}
		if p != (*ports)[i] {
			own(ports, &changed)
			(*ports)[i] = p
		}
	}
	return changed
}

// checkHostPorts checks the regular containers, which run together.
func checkHostPorts(spec *corev1.PodSpec) *field.Error {
	taken := hostPorts{}
	for i := range spec.Containers {
		if err := taken.claim(spec.Containers[i].Ports, spec.HostNetwork); err != nil {
			return at(err, "containers", i)
		}
	}
	return nil
}

// checkInitContainer takes its ports alone, even for a sidecar, as the server does.
func checkInitContainer(c *corev1.Container) *field.Error {
	if err := (hostPorts{}).claim(c.Ports, false); err != nil || c.RestartPolicy == nil {
		return err
	}
	return oneOf("restartPolicy", *c.RestartPolicy,
		corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyOnFailure, corev1.ContainerRestartPolicyNever)
}

// hostPorts is a set of ports, with only their host fields filled in.
type hostPorts map[corev1.ContainerPort]bool

func (taken hostPorts) claim(ports []corev1.ContainerPort, hostNetwork bool) *field.Error {
	return each("ports", ports, func(p *corev1.ContainerPort) *field.Error {
		if p.HostPort == 0 {
			return nil
		}
		port := corev1.ContainerPort{HostIP: p.HostIP, HostPort: p.HostPort, Protocol: p.Protocol}
		switch {
		case p.HostPort < 0 || p.HostPort > math.MaxUint16:
			return invalid("hostPort", p.HostPort, "must be from 1 to 65535")
		case hostNetwork && p.HostPort != p.ContainerPort:
			return invalid("hostPort", p.HostPort, "must equal containerPort in a hostNetwork pod")
		case taken[port]:
			return invalid("hostPort", p.HostPort, "is used twice in this pod")
		}
		taken[port] = true
		return oneOf("protocol", p.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
	})
}
