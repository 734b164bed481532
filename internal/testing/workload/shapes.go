package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Shape names the rules of an incoming pod.
type Shape string

// Shapes of pods that nearly always fit somewhere.
const (
	Plain        Shape = "plain"         // requests and the default tolerations
	NodeAffinity Shape = "node-affinity" // a selector, In, NotIn, Gt, two preferences and a toleration
	AntiHost     Shape = "anti-host"     // required anti-affinity by hostname
	AffinityZone Shape = "affinity-zone" // required affinity by zone
	Spread       Shape = "spread"        // hard by zone, soft by hostname
	Preferred    Shape = "preferred"     // preferred anti-affinity by hostname and zone
	Wide         Shape = "wide"          // preferred, NotIn across all or half of the namespaces: selects up to two thirds of all pods
	Everything   Shape = "everything"    // NodeAffinity, AntiHost, Spread and Preferred together

	NodesIn500 Shape = "in500-nodes" // node affinity that lists 500 hostnames
	PodsIn500  Shape = "in500-pods"  // anti-affinity by hostname that lists 500 apps, across namespaces
)

// Shapes of pods for a cluster in use: Plain, with one claim.
const (
	BoundClaim  Shape = "bound-claim"  // its cloud disk is in one zone
	ZonalClaim  Shape = "zonal-claim"  // waits for a cloud disk to be made
	LocalClaim  Shape = "local-claim"  // waits for one of the free local volumes
	PooledClaim Shape = "pooled-claim" // waits for a slice of a node's reported capacity
)

// Claims returns the shapes that have a claim of one sort.
func Claims() []Shape { return []Shape{BoundClaim, ZonalClaim, LocalClaim, PooledClaim} }

// Shapes of pods that fit nowhere.
const (
	TooBig      Shape = "too-big"     // more CPU than any node has, and more memory than most
	Misspelt    Shape = "misspelt"    // a node selector with a value in the wrong case
	Untolerated Shape = "untolerated" // selects a pool whose taint it does not tolerate
	PortTaken   Shape = "port-taken"  // the host port of a DaemonSet
	NoPeer      Shape = "no-peer"     // affinity to pods that do not exist
	Skewed      Shape = "skewed"      // spread over more zones than there are
	Cornered    Shape = "cornered"    // Everything, with anti-affinity to pods that are in every zone
)

// Shapes returns the eight everyday shapes, Plain to Everything.
func Shapes() []Shape {
	return []Shape{Plain, NodeAffinity, AntiHost, AffinityZone, Spread, Preferred, Wide, Everything}
}

// LongLists returns the shapes that have an In with 500 values.
func LongLists() []Shape { return []Shape{NodesIn500, PodsIn500} }

// Unschedulable returns the shapes that fit nowhere.
func Unschedulable() []Shape {
	return []Shape{TooBig, Misspelt, Untolerated, PortTaken, NoPeer, Skewed, Cornered}
}

// Incoming returns the i-th pending pod of a shape. It is a new replica of one
// of the cluster's workloads, whose labels and requests it has and whose pods
// its rules select; the terms of those pods select it in turn.
//
// Half of the workloads have a Service, which brings default spreading with it.
// Only under DefaultSpreading does the pod name its controller as well.
func (c *Cluster) Incoming(shape Shape, i int) *corev1.Pod {
	targets := c.targets
	if shape == Skewed || shape == Cornered {
		targets = c.targetsInAllZones
	}
	a, _ := c.sample(targets, i)
	id, r := c.identity(a), c.random(incomingStream, i)
	pod := template(a, &id)
	name(pod, a.kind, a.replicas+i, r)
	if c.config.Mix != DefaultSpreading && a.kind != job {
		pod.OwnerReferences = nil
	}
	c.putInUse(pod, a)
	c.addShape(&pod.Spec, shape, id.selector, r)
	if c.inUse() && i%2 == 1 && !slices.Contains(Claims(), shape) {
		c.addShape(&pod.Spec, Claims()[i/2%2], id.selector, r)
	}
	return fresh(pod)
}

// Urgent is Incoming for a pod that needs more CPU than a nearly full cluster has
// free, and may evict for it.
func (c *Cluster) Urgent(shape Shape, i int) *corev1.Pod {
	pod, r := c.Incoming(shape, i), c.random(replicaStream, i)
	pod.Spec.Containers[0].Resources = container("", size{6000 + 500*r.Int64N(8), 4096}).Resources
	pod.Spec.Priority = new(pick[int32](r, 1000, 10_000, urgentPriority))
	return fresh(pod)
}

// Replica returns the i-th pod of a workload that is new to the cluster, with
// required anti-affinity by hostname and the constraints of Spread.
func (c *Cluster) Replica(i int) *corev1.Pod {
	a := &app{id: len(c.apps), namespace: 1, request: size{250, 512}}
	id := c.identity(a)
	pod := template(a, &id)
	name(pod, a.kind, i, c.random(replicaStream, i))
	addRules(&pod.Spec, antiHost|spreadOut, id.selector)
	return fresh(pod)
}

