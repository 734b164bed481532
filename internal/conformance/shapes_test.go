package conformance

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/score"
)

func newNode(name string) *corev1.Node {
	node := &corev1.Node{Name: name, UID: types.UID(name)}
	node.Labels = map[string]string{corev1.LabelHostname: name}
	node.Status.Allocatable = corev1.ResourceList{"pods": resource.MustParse("100k")}
	return node
}

func newPod(name, node string) *corev1.Pod {
	return &corev1.Pod{
		Namespace: "default", Name: name, UID: types.UID(name), Labels: map[string]string{},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c"}}, Affinity: &corev1.Affinity{
			NodeAffinity: &corev1.NodeAffinity{}, PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{},
		}},
	}
}

func having(key string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: "x"}}
}

func onHost(key string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{LabelSelector: having(key), TopologyKey: corev1.LabelHostname}
}

func nodesWith(key string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpExists}}}
}

func push[T any](list *[]T, item T) { *list = append(*list, item) }

// agreed requires agreement, and returns the scheduler's answer about the first pod.
func (s scenario) agreed(t *testing.T) answer.Answer {
	t.Helper()
	answers, err := s.answers()
	require.NoError(t, err)
	cluster, err := answer.Load(s.profile, s.objects)
	require.NoError(t, err)
	_, err = s.verify(cluster, answers)
	require.NoError(t, err)
	return answers[0]
}

// site is a node and the one pod on it.
type site struct {
	node     *corev1.Node
	resident *corev1.Pod
}

// longList is a kind of list in a pod or node. ask adds the entry for one key to the
// pod in question; mark changes a site in a way that only that entry notices.
type longList struct {
	ask  func(pod *corev1.Pod, key string)
	mark func(s site, key string)
	// inverse marks a site with all keys but one, for lists whose entries must all hold.
	inverse bool
}

func labelNode(s site, key string)         { s.node.Labels[key] = s.node.Name }
func labelResident(s site, key string)     { s.resident.Labels[key] = "x" }
func labelPod(pod *corev1.Pod, key string) { pod.Labels[key] = "x" }

func spreadBy(when corev1.UnsatisfiableConstraintAction) func(*corev1.Pod, string) {
	return func(pod *corev1.Pod, key string) {
		labelPod(pod, key)
		push(&pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: when, LabelSelector: having(key),
		})
	}
}

func requiredTerms(pod *corev1.Pod) *[]corev1.NodeSelectorTerm {
	a := pod.Spec.Affinity.NodeAffinity
	if a.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		a.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
	}
	return &a.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

func repel(pod *corev1.Pod, key string) {
	push(&pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, onHost(key))
}

func prefer(pod *corev1.Pod, key string) {
	push(&pod.Spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: onHost(key)})
}

func demand(pod *corev1.Pod, name string, amount int64) {
	r := &pod.Spec.Containers[0].Resources
	if r.Requests == nil {
		r.Requests = corev1.ResourceList{}
	}
	r.Requests[corev1.ResourceName(name)] = *resource.NewQuantity(amount, resource.DecimalSI)
}

func listen(pod *corev1.Pod, key string) {
	push(&pod.Spec.Containers[0].Ports, corev1.ContainerPort{HostPort: 80, HostIP: key})
}

var longLists = map[string]longList{
	"node terms": {mark: labelNode, ask: func(pod *corev1.Pod, key string) { push(requiredTerms(pod), nodesWith(key)) }},
	"node expressions": {mark: labelNode, inverse: true, ask: func(pod *corev1.Pod, key string) {
		push(&(*requiredTerms(pod))[0].MatchExpressions, nodesWith(key).MatchExpressions[0])
	}},
	"preferred node terms": {mark: labelNode, ask: func(pod *corev1.Pod, key string) {
		push(&pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: 100, Preference: nodesWith(key)})
	}},
	"affinity terms": {mark: labelResident, inverse: true, ask: func(pod *corev1.Pod, key string) {
		push(&pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, onHost(key))
	}},
	"anti-affinity terms":          {mark: labelResident, ask: repel},
	"preferred pod terms":          {mark: labelResident, ask: prefer},
	"existing anti-affinity terms": {mark: func(s site, key string) { repel(s.resident, key) }, ask: labelPod},
	"existing preferred terms":     {mark: func(s site, key string) { prefer(s.resident, key) }, ask: labelPod},
	"hard constraints":             {mark: labelResident, ask: spreadBy(corev1.DoNotSchedule)},
	"soft constraints":             {mark: labelResident, ask: spreadBy(corev1.ScheduleAnyway)},
	"topology keys": {mark: labelNode, inverse: true, ask: func(pod *corev1.Pod, key string) {
		push(&pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule,
		})
	}},
	"host ports": {mark: func(s site, key string) { listen(s.resident, key) }, ask: listen},
	"resources": {
		inverse: true,
		mark: func(s site, key string) {
			s.node.Status.Allocatable[corev1.ResourceName(key)] = resource.MustParse("1")
		},
		ask: func(pod *corev1.Pod, key string) { demand(pod, key, 1) },
	},
	"tolerations": {
		mark: func(s site, key string) {
			push(&s.node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		},
		ask: func(pod *corev1.Pod, key string) { push(&pod.Spec.Tolerations, corev1.Toleration{Key: key}) },
	},
}

