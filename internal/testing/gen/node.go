package gen

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

const (
	diskKey  = "disk"
	coresKey = "example.com/cores"
)

var (
	zone   = oneOf("z1", "z1", "z1", "z2", "z2", "z2", "z3", "")
	region = oneOf("r1", "r1", "r1", "r2")
	disk   = oneOf("ssd", "ssd", "hdd", "")
	// Selectors, labels and tolerations each accept a different part of these as integers.
	oddNumber = oneOf("007", "-5", "+5", "-0", "0", "1.5", "", "9223372036854775807", "9223372036854775808", "-9223372036854775808")
)

func number(t *rapid.T) string {
	if chance(t, 15) {
		return oddNumber(t)
	}
	return pick(t, "2", "4", "7", "16")
}

// NodeName draws one of the names that Cluster gives to its nodes.
func NodeName() *rapid.Generator[string] { return rapid.Custom(nodeName) }

func nodeName(t *rapid.T) string { return "n" + strconv.Itoa(below(t, maxNodes)) }

// Node draws a node. Its hostname label may be missing, empty or another node's.
func Node() *rapid.Generator[*corev1.Node] {
	return rapid.Custom(func(t *rapid.T) *corev1.Node { return node(t, nodeName(t)) })
}

func node(t *rapid.T, name string) *corev1.Node {
	n := &corev1.Node{ObjectMeta: stored("", name)}
	n.Labels = nodeLabels(t, name)
	n.Spec.Unschedulable = chance(t, 6)
	n.Spec.Taints = some(t, 20, 3, taint)
	for _, soft := range some(t, 25, 3, taint) {
		soft.Effect = corev1.TaintEffectPreferNoSchedule
		n.Spec.Taints = append(n.Spec.Taints, soft)
	}
	n.Status.Allocatable = allocatable(t)
	n.Status.Images, n.Status.DeclaredFeatures = nodeImages(t), declaredFeatures(t)
	return n
}

func nodeLabels(t *rapid.T, name string) map[string]string {
	set := map[string]string{corev1.LabelHostname: name}
	maybe := func(percent float64, key string, value func(*rapid.T) string) {
		if chance(t, percent) {
			set[key] = value(t)
		}
	}
	if chance(t, 7) {
		delete(set, corev1.LabelHostname)
	}
	maybe(12, corev1.LabelHostname, oneOf("n0", "n0", "n1", ""))
	maybe(88, corev1.LabelTopologyZone, zone)
	maybe(75, corev1.LabelTopologyRegion, region)
	maybe(10, corev1.LabelFailureDomainBetaZone, zone)
	maybe(5, corev1.LabelFailureDomainBetaRegion, region)
	maybe(75, diskKey, disk)
	maybe(80, coresKey, number)
	return set
}

func topologyKey(t *rapid.T) string {
	if chance(t, 3) {
		return pick(t, "rack", "")
	}
	return pick(t, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelHostname,
		corev1.LabelTopologyZone, corev1.LabelTopologyZone, corev1.LabelTopologyZone, corev1.LabelTopologyRegion, diskKey)
}
