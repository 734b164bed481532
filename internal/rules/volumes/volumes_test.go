package volumes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/opaque"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/store"
)

// The scheduler is the oracle for stored objects. These tests are of what it never sees.

const everywhere = "a1 a2 b1"

type question struct {
	objects   []string
	pod       string // by default one with the claim data
	nodes     string
	unchecked fit.Rules
}

func (c question) run(t *testing.T) {
	if c.pod == "" {
		c.pod = pod("p", "", "data")
	}
	sim := simulate(t, c.objects...)
	nodes, unchecked := ask(t, sim, compile(t, sim, c.pod))
	require.Equal(t, c.nodes, nodes)
	require.Equal(t, c.unchecked.String(), unchecked.String())
}

func TestManifestsGetWhatTheControllersWouldGiveThem(t *testing.T) {
	zonal, flat := csiNodes("topologyKeys: [zone]"), csiNodes("")
	inB := class("b", "provisioner: disks, "+zoneB+", "+isDefault)
	const immediate = "StorageClass now: provisioner: disks"
	dated := func(class, year string) string {
		return strings.Replace(class, "metadata: {", "metadata: {creationTimestamp: '"+year+"-01-01T00:00:00Z', ", 1)
	}
	anywhere := class("c", "provisioner: disks, "+isDefault)
	for name, c := range map[string]question{
		"a claim gets the default class":    {objects: append(zonal, "new "+claim("data", ""), inB), nodes: "b1"},
		"so does an ephemeral volume":       {objects: append(zonal, inB), pod: withEphemeral(""), nodes: "b1"},
		"but not a stored claim":            {objects: append(zonal, claim("data", ""), inB)},
		"nor one that asks for no class":    {objects: append(zonal, "new "+claim("data", "storageClassName: ''"), inB)},
		"the newest default wins":           {objects: append(zonal, dated(inB, "2020"), dated(anywhere, "2021")), pod: withEphemeral(""), nodes: everywhere},
		"or else the first by name":         {objects: append(zonal, anywhere, inB), pod: withEphemeral(""), nodes: "b1"},
		"a manifest is newer than any":      {objects: append(zonal, dated(inB, "2999"), "new "+anywhere), pod: withEphemeral(""), nodes: everywhere},
		"with no default it stays unbound":  {objects: []string{localClass}, pod: withEphemeral("")},
		"a new volume becomes available":    {objects: []string{localClass, claim("data", "storageClassName: local"), "new " + strings.Replace(localVolume("v", "a2", "5Gi"), "status: {phase: Available},", "", 1)}, nodes: "a2"},
		"a claim gets the volume it names":  {objects: []string{"new " + claim("data", "storageClassName: local, volumeName: v"), localVolume("v", "a2", "5Gi")}, nodes: "a2"},
		"unless that is too small":          {objects: []string{"new " + claim("data", "storageClassName: local, volumeName: v"), localVolume("v", "a2", "4Gi")}},
		"or another claim's":                {objects: append(flat, "new "+claim("data", "volumeName: other"), disk("other"))},
		"or its own already":                {objects: append(flat, "new "+claim("data", "volumeName: data"), disk("data")), nodes: everywhere},
		"an immediate volume for all nodes": {objects: append(flat, immediate, "new "+claim("data", "storageClassName: now")), nodes: everywhere},
		"one for a zone yet to be chosen":   {objects: append(zonal, immediate, "new "+claim("data", "storageClassName: now")), nodes: everywhere, unchecked: fit.VolumeBinding},
		"one that has been pending":         {objects: append(flat, immediate, "new "+claim("data", "storageClassName: now")+", status: {phase: Pending}")},
		"one of the free volumes": {
			objects: []string{immediate, "new " + claim("data", "storageClassName: local"), localVolume("v", "a2", "5Gi"), localVolume("w", "b1", "5Gi")},
			nodes:   "a2 b1", unchecked: fit.VolumeBinding,
		},
	} {
		t.Run(name, c.run)
	}
}

