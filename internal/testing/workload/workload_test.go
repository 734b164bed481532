package workload

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

func only[T runtime.Object](objects []runtime.Object) []T {
	var found []T
	for _, object := range objects {
		if o, ok := object.(T); ok {
			found = append(found, o)
		}
	}
	return found
}

func contents(c *Cluster) ([]*corev1.Node, []*corev1.Pod) {
	objects := slices.Collect(c.Objects())
	return only[*corev1.Node](objects), only[*corev1.Pod](objects)
}

func selected(t *testing.T, selector *metav1.LabelSelector, pods []*corev1.Pod) []*corev1.Pod {
	t.Helper()
	s, err := metav1.LabelSelectorAsSelector(selector)
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Clone(pods), func(p *corev1.Pod) bool { return !s.Matches(labels.Set(p.Labels)) })
}

func TestTheSeedDecidesEverything(t *testing.T) {
	_, first := contents(New(Config{Seed: 1}))
	_, again := contents(New(Config{Seed: 1}))
	_, other := contents(New(Config{Seed: 2}))
	last := len(first) - 1
	for i := range first {
		require.Equal(t, first[i].UID, again[i].UID)
	}
	assert.Equal(t, first[last], again[last])
	assert.NotEqual(t, first[last].Name, other[last].Name)
}

func TestEveryMixIsAPossibleCluster(t *testing.T) {
	for _, mix := range append(Variants(), Usual) {
		t.Run(string(mix), func(t *testing.T) {
			c := New(Config{Seed: 3, Mix: mix})
			nodes, pods := contents(c)
			require.Len(t, nodes, MinNodes)
			require.Len(t, pods, MinNodes*PodsPerNode)

			all := slices.Clone(pods)
			for i := range 50 {
				all = append(all, c.Incoming(Plain, i), c.Started(i), c.Replica(i))
			}
			seen := map[string]bool{}
			for _, pod := range all {
				require.False(t, seen[pod.Name] || seen[string(pod.UID)], "%s is not unique", pod.Name)
				seen[pod.Name], seen[string(pod.UID)] = true, true
			}

			misplaced, tight := 0, 0
			for _, node := range nodes {
				free := node.Status.Allocatable.Cpu().MilliValue()
				apps := map[string]bool{}
				for _, pod := range pods {
					if pod.Spec.NodeName != node.Name {
						continue
					}
					requests := resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})
					free -= requests.Cpu().MilliValue()
					require.Equal(t, node.Labels[corev1.LabelTopologyZone], pod.Labels[corev1.LabelTopologyZone])
					matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
					require.NoError(t, err)
					if !matches || apps[pod.Labels[instanceLabel]] && avoidsItself(pod) {
						misplaced++
					}
					apps[pod.Labels[instanceLabel]] = true
				}
				require.GreaterOrEqual(t, free, int64(0), node.Name)
				if free < 300 {
					tight++
				}
			}
			assert.Less(t, misplaced, len(pods)/20)
			assert.Equal(t, mix == NearlyFull, tight > 80, "%d nodes are nearly full", tight)
			assert.Equal(t, mix == ManyLabels, len(nodes[0].Labels) == mostLabels)
			assert.Equal(t, mix == Jobs, !slices.ContainsFunc(pods, func(p *corev1.Pod) bool {
				return p.Namespace != metav1.NamespaceSystem && p.Labels[batchv1.JobNameLabel] == ""
			}))
		})
	}
}