// Landing returns a node to bind the i-th incoming pod to. It depends on no
// scheduler's choice, so two schedulers can be taken through the same states.
func (c *Cluster) Landing(i int) string { return nodeName(c.landing(i)) }

func (c *Cluster) landing(i int) int { return c.random(landingStream, i).IntN(len(c.nodes)) }

func (c *Cluster) addShape(spec *corev1.PodSpec, shape Shape, own *metav1.LabelSelector, r *rand.Rand) {
	switch shape {
	case Plain:
	case NodeAffinity:
		addNodeAffinity(spec, r)
	case AntiHost:
		addRules(spec, antiHost, own)
	case AffinityZone:
		addRules(spec, sameZone, own)
	case Spread:
		addRules(spec, spreadOut, own)
	case Preferred:
		addRules(spec, preferApart, own)
	case Wide:
		repel(spec, wideTerm(r), 1+r.Int32N(100))
	case Everything:
		addNodeAffinity(spec, r)
		addRules(spec, antiHost|spreadOut|preferApart, own)
	case NodesIn500:
		requireNodes(spec, nodeRequirement(corev1.LabelHostname, corev1.NodeSelectorOpIn, draw500(r, len(c.nodes), nodeName)...))
	case PodsIn500:
		names := draw500(r, len(c.apps), func(i int) string {
			if i < len(daemons) || i >= len(c.apps) { // a DaemonSet would close every node
				return fmt.Sprintf("retired-%d", i)
			}
			return c.identity(&c.apps[i]).name
		})
		repel(spec, acrossNamespaces(instanceLabel, metav1.LabelSelectorOpIn, names...), required)
	case BoundClaim:
		mount(spec, zoneName(uint8(r.IntN(zones))))
	case ZonalClaim:
		mount(spec, zonalClass)
	case LocalClaim:
		mount(spec, localClass)
	case PooledClaim:
		mount(spec, pooledClass)
	case TooBig:
		spec.Containers[0] = container("trainer", size{65000 + 1000*r.Int64N(32), 150 << 10})
	case Misspelt:
		spec.NodeSelector = map[string]string{poolLabel: pick(r, "General", "Compute", "Memory")}
	case Untolerated:
		spec.NodeSelector = map[string]string{poolLabel: pools[pick(r, batchPool, gpuPool)].name}
	case PortTaken:
		spec.Containers[0].Ports[0].HostPort = exporterPort
	case NoPeer:
		addRules(spec, sameZone, &metav1.LabelSelector{MatchLabels: map[string]string{instanceLabel: own.MatchLabels[instanceLabel] + "-db"}})
	case Skewed:
		domains := int32(zones + 1)
		spread(spec, own, corev1.LabelTopologyZone, 1, corev1.DoNotSchedule).MinDomains = &domains
	case Cornered:
		c.addShape(spec, Everything, own, r)
		addRules(spec, antiZone, own)
	default:
		panic("workload: unknown shape " + shape)
	}
}

func addNodeAffinity(spec *corev1.PodSpec, r *rand.Rand) {
	families := []string{"c6i", "r6i", "m5", "t3"}
	skipped := r.IntN(len(families))
	spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	requireNodes(spec,
		nodeRequirement(familyLabel, corev1.NodeSelectorOpIn, append(slices.Delete(families, skipped, skipped+1), "m6i")...),
		nodeRequirement(poolLabel, corev1.NodeSelectorOpNotIn, "gpu", pick(r, "edge", "spot", "memory")),
		nodeRequirement(coresLabel, corev1.NodeSelectorOpGt, pick(r, "4", "8", "15")))
	preferNodes(spec, 1+r.Int32N(100), nodeRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zoneName(uint8(r.IntN(zones)))))
	preferNodes(spec, 1+r.Int32N(100), nodeRequirement(capacityLabel, corev1.NodeSelectorOpIn, pick(r, "spot", "on-demand", "reserved")))
	spec.Tolerations = append(spec.Tolerations, pools[batchPool].toleration())
}

func acrossNamespaces(key string, op metav1.LabelSelectorOperator, values ...string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{
		LabelSelector:     &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: op, Values: values}}},
		NamespaceSelector: &metav1.LabelSelector{},
		TopologyKey:       corev1.LabelHostname,
	}
}

// wideTerm selects other pods each time, so that no count can be remembered.
func wideTerm(r *rand.Rand) corev1.PodAffinityTerm {
	term := acrossNamespaces(tierLabel, metav1.LabelSelectorOpNotIn, pick(r, "backend", "backend", "frontend", "data"), "system")
	if r.IntN(2) == 0 {
		half := metav1.LabelSelectorRequirement{Key: "team", Operator: metav1.LabelSelectorOpIn}
		for _, team := range r.Perm(teams)[:teams/2] {
			half.Values = append(half.Values, teamName(team))
		}
		term.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{half}
	}
	return term
}

// draw500 names 500 of n things. Where n is small, most of the names are of things that are gone.
func draw500(r *rand.Rand, n int, name func(int) string) []string {
	names := make([]string, 500)
	for i, drawn := range r.Perm(max(n, 10*len(names)))[:len(names)] {
		names[i] = name(drawn)
	}
	return names
}
