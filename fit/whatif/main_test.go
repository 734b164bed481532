package whatif_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/manifest"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(documents ...string) (objects []runtime.Object) {
	must(0, manifest.Read("test", strings.NewReader(strings.Join(documents, "\n---\n")), func(o runtime.Object) error {
		objects = append(objects, o)
		return nil
	}))
	return objects
}

func one[T runtime.Object](document string) T { return parse(document)[0].(T) }

func load(objects []runtime.Object, options ...fit.Option) (cluster *fit.Cluster, pods []*corev1.Pod) {
	cluster = must(fit.NewCluster(options...))
	for _, object := range objects {
		must(0, cluster.Set(object))
		if pod, ok := object.(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return cluster, pods
}

func simulate(documents ...string) (*fit.Simulation, []*corev1.Pod) {
	cluster, pods := load(parse(documents...))
	return cluster.Simulate(), pods
}

// The objects of the tests, in YAML. A node's zone is the first letter of its name.

func node(name, spec string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Node
metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %c}}
spec: {%s}
status: {capacity: {cpu: "4", memory: 8Gi, pods: "110"}}`, name, name[0], spec)
}

func pod(meta, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {%s}\nspec: {%s}", meta, spec)
}

func workload(kind, name, spec, podSpec string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {%s}}, %s}`, kind, name, podSpec, spec)
}

func job(spec string) string {
	return "apiVersion: batch/v1\nkind: Job\nmetadata: {name: web}\nspec: {template: {metadata: {labels: {app: web}}}, " + spec + "}"
}

func cpu(amount string) string {
	return fmt.Sprintf("containers: [{name: c, resources: {requests: {cpu: %q}}}]", amount)
}

func affinity(kind, key string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: web}}, topologyKey: %s}]}}", kind, key)
}

func spread(more string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, " + more + "}]"
}

const (
	web     = "labels: {app: web}"
	daemon  = "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: d, controller: true}]"
	owned   = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: r, controller: true}]"
	static  = "annotations: {kubernetes.io/config.mirror: x}"
	leaving = `deletionTimestamp: "2020-01-01T00:00:00Z"`
	gpu     = "taints: [{key: gpu, effect: NoSchedule}]"
	// Only a stored pod can have this, and the scheduler then gives up on it.
	malformed = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: k, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchExpressions: [{key: a, operator: In}]}}]"
)

func ownedBy(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, controller: true}]",
		map[bool]string{true: "batch/v1", false: "apps/v1"}[strings.HasSuffix(kind, "Job")], kind, name)
}

var apart = affinity("podAntiAffinity", corev1.LabelHostname)

func nodesOf(plan whatif.Plan) (nodes []string) {
	for _, p := range plan.Placed {
		nodes = append(nodes, p.Node)
	}
	return nodes
}

// state spells out all that a Simulation shows of its nodes and pods.
func state(t require.TestingT, sim *fit.Simulation) string {
	var parts []any
	for _, name := range sim.Nodes() {
		parts = append(parts, must(sim.Node(name)), sim.Pods(name))
	}
	encoded, err := json.Marshal(append(parts, must(sim.Explain(must(fit.Compile(&corev1.Pod{}))))))
	require.NoError(t, err)
	return string(encoded)
}