// scenario has a site for each of some entries, one beyond the list, and one marked for all.
func (l longList) scenario(length int) scenario {
	key := func(i int) string { return fmt.Sprintf("example.com/k%d", i) }
	pod := newPod("subject", "")
	for i := range length {
		l.ask(pod, key(i))
	}
	s := scenario{pods: []*corev1.Pod{pod}}
	const all = -1
	for i, entry := range []int{length - 1, length, all, 0, 31, 32, 62, 63, 64} {
		name := fmt.Sprintf("n%d", i)
		at := site{newNode(name), newPod("on-"+name, name)}
		for k := range length + 1 {
			if entry == all || (k == entry) != l.inverse {
				l.mark(at, key(k))
			}
		}
		s.objects = append(s.objects, at.node, at.resident)
		if entry == all {
			s.pods = append(s.pods, at.resident)
		}
	}
	return s
}

func TestLongListsAgreeWithTheScheduler(t *testing.T) {
	for name, list := range longLists {
		for _, length := range []int{63, 64, 65, 500} {
			t.Run(fmt.Sprintf("%d %s", length, name), func(t *testing.T) {
				nodes := list.scenario(length).agreed(t).Nodes
				last, beyond := nodes[0], nodes[1]
				last.Name = beyond.Name
				require.NotEqual(t, last, beyond, "the list's last entry should make a difference")
			})
		}
	}
}

func TestSumsBeyond32BitsAgreeWithTheScheduler(t *testing.T) {
	const terms, pods = 2000, 11000
	subject := newPod("subject", "")
	for range terms {
		prefer(subject, "app")
	}
	s := scenario{pods: []*corev1.Pod{subject}, objects: []runtime.Object{newNode("n0"), newNode("n1"), newNode("n2")}}
	for i := range pods {
		pod := newPod(fmt.Sprintf("p%d", i), "n0")
		labelPod(pod, "app")
		if i%1000 == 0 {
			pod.Spec.NodeName = "n1"
		}
		s.objects = append(s.objects, pod)
	}
	require.Greater(t, s.agreed(t).Nodes[0].Raw[score.InterPodAffinity], int64(math.MaxInt32))
}

func TestLargestWeightsAgreeWithTheScheduler(t *testing.T) {
	subject, resident := newPod("subject", ""), newPod("resident", "n0")
	for _, pod := range []*corev1.Pod{subject, resident} {
		labelPod(pod, "app")
		for range 3 {
			push(&pod.Spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
				corev1.WeightedPodAffinityTerm{Weight: math.MaxInt32, PodAffinityTerm: onHost("app")})
			push(&pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
				corev1.PreferredSchedulingTerm{Weight: math.MaxInt32, Preference: nodesWith("fast")})
		}
	}
	fast := newNode("n0")
	fast.Labels["fast"] = ""
	s := scenario{pods: []*corev1.Pod{subject}, objects: []runtime.Object{fast, newNode("n1"), resident}}
	raw := s.agreed(t).Nodes[0].Raw
	require.EqualValues(t, 6*math.MaxInt32, raw[score.InterPodAffinity])
	require.EqualValues(t, 3*math.MaxInt32, raw[score.NodeAffinity])
}

func TestLargestSkewAgreesWithTheScheduler(t *testing.T) {
	subject, resident := newPod("subject", ""), newPod("resident", "n0")
	labelPod(resident, "app")
	for range 3 {
		spreadBy(corev1.DoNotSchedule)(subject, "app")
		spreadBy(corev1.ScheduleAnyway)(subject, "app")
	}
	for i := range subject.Spec.TopologySpreadConstraints {
		subject.Spec.TopologySpreadConstraints[i].MaxSkew = math.MaxInt32
	}
	subject.Spec.TopologySpreadConstraints[0].MinDomains = new(int32(math.MaxInt32))
	s := scenario{pods: []*corev1.Pod{subject}, objects: []runtime.Object{newNode("n0"), newNode("n1"), resident}}
	require.Greater(t, s.agreed(t).Nodes[0].Raw[score.PodTopologySpread], int64(math.MaxUint32))
}

// Beyond 2^53 a float64 cannot hold every amount, and multiplying by 100 nears the end of int64.
func TestHugeNodesAgreeWithTheScheduler(t *testing.T) {
	for power := 46; power <= 56; power++ {
		t.Run(fmt.Sprintf("2^%d", power), func(t *testing.T) {
			var s scenario
			size := int64(1) << power
			for i, memory := range []int64{size, size - 1, size / 100 * 100, size/100*100 + 1, size / 3 * 2} {
				name := fmt.Sprintf("n%d", i)
				node, resident := newNode(name), newPod("on-"+name, name)
				node.Status.Allocatable["memory"] = *resource.NewQuantity(memory, resource.DecimalSI)
				node.Status.Allocatable["cpu"] = *resource.NewMilliQuantity(memory, resource.DecimalSI)
				demand(resident, "memory", size/100*int64(i))
				demand(resident, "cpu", 0)
				s.objects = append(s.objects, node, resident)
			}
			for percent := range int64(101) {
				for _, off := range []int64{1, 0, -1} {
					pod := newPod("subject", "")
					demand(pod, "memory", max(size/100*percent+off, 0))
					demand(pod, "cpu", size/100*(percent%7)/1000)
					s.pods = append(s.pods, pod)
				}
			}
			require.Len(t, s.agreed(t).Totals(), 5)
		})
	}
}