func TestAKindThatShowsAndIsMissingIsUnchecked(t *testing.T) {
	pool := []string{class("pool", "provisioner: disks"), claim("data", "storageClassName: pool")}
	const (
		driver = "CSIDriver disks: spec: {storageCapacity: true}"
		room   = "CSIStorageCapacity k: storageClassName: pool, capacity: 9Gi, nodeTopology: {matchLabels: {zone: b}}"
		listed = "volumesAttached: [{name: 'kubernetes.io/csi/disks^old', devicePath: ''}]"
		inTree = "PersistentVolume data: spec: {awsElasticBlockStore: {volumeID: %s}}"
	)
	flat, one, two := csiNodes(""), csiNodes("allocatable: {count: 1}"), csiNodes("allocatable: {count: 2}")
	data := []string{boundClaim("data"), disk("data")}
	for name, c := range map[string]question{
		"StorageClass":           {objects: pool[1:], nodes: everywhere, unchecked: fit.VolumeBinding},
		"for another pod":        {objects: slices.Concat(one, data, []string{claim("other", "storageClassName: pool"), pod("q", "a1", "other")}), nodes: everywhere, unchecked: fit.VolumeLimits},
		"CSINode":                {objects: data, nodes: everywhere, unchecked: fit.VolumeLimits},
		"not for a local volume": {objects: []string{localClass, claim("data", "storageClassName: local"), localVolume("v", "a2", "5Gi")}, nodes: "a2"},
		"for an in-tree volume":  {objects: []string{data[0], fmt.Sprintf(inTree, "vol-1")}, nodes: everywhere, unchecked: fit.VolumeBinding | fit.VolumeLimits},
		"CSIStorageCapacity":     {objects: slices.Concat(flat, pool, []string{driver}), nodes: everywhere, unchecked: fit.VolumeBinding},
		"CSIDriver":              {objects: slices.Concat(flat, pool, []string{room}), nodes: everywhere, unchecked: fit.VolumeBinding},
		"neither of the two":     {objects: slices.Concat(flat, pool, []string{room, driver}), nodes: "b1"},
		"PersistentVolume":       {objects: data[:1], unchecked: fit.VolumeBinding},
		"PersistentVolumeClaim":  {objects: data[1:], unchecked: fit.VolumeBinding},
		"not with no sign of it": {},
		"VolumeAttachment":       {objects: slices.Concat(one, data, []string{node("a1", listed)}), nodes: everywhere, unchecked: fit.VolumeLimits},
		"not far from the limit": {objects: slices.Concat(two, data, []string{node("a1", listed)}), nodes: everywhere},
		"not once it is there":   {objects: slices.Concat(one, data, []string{node("a1", listed), disk("old"), attachment("old", "a1")}), nodes: "a2 b1"},
		"a volume that the scheduler cannot translate": {
			objects: []string{data[0], fmt.Sprintf(inTree, "'aws://zone/nonsense'"), "CSINode a1: metadata: {annotations: {storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/aws-ebs}}"},
			nodes:   everywhere, unchecked: fit.VolumeBinding,
		},
	} {
		t.Run(name, c.run)
	}
}

func TestReplicasNeverShareALocalVolume(t *testing.T) {
	sim := simulate(t, localClass, localVolume("big", "a1", "50Gi"), localVolume("small", "a1", "5Gi"), localVolume("other", "b1", "10Gi"))
	manifest := object(t, withEphemeral("storageClassName: local")).(*corev1.Pod)
	manifest.Name = ""
	replica, err := sim.Compile(manifest)
	require.NoError(t, err)
	start := sim.Checkpoint()
	for _, step := range []struct {
		node string
		lead int64 // of a1 over b1, which is the difference in what the claim leaves free
		left string
	}{{"a1", 0 - 50, "a1 b1"}, {"a1", 90 - 50, "b1"}, {"b1", 0, ""}} {
		var r fit.Result
		require.NoError(t, sim.Rank(replica, &r))
		if totals := maps.Collect(r.All()); len(totals) == 2 {
			require.Equal(t, step.lead, totals["a1"]-totals["b1"])
		}
		require.NoError(t, sim.Place(replica, step.node))
		requireSure(t, sim, replica, step.left)
	}
	require.NoError(t, sim.Rollback(start))
	requireSure(t, sim, replica, "a1 b1")
}