func TestAClusterInUseHasWhatItClaims(t *testing.T) {
	c := New(Config{Seed: 1, Nodes: 500, Mix: InUse})
	objects := slices.Collect(c.Objects())
	for _, node := range only[*corev1.Node](objects) {
		require.True(t, len(daemons) < len(node.Status.Images) && len(node.Status.Images) <= mostImages, node.Name)
	}
	assert.Len(t, only[*storagev1.CSINode](objects), c.Size())
	assert.NotEmpty(t, only[*policyv1.PodDisruptionBudget](objects))

	claims := map[string]bool{}
	for _, pvc := range only[*corev1.PersistentVolumeClaim](objects) {
		claims[pvc.Namespace+"/"+pvc.Name] = true
	}
	withClaims := func(pods []*corev1.Pod) (share float64) {
		for _, pod := range pods {
			if v := pod.Spec.Volumes[len(pod.Spec.Volumes)-1].PersistentVolumeClaim; v != nil {
				require.True(t, claims[pod.Namespace+"/"+v.ClaimName], v.ClaimName)
				share += 1 / float64(len(pods))
			}
		}
		return share
	}
	pods, priorities, nominated := only[*corev1.Pod](objects), map[int32]bool{}, 0
	for _, pod := range pods {
		if pod.Spec.NodeName == "" {
			nominated++
		} else {
			priorities[*pod.Spec.Priority] = true
		}
	}
	assert.Equal(t, 3, nominated)
	assert.Len(t, priorities, 5)
	assert.InDelta(t, 0.2, withClaims(pods), 0.05)
	var incoming []*corev1.Pod
	for i := range 20 {
		incoming = append(incoming, c.Incoming(Plain, i))
	}
	assert.InDelta(t, 0.5, withClaims(incoming), 0.01)
}

func avoidsItself(pod *corev1.Pod) bool {
	a := pod.Spec.Affinity
	return a != nil && a.PodAntiAffinity != nil && len(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

func TestReplicasAndRulesAreDistributedAsInRealClusters(t *testing.T) {
	c := New(Config{Seed: 1, Nodes: 5000})
	apps := c.apps[len(daemons):]
	var sizes []int
	inLarge := 0
	for _, a := range apps {
		sizes = append(sizes, a.replicas)
		if a.replicas > 20 {
			inLarge += a.replicas
		}
	}
	slices.Sort(sizes)
	assert.Equal(t, 2, sizes[len(sizes)/2])
	assert.InDelta(t, 100, sizes[len(sizes)*99/100], 15)
	assert.InDelta(t, 550, sizes[len(sizes)-1], 50)
	assert.InDelta(t, 0.6, float64(inLarge)/float64(len(c.targets)), 0.05)

	for rule, want := range map[rules]float64{antiHost | antiZone: 0.10, preferApart: 0.20, spreadOut: 0.15, inPool: 0.15, sameZone: 0.03} {
		n := 0
		for _, a := range apps {
			if a.rules&rule != 0 {
				n++
			}
		}
		assert.InEpsilon(t, want, float64(n)/float64(len(apps)), 0.15, "rule %b", rule)
	}
}

func TestLabelCountsAreTheUsualOnes(t *testing.T) {
	nodes, pods := contents(New(Config{}))
	for _, node := range nodes {
		require.True(t, 14 <= len(node.Labels) && len(node.Labels) <= 41, node.Labels)
	}
	for _, pod := range pods {
		require.True(t, 3 <= len(pod.Labels) && len(pod.Labels) <= 8, pod.Labels)
	}
}

func TestIncomingRulesSelectRunningPods(t *testing.T) {
	c := New(Config{Seed: 1, Nodes: 500})
	_, pods := contents(c)
	for i := range 20 {
		pod := c.Incoming(AntiHost, i)
		peers := selected(t, pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector, pods)
		assert.Contains(t, peers, c.Running(i))
		assert.Equal(t, peers[0].Namespace, pod.Namespace)
	}
	terms := map[string]bool{}
	for i := range 20 {
		wide := c.Incoming(Wide, i).Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm
		assert.Greater(t, len(selected(t, wide.LabelSelector, pods)), len(pods)/4)
		terms[wide.String()] = true
	}
	assert.Greater(t, len(terms), 8)
}

func TestReplicasShareNoStrings(t *testing.T) {
	_, pods := contents(New(Config{}))
	a, b := pods[0], pods[1]
	require.Equal(t, a.Labels[instanceLabel], b.Labels[instanceLabel])
	assert.NotSame(t, unsafe.StringData(a.Labels[instanceLabel]), unsafe.StringData(b.Labels[instanceLabel]))
	assert.NotSame(t, unsafe.StringData(a.Namespace), unsafe.StringData(b.Namespace))
}

func TestPerfCasesScale(t *testing.T) {
	mixed := PerfCases(500)[6]
	require.Equal(t, "MixedBasePod", mixed.Name)
	objects := slices.Collect(mixed.Objects())
	assert.Len(t, only[*corev1.Node](objects), 500)
	assert.Len(t, only[*corev1.Pod](objects), 5*200+50)
}
