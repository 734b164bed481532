// Package workload generates realistic clusters, and pods to schedule on them,
// for benchmarks and tests of scale.
//
// Everything follows from a seed. Objects are as a client decodes them from the
// API server: they have UIDs and defaults, and share no strings, maps or slices.
package workload

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// PodsPerNode is the mean number of pods on a node, DaemonSet pods included.
const PodsPerNode = 30

// MinNodes is the size of the smallest cluster that has every pool in every zone.
const MinNodes = 100

const nodesPerNamespace = 25

// Mix names a kind of cluster. The zero Mix is Usual.
type Mix string

// Each Mix after Usual differs from it in one way.
const (
	// Usual gives 10% of workloads required anti-affinity, 20% preferred, 15%
	// spread constraints, 15% node affinity and 3% pod affinity.
	Usual Mix = ""
	// Heavy has about three times as many rules.
	Heavy Mix = "heavy"
	// ManyLabels has 87 labels on every node.
	ManyLabels Mix = "labels87"
	// NearlyFull leaves nine nodes in ten less than 300 millicores.
	NearlyFull Mix = "full"
	// Jobs makes every pod outside the DaemonSets the only pod of a Job.
	Jobs Mix = "jobs"
	// DefaultSpreading gives every incoming pod a controller and a Service.
	DefaultSpreading Mix = "default-spread"
)

// These have what clusters have once people use them.
const (
	// InUse has up to 50 images and a CSINode on each node, a disk on one pod in
	// five, five priorities, disruption budgets and a few nominated pods. Every
	// other incoming pod has a claim, bound or waiting.
	InUse Mix = "in-use"
	// InUseAndFull is InUse and NearlyFull.
	InUseAndFull Mix = "in-use-full"
)

// Variants returns each Mix that differs from Usual in one way.
func Variants() []Mix { return []Mix{Heavy, ManyLabels, NearlyFull, Jobs, DefaultSpreading} }

// Config describes a Cluster. The zero Config is the smallest usual cluster.
type Config struct {
	Seed  uint64
	Nodes int // raised to MinNodes
	Mix   Mix
}

// Cluster is the plan of a cluster, at a few bytes a pod. It builds API
// objects on demand and keeps none. It comes from New, never changes, and is
// safe for concurrent use.
type Cluster struct {
	config Config
	nodes  []node
	apps   []app
	homes  []int32 // the node of each pod, app after app

	// Pods whose apps incoming pods join, as indexes into homes, the cheapest to schedule first.
	targets, targetsInAllZones []int32
}

// New plans a cluster.
func New(config Config) *Cluster {
	config.Nodes = max(config.Nodes, MinNodes)
	c := &Cluster{config: config}
	c.planNodes()
	c.planApps()
	c.planTargets()
	return c
}

// Size returns the number of nodes.
func (c *Cluster) Size() int { return len(c.nodes) }

// Objects yields the whole cluster, built afresh: Namespaces, Nodes, and then
// for each workload its Service, its controller and its pods. In a cluster in use
// each is followed by its storage.
func (c *Cluster) Objects() iter.Seq[runtime.Object] {
	return func(yield func(runtime.Object) bool) {
		all := func(objects []runtime.Object) bool {
			return !slices.ContainsFunc(objects, func(o runtime.Object) bool { return !yield(o) })
		}
		if c.inUse() && (!all(storageClasses()) || !all(c.nominated())) {
			return
		}
		for i := range c.namespaces() {
			if !yield(namespace(namespaceName(i), teamName(i%teams))) {
				return
			}
			if c.inUse() && !all(spareClaims(namespaceName(i), c.random(claimStream, i))) {
				return
			}
		}
		for i := range c.nodes {
			if !yield(c.Node(i)) || c.inUse() && !all(c.nodeStorage(i)) {
				return
			}
		}
		for i := range c.apps {
			a := &c.apps[i]
			if !all(c.owners(a)) {
				return
			}
			template := encode(c.runningTemplate(a))
			for replica, home := range c.homes[a.first : a.first+a.replicas] {
				pod := c.running(a, template, replica, int(home))
				if !yield(pod) || c.stateful(a) && !all(c.disk(pod, int(home))) {
					return
				}
			}
		}
	}
}

func (c *Cluster) namespaces() int { return 1 + c.config.Nodes/nodesPerNamespace }

func namespaceName(i int) string {
	if i == 0 {
		return metav1.NamespaceSystem
	}
	return fmt.Sprintf("project-%04d", i)
}

const teams = 16

func teamName(i int) string { return fmt.Sprint("team-", i) }

func namespace(name, team string) *corev1.Namespace {
	return fresh(&corev1.Namespace{
		Name:   name,
		UID:    types.UID("namespace-" + name),
		Labels: map[string]string{corev1.LabelMetadataName: name, "team": team},
	})
}

// A stream keeps the random draws made for one purpose apart from the others.
type stream uint64

const (
	planStream stream = iota
	nodeStream
	appStream
	replicaStream
	incomingStream
	landingStream
	podStream // and on: one for each app

	storageStream stream = 1 << 40
	claimStream          = storageStream + 1
)

// random returns the generator of item i, so that any object can be built alone.
func (c *Cluster) random(s stream, i int) *rand.Rand {
	const odd = 0x9e3779b97f4a7c15 // keeps the states of neighbouring items far apart
	return rand.New(rand.NewPCG(c.config.Seed*odd+uint64(s), uint64(i+1)*odd))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newUID(r *rand.Rand) types.UID {
	hex := fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64())
	return types.UID(hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:])
}

// message is an API object with its protobuf methods.
type message[T any] interface {
	*T
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func encode[T any, M message[T]](object M) []byte {
	data, err := object.Marshal()
	if err != nil {
		panic(err) // every object comes from this package
	}
	return data
}

func decode[T any, M message[T]](data []byte) M {
	object := M(new(T))
	if err := object.Unmarshal(data); err != nil {
		panic(err) // the bytes come from encode
	}
	return object
}

// fresh returns a copy that shares nothing with object. DeepCopy would share
// strings, which compare faster than decoded ones do.
func fresh[T any, M message[T]](object M) M { return decode[T, M](encode(object)) }