func TestEachReplicaHasItsOwnEphemeralDisk(t *testing.T) {
	sim := simulate(t, append(csiNodes("allocatable: {count: 2}"), class("c", "provisioner: disks, "+isDefault))...)
	manifest := object(t, withEphemeral("")).(*corev1.Pod)
	manifest.Name = ""
	replica, err := sim.Compile(manifest)
	require.NoError(t, err)
	for _, left := range []string{everywhere, "a2 b1"} {
		require.NoError(t, sim.Place(replica, "a1"))
		requireSure(t, sim, replica, left)
	}
	placed, _ := sim.Pod("default", "replica-#1")
	again, err := sim.Compile(placed)
	require.NoError(t, err)
	requireSure(t, sim, again, everywhere)
}

func write(t *testing.T, sim *fit.Simulation, f func(*store.Store)) {
	require.NoError(t, opaque.Open(sim).Write(func(s *store.Store) error { f(s); return nil }))
}

func TestASettledClaimGoesWhereItsVolumeReaches(t *testing.T) {
	for name, c := range map[string]struct {
		objects           []string
		reserved, settled string
	}{
		"a zonal disk":    {append(csiNodes("topologyKeys: [zone]"), class("local", "provisioner: disks")), "a1", "a1 a2"},
		"a shared volume": {append(csiNodes(""), class("local", "provisioner: disks")), "a1", everywhere},
		"a free volume":   {append(csiNodes(""), class("local", "provisioner: disks"), localVolume("v", "a1", "5Gi")), everywhere, "a1"},
	} {
		t.Run(name, func(t *testing.T) {
			sim := simulate(t, append(c.objects, claim("data", "storageClassName: local"))...)
			first, second := compile(t, sim, pod("p", "", "data")), compile(t, sim, pod("q", "", "data"))
			start := sim.Checkpoint()
			require.NoError(t, sim.Place(first, "a1"))
			requireSure(t, sim, second, c.reserved)
			write(t, sim, func(s *store.Store) { volumes.Settle(s, opaque.Open(first), "a1") })
			requireSure(t, sim, second, c.settled)
			require.NoError(t, sim.Rollback(start))
			requireSure(t, sim, second, everywhere)
		})
	}
}

func TestADiskIsDetachedWithItsLastPod(t *testing.T) {
	sim := simulate(t, append(csiNodes("allocatable: {count: 1}"),
		boundClaim("data"), disk("data"), attachment("data", "a1"), pod("p", "a1", "data"), pod("q", "a1", "data"), boundClaim("other"), disk("other"))...)
	other := compile(t, sim, pod("r", "", "other"))
	for _, step := range [][2]string{{"p", "a2 b1"}, {"q", everywhere}} {
		write(t, sim, func(s *store.Store) {
			volumes.Detach(s, s.FindPod("default", step[0]))
			engine.Unbind(s, s.FindPod("default", step[0]))
		})
		requireSure(t, sim, other, step[1])
	}
}

