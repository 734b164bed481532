package workload

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	poolLabel     = "karpenter.sh/nodepool"
	capacityLabel = "karpenter.sh/capacity-type"
	familyLabel   = "karpenter.k8s.aws/instance-family"
	coresLabel    = "karpenter.k8s.aws/instance-cpu"
	gpuResource   = "nvidia.com/gpu"

	zones      = 3
	maxPods    = 110
	mostLabels = 87
)

// A pool is a group of nodes of one machine type.
type pool struct {
	name, family string
	percent      int // of all nodes
	cores, gib   int64
	labels       int
	daemons      int // the pool runs this many of the DaemonSets
	capacity     string
	taint        corev1.TaintEffect // of its "dedicated" taint, if it has one
}

var pools = [...]pool{
	{"general", "m6i", 28, 32, 128, 22, 6, "on-demand", ""},
	{"general-small", "m6i", 16, 16, 64, 14, 5, "on-demand", ""},
	{"compute", "c6i", 14, 32, 64, 27, 6, "on-demand", ""},
	{"memory", "r6i", 10, 48, 384, 31, 7, "reserved", ""},
	{"edge", "t3", 8, 8, 32, 18, 4, "on-demand", ""},
	{"spot", "m5", 10, 32, 128, 24, 6, "spot", corev1.TaintEffectPreferNoSchedule},
	{"batch", "c6i", 10, 64, 128, 35, 7, "spot", corev1.TaintEffectNoSchedule},
	{"gpu", "g5", 4, 48, 192, 41, 8, "on-demand", corev1.TaintEffectNoSchedule},
}

// The last two pools admit only pods that tolerate them.
const (
	batchPool = len(pools) - 2
	gpuPool   = len(pools) - 1
)

func (p *pool) toleration() corev1.Toleration {
	return corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpEqual, Value: p.name, Effect: p.taint}
}

// size is an amount of the two main resources.
type size struct{ milliCPU, mebibytes int64 }

func (s size) list() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(s.milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(s.mebibytes<<20, resource.BinarySI),
	}
}

func (s size) plus(t size) size  { return size{s.milliCPU + t.milliCPU, s.mebibytes + t.mebibytes} }
func (s size) minus(t size) size { return size{s.milliCPU - t.milliCPU, s.mebibytes - t.mebibytes} }

// allocatable is what the kubelet and the system leave to pods.
func (p *pool) allocatable() size { return size{p.cores*1000 - 110, p.gib*1024 - 2800} }

type node struct{ pool, zone uint8 }

func (c *Cluster) planNodes() {
	n := c.config.Nodes
	c.nodes = make([]node, 0, n)
	percent := 0
	for p := range pools {
		percent += pools[p].percent
		for len(c.nodes) < n*percent/100 {
			c.nodes = append(c.nodes, node{pool: uint8(p), zone: uint8(len(c.nodes) % zones)})
		}
	}
	// Nodes are named after their addresses, so a pool's nodes are not neighbours.
	c.random(planStream, 0).Shuffle(n, func(i, j int) { c.nodes[i], c.nodes[j] = c.nodes[j], c.nodes[i] })
}

func nodeName(i int) string {
	return fmt.Sprintf("ip-10-%d-%d-%d.eu-west-1.compute.internal", i>>16, i>>8&255, i&255)
}

func zoneName(zone uint8) string { return "eu-west-1" + string(rune('a'+zone)) }

var epoch = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)

// Node returns node i. Past the cluster's size, it is one that has yet to join.
func (c *Cluster) Node(i int) *corev1.Node {
	r := c.random(nodeStream, i)
	plan := c.nodes[i%len(c.nodes)]
	p := &pools[plan.pool]
	joined := metav1.NewTime(epoch.Add(time.Duration(r.IntN(1e6)) * time.Second))
	n := &corev1.Node{
		Name: nodeName(i), UID: newUID(r), CreationTimestamp: joined, Labels: c.nodeLabels(i, plan),
		Spec: corev1.NodeSpec{ProviderID: fmt.Sprintf("aws:///%s/i-%017x", zoneName(plan.zone), r.Uint64())},
		Status: corev1.NodeStatus{
			Capacity:    size{p.cores * 1000, p.gib * 1024}.list(),
			Allocatable: p.allocatable().list(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: joined}},
		},
	}
	// Machines of one type report slightly different amounts of memory.
	kibibytes := p.allocatable().mebibytes<<10 + 4*r.Int64N(6)
	n.Status.Allocatable[corev1.ResourceMemory] = *resource.NewQuantity(kibibytes<<10, resource.BinarySI)
	for _, list := range []corev1.ResourceList{n.Status.Capacity, n.Status.Allocatable} {
		list[corev1.ResourcePods] = *resource.NewQuantity(maxPods, resource.DecimalSI)
		list[corev1.ResourceEphemeralStorage] = resource.MustParse("180Gi")
		list["hugepages-1Gi"], list["hugepages-2Mi"] = resource.Quantity{}, resource.Quantity{}
		if int(plan.pool) == gpuPool {
			list[gpuResource] = resource.MustParse("4")
		}
	}

	taint := func(key string, effect corev1.TaintEffect) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: effect, TimeAdded: &joined})
	}
	if p.taint != "" {
		n.Spec.Taints = []corev1.Taint{{Key: "dedicated", Value: p.name, Effect: p.taint}}
	}
	switch chance := r.Float64(); {
	case chance < 0.01:
		n.Spec.Unschedulable = true
		taint(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)
	case chance < 0.013:
		n.Status.Conditions[0].Status = corev1.ConditionUnknown
		taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoSchedule)
		taint(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
	}
	if c.inUse() {
		n.Status.Images = images(r)
	}
	return fresh(n)
}

func (c *Cluster) nodeLabels(i int, plan node) map[string]string {
	p := &pools[plan.pool]
	labels := map[string]string{
		corev1.LabelHostname:                nodeName(i),
		corev1.LabelOSStable:                "linux",
		corev1.LabelArchStable:              "amd64",
		corev1.LabelTopologyRegion:          "eu-west-1",
		corev1.LabelTopologyZone:            zoneName(plan.zone),
		corev1.LabelFailureDomainBetaZone:   zoneName(plan.zone),
		corev1.LabelInstanceTypeStable:      fmt.Sprintf("%s.%dxlarge", p.family, p.cores/4),
		"node-role.kubernetes.io/worker":    "",
		"karpenter.k8s.aws/instance-memory": strconv.FormatInt(p.gib*1024, 10),
		poolLabel:                           p.name,
		capacityLabel:                       p.capacity,
		familyLabel:                         p.family,
		coresLabel:                          strconv.FormatInt(p.cores, 10),
	}
	count := p.labels
	if c.config.Mix == ManyLabels {
		count = mostLabels
	}
	// Pools overlap in part in the features that they have, and in their values.
	for feature := 3 * int(plan.pool); len(labels) < count; feature++ {
		group := [...]string{"cpu-cpuid", "kernel-config", "pci-device", "system-os_release"}[feature%4]
		value := "true"
		if feature%5 == 0 {
			value = strconv.Itoa(feature + int(plan.pool)/2)
		}
		labels[fmt.Sprintf("feature.node.kubernetes.io/%s.FEATURE%d", group, feature)] = value
	}
	return labels
}
