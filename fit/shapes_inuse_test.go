package fit_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit"
)

// More such clusters, with much of what one in use has: storage, images, budgets and nominated pods.

// comeAndGo sets n batches of objects, checks the heap that each has taken, and calls
// ask. Then it deletes them, and checks that the heap is back at its level.
func comeAndGo(t *testing.T, cluster *fit.Cluster, n, bytesEach int, batch func(i int) []runtime.Object, ask func()) {
	grown := heapMeter()
	for i := range n {
		set(t, cluster, batch(i)...)
	}
	each := grown() / n
	t.Log("bytes each:", each)
	require.Less(t, each, bytesEach)
	ask()
	for i := range n {
		remove(t, cluster, batch(i)...)
	}
	remove(t, cluster, fleet("n", len(cluster.Nodes()))...)
	require.Less(t, grown(), slack)
	require.Empty(t, cluster.Leftovers())
}

const driver = "disks.example.com"

func waitingClass(provisioner string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: stored("", "late"), Provisioner: provisioner, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

func waitingClaim(name, class, size string) *corev1.PersistentVolumeClaim {
	c := &corev1.PersistentVolumeClaim{ObjectMeta: stored("default", name)}
	c.Spec.StorageClassName, c.Spec.Resources.Requests = &class, amounts("storage", size)
	return c
}

func TestAHundredThousandClaimsAndVolumes(t *testing.T) {
	const limit = 25
	disks := scaled(100_000)
	nodes := disks / limit
	cluster := load(t, fleet("n", nodes)...)
	comeAndGo(t, cluster, disks, 2200, func(i int) []runtime.Object {
		name, host := numbered("data-", i), numbered("n", i%nodes)
		disk := volume(name)
		disk.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}
		objects := []runtime.Object{disk, claim(name)}
		if i < nodes {
			objects = append(objects, &storagev1.CSINode{ObjectMeta: stored("", host), Spec: storagev1.CSINodeSpec{
				Drivers: []storagev1.CSINodeDriver{{Name: driver, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(limit))}}},
			}})
		}
		if i != 7 {
			objects = append(objects, pod(name, on(host), claims(name)))
		}
		return objects
	}, func() {
		require.Equal(t, []string{"n7"}, feasible(t, cluster, pod("p", claims("data-7"))))
		require.Equal(t, []string{"n7", "n8"}, feasible(t, cluster, pod("p", claims("data-8"))), "it is attached to n8 already")
	})
}

func TestTenThousandFreeLocalVolumesOfOneClass(t *testing.T) {
	nodes := scaled(2500)
	cluster := load(t, fleet("n", nodes)...)
	comeAndGo(t, cluster, 4*nodes, 1000, func(i int) []runtime.Object {
		local := volume(numbered("local-", i), nodeTerm(is(hostKey, "In", numbered("n", i%nodes))))
		local.Spec.StorageClassName, local.Spec.Capacity, local.Status.Phase = "late", amounts("storage", "10Gi"), corev1.VolumeAvailable
		if i%(nodes/5) == 0 && i < nodes {
			local.Spec.Capacity = amounts("storage", "1Ti")
		}
		return []runtime.Object{local}
	}, func() {
		asked := []runtime.Object{waitingClass("kubernetes.io/no-provisioner"), waitingClaim("small", "late", "1Gi"), waitingClaim("large", "late", "11Gi")}
		set(t, cluster, asked...)
		require.Len(t, feasible(t, cluster, pod("p", claims("small"))), nodes)
		require.Len(t, feasible(t, cluster, pod("p", claims("large"))), 5)
		require.Equal(t, 2, cluster.Entries("shelfTable", "peers"), "a claim is matched once for each group of peers")
		remove(t, cluster, asked...)
	})
}

