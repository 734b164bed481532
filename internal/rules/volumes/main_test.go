package volumes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/manifest"
)

// Objects are written as "Kind name: fields". They are stored ones in the namespace
// default, unless the text starts with "new ".

func object(t *testing.T, text string) (o runtime.Object) {
	text, isNew := strings.CutPrefix(text, "new ")
	head, fields, _ := strings.Cut(text, ":")
	kind, name, _ := strings.Cut(head, " ")
	version := "storage.k8s.io/v1"
	if kind == "Node" || strings.HasPrefix(kind, "P") {
		version = "v1"
	}
	document := fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", version, kind, fields)
	if !strings.Contains(fields, "metadata: {") {
		document = "{metadata: {}, " + document[1:]
	}
	document = strings.Replace(document, "metadata: {", "metadata: {name: "+name+", ", 1)
	require.NoError(t, manifest.Read(head, strings.NewReader("---\n"+document), func(read runtime.Object) error { o = read; return nil }))
	if meta := o.(metav1.Object); !isNew {
		meta.SetNamespace(metav1.NamespaceDefault)
		meta.SetUID(types.UID(name))
	}
	return o
}

// simulate loads the nodes a1, a2 and b1, whose zones are their initials, and more objects.
func simulate(t *testing.T, objects ...string) *fit.Simulation {
	sim := new(fit.Simulation)
	for _, name := range []string{"a1", "a2", "b1"} {
		set(t, sim, node(name, ""))
	}
	set(t, sim, objects...)
	return sim
}

func set(t *testing.T, sim *fit.Simulation, objects ...string) {
	for _, text := range objects {
		require.NoError(t, sim.Set(object(t, text)))
	}
}

func node(name, status string) string {
	return fmt.Sprintf("Node %s: metadata: {labels: {host: %[1]s, zone: %.1[1]s}}, status: {allocatable: {pods: '9'}, %s}", name, status)
}

func csiNode(name, driver string) string {
	return fmt.Sprintf("CSINode %s: spec: {drivers: [{name: disks, nodeID: x, %s}]}", name, driver)
}

func csiNodes(driver string) []string {
	return []string{csiNode("a1", driver), csiNode("a2", driver), csiNode("b1", driver)}
}

func class(name, fields string) string {
	return "StorageClass " + name + ": volumeBindingMode: WaitForFirstConsumer, " + fields
}

const (
	isDefault = "metadata: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}"
	zoneB     = "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [b]}]}]"
	request   = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}"
)

var localClass = class("local", "provisioner: kubernetes.io/no-provisioner")

func claim(name, spec string) string {
	return fmt.Sprintf("PersistentVolumeClaim %s: spec: {%s, %s}", name, request, spec)
}

func boundClaim(name string) string {
	return claim(name, "volumeName: "+name) + ", metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}}"
}

func disk(name string) string {
	return fmt.Sprintf("PersistentVolume %s: spec: {csi: {driver: disks, volumeHandle: %[1]s}, claimRef: {namespace: default, name: %[1]s}}", name)
}

func attachment(volume, node string) string {
	return fmt.Sprintf("VolumeAttachment %s: spec: {attacher: disks, nodeName: %s, source: {persistentVolumeName: %[1]s}}", volume, node)
}

func localVolume(name, host, size string) string {
	return fmt.Sprintf("PersistentVolume %s: status: {phase: Available}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: %s}, "+
		"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [%s]}]}]}}}", name, size, host)
}

func pod(name, node string, claims ...string) string {
	var volumes []string
	for _, c := range claims {
		volumes = append(volumes, fmt.Sprintf("{name: %s, persistentVolumeClaim: {claimName: %[1]s}}", c))
	}
	return fmt.Sprintf("Pod %s: spec: {nodeName: '%s', containers: [{name: c, image: i}], volumes: [%s]}", name, node, strings.Join(volumes, ", "))
}

func withEphemeral(spec string) string {
	return fmt.Sprintf("new Pod p: spec: {containers: [{name: c, image: i}], volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {%s, %s}}}}]}", request, spec)
}

func compile(t *testing.T, sim *fit.Simulation, text string) *fit.Pod {
	p, err := sim.Compile(object(t, text).(*corev1.Pod))
	require.NoError(t, err)
	return p
}

// ask returns the feasible nodes between spaces, and what is unchecked.
func ask(t *testing.T, sim *fit.Simulation, p *fit.Pod) (string, fit.Rules) {
	var r fit.Result
	require.NoError(t, sim.Rank(p, &r))
	return strings.Join(slices.Sorted(maps.Keys(maps.Collect(r.All()))), " "), r.Unchecked()
}

func requireSure(t *testing.T, sim *fit.Simulation, p *fit.Pod, want string) {
	t.Helper()
	nodes, unchecked := ask(t, sim, p)
	require.Equal(t, want, nodes)
	require.Zero(t, unchecked, unchecked.String())
}
