package whatif_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

const (
	diskSpec      = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"
	claimTemplate = "volumeClaimTemplates: [{metadata: {name: data}, spec: {" + diskSpec + "}}]"
)

func defaultClass(provisioner string) string {
	return "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: main, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}\n" +
		"volumeBindingMode: WaitForFirstConsumer\nprovisioner: " + provisioner
}

// withDisks returns nodes that each attach so many zonal disks, and their class.
func withDisks(limit int, names ...string) []string {
	documents := []string{defaultClass("disks")}
	for _, name := range names {
		documents = append(documents, node(name, ""), fmt.Sprintf("apiVersion: storage.k8s.io/v1\nkind: CSINode\nmetadata: {name: %s}\n"+
			"spec: {drivers: [{name: disks, nodeID: x, topologyKeys: [topology.kubernetes.io/zone], allocatable: {count: %d}}]}", name, limit))
	}
	return documents
}

func statefulSet(replicas int) runtime.Object {
	return parse(workload("StatefulSet", "db", fmt.Sprintf("replicas: %d, %s", replicas, claimTemplate), cpu("100m")))[0]
}

func requireSurePlan(t *testing.T, plan whatif.Plan, nodes ...string) {
	t.Helper()
	require.ElementsMatch(t, nodes, nodesOf(plan))
	for _, p := range plan.Placed {
		require.Zero(t, p.Unchecked, p.Unchecked.String())
	}
}

func TestAStatefulSetTakesOneLocalVolumeEach(t *testing.T) {
	documents := []string{defaultClass("kubernetes.io/no-provisioner"), node("a1", ""), node("a2", ""), node("b1", "")}
	for i, host := range []string{"a1", "a1", "b1"} {
		documents = append(documents, fmt.Sprintf("apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: v%d}\nspec: {storageClassName: main, accessModes: [ReadWriteOnce], "+
			"capacity: {storage: 1Gi}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}", i, host))
	}
	sim, _ := simulate(documents...)
	plan := must(whatif.Place(sim, statefulSet(4)))
	requireSurePlan(t, plan, "a1", "a1", "b1")
	require.Contains(t, plan.Why.Message(), "3 node(s) didn't find available persistent volumes to bind")

	drain := must(whatif.Drain(sim, nil, "b1"))
	require.Contains(t, drain.Why.Message(), "2 node(s) didn't match PersistentVolume's node affinity")
}

func TestANewDiskFollowsItsPodWithinTheZone(t *testing.T) {
	sim, _ := simulate(withDisks(1, "a1")...)
	requireSurePlan(t, must(whatif.Place(sim, statefulSet(1))), "a1")
	for _, object := range parse(withDisks(1, "b1")...) {
		require.NoError(t, sim.Set(object))
	}
	require.False(t, must(whatif.Drain(sim, nil, "a1")).Fits())
	for _, object := range parse(withDisks(1, "a2")...) {
		require.NoError(t, sim.Set(object))
	}
	requireSurePlan(t, must(whatif.Drain(sim, nil, "a1")), "a2")
}

func TestAttachLimitsBoundRoomAndNewNodes(t *testing.T) {
	web := parse(workload("Deployment", "web", "", cpu("100m")+", volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {"+diskSpec+"}}}}]"))[0]
	sim, _ := simulate(withDisks(2, "a1")...)
	requireSurePlan(t, must(whatif.Room(sim.Simulate(), web)), "a1", "a1")

	var pods []*corev1.Pod
	for i := range 7 {
		pods = append(pods, must(whatif.Pod(web, i)))
	}
	template, _ := sim.Node("a1")
	growth := must(whatif.ScaleUp(sim.Simulate(), whatif.NodeGroup{Template: template}, pods))
	require.Len(t, growth.Nodes, 3)
	require.True(t, growth.Fits())

	template.Name = "unknown"
	growth = must(whatif.ScaleUp(sim, whatif.NodeGroup{Template: template}, pods))
	require.True(t, slices.ContainsFunc(growth.Placed, func(p whatif.Placement) bool { return p.Unchecked == fit.VolumeLimits }))
}

func TestFullNodesCannotTakeEachOthersDisks(t *testing.T) {
	text := string(must(os.ReadFile("../testdata/situations/max-volume-count.yaml")))
	for i := range 4 {
		text += fmt.Sprintf("\n---\napiVersion: storage.k8s.io/v1\nkind: VolumeAttachment\nmetadata: {name: a%d}\n"+
			"spec: {attacher: disk.csi.example, nodeName: n-%d, source: {persistentVolumeName: pv-data-shard-%[1]d}}", i, 1+i%2)
	}
	sim, _ := simulate(text)
	require.Empty(t, must(whatif.Audit(sim, nil)), "a node may be at its limit")
	drain := must(whatif.Drain(sim, nil, "n-1"))
	require.False(t, drain.Fits())
	require.Contains(t, drain.Why.Message(), "1 node(s) exceed max volume count")
}