func TestACapacityForEachNodeAndClass(t *testing.T) {
	nodes, classes := scaled(5000), []string{"late", "slow", "fast"}
	cluster := load(t, fleet("n", nodes)...)
	comeAndGo(t, cluster, nodes, 3000, func(i int) (objects []runtime.Object) {
		for _, class := range classes {
			objects = append(objects, &storagev1.CSIStorageCapacity{
				ObjectMeta: stored("kube-system", numbered(class, i)), StorageClassName: class,
				NodeTopology: &metav1.LabelSelector{MatchLabels: pairs(hostKey, numbered("n", i))},
				Capacity:     resource.NewQuantity(int64(1+i%10)<<30, resource.BinarySI),
			})
		}
		return objects
	}, func() {
		asked := []runtime.Object{
			waitingClass(driver), waitingClaim("data", "late", "8Gi"),
			&storagev1.CSIDriver{ObjectMeta: stored("", driver), Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}},
		}
		set(t, cluster, asked...)
		require.Len(t, feasible(t, cluster, pod("p", claims("data"))), nodes*3/10)
		require.Equal(t, 10, cluster.Entries("shelfTable", "peers"), "a claim is matched once for each group of peers")
		remove(t, cluster, asked...)
	})
}

func TestFiftyImagesOnEachNodeAndOneOnAll(t *testing.T) {
	nodes, cluster := scaled(5000), load(t)
	comeAndGo(t, cluster, nodes, 1200, func(i int) []runtime.Object {
		n := node(numbered("n", i))
		n.Status.Images = []corev1.ContainerImage{{Names: []string{"everywhere:1"}, SizeBytes: 500 << 20}}
		for j := range 49 {
			n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{numbered("app:", (i+j)%98)}, SizeBytes: 900 << 20})
		}
		return []runtime.Object{n}
	}, func() {
		running := func(image string) map[string]int64 {
			return ranked(t, cluster, pod("p", func(p *corev1.Pod) { p.Spec.Containers[0].Image = image }))
		}
		unknown, everywhere, half := running("unknown:1"), running("everywhere:1"), running("app:0")
		require.Equal(t, int64(100*(500-23)/(1000-23)), everywhere["n1"]-unknown["n1"])
		require.Equal(t, everywhere["n0"], everywhere["n1"])
		require.Greater(t, half["n0"], unknown["n0"])
		require.Equal(t, unknown["n1"], half["n1"])
	})
}

func TestFiveThousandBudgets(t *testing.T) {
	nodes := scaled(5000)
	cluster := load(t, fleet("n", nodes)...)
	labels := func(i int) []string { return []string{"tier", "backend", "app", numbered("app-", i)} }
	comeAndGo(t, cluster, nodes, 1200, func(i int) []runtime.Object {
		budget := allowing(0, labels(i)...)
		if budget.Name = numbered("budget-", i); i == 77 {
			budget.Status.DisruptionsAllowed = 1
		}
		return []runtime.Object{budget, pod(numbered("p", i), on(numbered("n", i)), labelled(labels(i)...), requests("cpu", "8"))}
	}, func() {
		got, err := cluster.Preempt(compile(t, pod("urgent", ofPriority(1), requests("cpu", "1"))))
		require.NoError(t, err)
		require.Equal(t, []types.NamespacedName{{Namespace: "default", Name: "p77"}}, got.Victims)
		require.LessOrEqual(t, cluster.BudgetsExamined(compile(t, pod("p", labelled(labels(99)...)))), 8)
	})
}

func TestAThousandNominatedPods(t *testing.T) {
	const nominated = 1000
	cluster := load(t, fleet("n", nominated+10)...)
	comeAndGo(t, cluster, nominated, 2000, func(i int) []runtime.Object {
		return []runtime.Object{pod(numbered("waiting-", i), ofPriority(int32(i%2)), labelled("app", "web"), requests("cpu", "8"), nominatedTo(numbered("n", i)))}
	}, func() {
		rival := pod("rival", requests("cpu", "1"), avoids(podTerm(hostKey, "app", "web")))
		require.Len(t, feasible(t, cluster, rival), 10)
		require.Len(t, feasible(t, cluster, with(rival, ofPriority(1))), 10+nominated/2)
	})
}

func TestAHundredThousandPodsWhoseSpecsAllDiffer(t *testing.T) {
	const nodes = 1000
	cluster := load(t, fleet("n", nodes)...)
	comeAndGo(t, cluster, scaled(100_000), 850, func(i int) []runtime.Object {
		return []runtime.Object{pod(numbered("p", i), on(numbered("n", i%nodes)), requests("memory", strconv.Itoa(1+i)))}
	}, func() {
		kept, ok := cluster.Pod("default", "p776")
		require.True(t, ok)
		require.Equal(t, int64(777), kept.Spec.Containers[0].Resources.Requests.Memory().Value())
	})
}