func TestFailuresGiveTheirFacts(t *testing.T) {
	pool := []string{class("pool", "provisioner: disks"), claim("data", "storageClassName: pool"), "CSIDriver disks: spec: {storageCapacity: true}"}
	for name, c := range map[string]struct {
		objects []string
		want    fit.Failure
	}{
		"the class and its zones": {
			[]string{class("far", "provisioner: disks, "+zoneB), claim("data", "storageClassName: far")},
			fit.Failure{Class: "far", Needs: "zone=b, where class far makes volumes, for claim data", Found: "zone=a"},
		},
		"the free volumes": {
			[]string{localClass, claim("data", "storageClassName: local"), localVolume("v", "a1", "4Gi")},
			fit.Failure{Class: "local", Needs: "a free volume of class local, with at least 5Gi, ReadWriteOnce, for claim data", Found: "1 free volume of up to 4Gi, and none left that matches"},
		},
		"the capacity": {
			append(pool, "CSIStorageCapacity k: storageClassName: pool, capacity: 3Gi, nodeTopology: {}"),
			fit.Failure{Class: "pool", Needs: "5Gi of storage of class pool for claim data", Found: "room for 3Gi"},
		},
		"the selected node": {
			[]string{pool[0], pool[1] + ", metadata: {annotations: {volume.kubernetes.io/selected-node: b1}}"},
			fit.Failure{Class: "pool", Needs: "the claim data", Found: "that its volume is being made on b1"},
		},
		"the volumes attached and the limit": {
			[]string{csiNode("a1", "allocatable: {count: 1}"), boundClaim("data"), disk("data"), disk("old"), attachment("old", "a1")},
			fit.Failure{Attach: &fit.AttachLimit{Driver: "disks", Attached: 1, Added: 1, Limit: 1}, Needs: "room to attach 1 volume of disks", Found: "1 attached, of a limit of 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim := simulate(t, c.objects...)
			report, err := sim.ExplainNode(compile(t, sim, pod("p", "", "data")), "a1")
			require.NoError(t, err)
			require.Len(t, report.Failures, 1)
			f := report.Failures[0]
			require.Equal(t, c.want, fit.Failure{Class: f.Class, Attach: f.Attach, Needs: f.Needs, Found: f.Found})
			require.Equal(t, [2]string{"spec.volumes[0]", "data"}, [2]string{f.Field, f.Claim})
		})
	}
}

func TestADriverThatIsRequiredMustBeOnTheNode(t *testing.T) {
	sim := simulate(t, boundClaim("data"), disk("data"), csiNode("a2", ""), "CSINode b1: spec: {drivers: []}", pod("low", "b1"),
		"CSIDriver disks: metadata: {uid: d}, spec: {preventPodSchedulingIfMissing: true}")
	requireSure(t, sim, compile(t, sim, pod("p", "", "data")), "a2")

	require.NoError(t, sim.Delete(object(t, node("a2", ""))))
	e, err := sim.Explain(compile(t, sim, strings.Replace(pod("p", "", "data"), "spec: {", "spec: {priority: 1, ", 1)))
	require.NoError(t, err)
	require.Equal(t, "0/2 nodes are available: 2 disks CSI driver is not installed on the node.", e.Message())
	require.Contains(t, e.Preemption().Message, "1 disks CSI driver is not installed on the node")
}

func TestAMalformedSelectorIsRefused(t *testing.T) {
	const bad = "selector: {matchExpressions: [{key: a, operator: Near}]}"
	sim := simulate(t)
	require.ErrorContains(t, sim.Set(object(t, "new "+claim("data", bad))), `PersistentVolumeClaim "default/data": spec.selector: `)
	_, err := sim.Compile(object(t, withEphemeral(bad)).(*corev1.Pod))
	require.ErrorContains(t, err, "spec.volumes[0].ephemeral.volumeClaimTemplate.spec.selector: ")
}

func TestSizesBeyondAnInt64KeepTheirOrder(t *testing.T) {
	huge := strings.Replace(claim("data", "storageClassName: local"), "5Gi", "'1e30'", 1)
	question{objects: []string{localClass, huge, localVolume("v", "a1", "1Ei")}}.run(t)
	question{objects: []string{localClass, claim("data", "storageClassName: local"), localVolume("v", "a1", "'1e30'")}, nodes: "a1"}.run(t)
}
