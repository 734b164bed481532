package live

import (
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/fit/whatif"
)

// A scenario is a small cluster, and something to do to it. It has a namespace
// and nodes of its own, so that many share one control plane. Objects are YAML.
type scenario struct {
	*rand.Rand
	name, kind string
	nodes      []string

	first, second []string // what exists, created in two steps
	scaled        int      // the replicas that an autoscaler gives the Deployment web, if any

	applied []string
	dryRun  bool // whether podfit is given the workloads as a server-side dry run returns them
	drained string
	remove  bool
	flags   whatif.Planner

	invalid bool // whether the API server has refused what is applied
}

var kindsOfScenario = []struct {
	name string
	draw func(*scenario)
}{
	{"Deployment", (*scenario).deployment}, {"StatefulSet", (*scenario).statefulSet}, {"DaemonSet", (*scenario).daemonSet},
	{"drain", (*scenario).drain}, {"admission", (*scenario).admission}, {"quota", (*scenario).quota},
	{"budget", (*scenario).budget}, {"preemption", (*scenario).preemption}, {"together", (*scenario).together},
	{"claims", (*scenario).claims}, {"Job", (*scenario).job}, {"ownership", (*scenario).ownership}, {"remove", (*scenario).removal},
	{"uneven", (*scenario).uneven}, {"update", (*scenario).update}, {"eviction", (*scenario).eviction}, {"mixed", (*scenario).mixed},
}

func newScenario(seed int) *scenario {
	kind := kindsOfScenario[seed%len(kindsOfScenario)]
	s := &scenario{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), name: fmt.Sprint("s", seed), kind: kind.name}
	s.first = []string{"{apiVersion: v1, kind: Namespace, metadata: {name: " + s.name + "}}"}
	s.addNodes(s.between(2, 4))
	kind.draw(s)
	s.dryRun = s.oneIn(5)
	return s
}

func (s *scenario) addNodes(n int) {
	for i := range n {
		node := fmt.Sprint(s.name, "-", i)
		s.nodes = append(s.nodes, node)
		s.first = append(s.first, fmt.Sprintf(`{apiVersion: v1, kind: Node,
  metadata: {name: %s, labels: {scenario: %s, kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %[3]c}},
  spec: {taints: [{key: scenario, value: %[2]s, effect: NoSchedule}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "20"}}}`, node, s.name, "ab"[i%2]),
			fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s}, spec: {drivers: []}}", node))
	}
}

// shared are the objects that belong to no namespace.
func shared(defaultPriority bool) []string {
	class := func(name string, value int, more string) string {
		return fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d, %s}", name, value, more)
	}
	storage := func(name, provisioner, mode string) string {
		return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: %s, volumeBindingMode: %s}", name, provisioner, mode)
	}
	return []string{
		class("lowest", -1000, "preemptionPolicy: Never"), class("low", -10, ""), class("modest", 5, ""), class("usual", 10, fmt.Sprint("globalDefault: ", defaultPriority)),
		class("high", 1000, ""), class("polite", 1000, "preemptionPolicy: Never"),
		"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: h, overhead: {podFixed: {cpu: '1'}}}",
		"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: zonal}, handler: h, scheduling: {nodeSelector: {topology.kubernetes.io/zone: a}}}",
		storage("delayed", provisioner, "WaitForFirstConsumer"), storage("immediate", provisioner, "Immediate"),
		storage("local", "kubernetes.io/no-provisioner", "WaitForFirstConsumer"),
	}
}

func decode(document string) runtime.Object {
	encoded, err := yaml.YAMLToJSONStrict([]byte(document))
	if err != nil {
		panic(fmt.Errorf("%w in %s", err, document))
	}
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode(encoded, nil, nil)
	if err != nil {
		panic(fmt.Errorf("%w in %s", err, document))
	}
	return object
}

func (s *scenario) between(least, most int) int { return least + s.IntN(most-least+1) }
func (s *scenario) oneIn(n int) bool            { return s.IntN(n) == 0 }
func (s *scenario) pick(from ...string) string  { return from[s.IntN(len(from))] }

// fields joins the entries of a YAML mapping, less the empty ones.
func fields(entries ...string) string {
	var kept []string
	for _, entry := range entries {
		if entry != "" {
			kept = append(kept, entry)
		}
	}
	return strings.Join(kept, ", ")
}

// A template is a pod, whose version shows in its image.
type template struct {
	app, version, cpu string
	spec, annotations string // more fields
	ports, selector   string
}

func (s *scenario) template(t template) string {
	resources := t.cpu
	if !strings.Contains(t.cpu, ":") && t.cpu != "" {
		resources = "requests: {cpu: '" + t.cpu + "'}"
	}
	return fmt.Sprintf("metadata: {labels: {app: %s}, annotations: {%s}}, spec: {%s}", t.app, t.annotations, fields(
		fmt.Sprintf("containers: [{name: c, image: 'app:v%s', ports: [%s], resources: {%s}}]", t.version, t.ports, resources),
		fmt.Sprintf("nodeSelector: {%s}, tolerations: [{key: scenario, value: %s}]", fields("scenario: "+s.name, t.selector), s.name), t.spec))
}

func (s *scenario) object(version, kind, name, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}", version, kind, s.name, name, body)
}

func (s *scenario) workload(kind string, t template, spec ...string) string {
	return s.object("apps/v1", kind, t.app, fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, %s}", t.app, fields(append(spec, "template: {"+s.template(t)+"}")...)))
}

func (s *scenario) pod(name string, t template) string {
	return "{apiVersion: v1, kind: Pod, " + strings.Replace(s.template(t), "metadata: {", "metadata: {namespace: "+s.name+", name: "+name+", ", 1) + "}"
}

func replicas(n int) string { return fmt.Sprint("replicas: ", n) }

func term(kind, app, key string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: %s}}, topologyKey: %s}]}}", kind, app, key)
}

func prefer(node string) string {
	return "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]}}]}}"
}

func apart(app string) string { return term("podAntiAffinity", app, corev1.LabelHostname) }

func spread(app, key, more string) string {
	return fmt.Sprintf("topologySpreadConstraints: [{%s}]", fields("maxSkew: 1, whenUnsatisfiable: DoNotSchedule, topologyKey: "+key, "labelSelector: {matchLabels: {app: "+app+"}}", more))
}

func volumeOn(name, class, key, value, size string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: '%s', capacity: {storage: %s},
  accessModes: [ReadWriteOnce], local: {path: /disk}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}}`,
		name, class, size, key, value)
}

func claimSpec(class, size, more string) string {
	return "spec: {" + fields("accessModes: [ReadWriteOnce], storageClassName: '"+class+"', resources: {requests: {storage: "+size+"}}", more) + "}"
}

func claimTemplate(class string) string {
	return "volumeClaimTemplates: [{metadata: {name: data}, " + claimSpec(class, "1Gi", "") + "}]"
}
