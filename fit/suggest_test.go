package fit_test

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

const (
	requiredList    = "requiredDuringSchedulingIgnoredDuringExecution"
	nodeAffinityAt  = "spec.affinity.nodeAffinity." + requiredList
	firstNodeTermAt = nodeAffinityAt + ".nodeSelectorTerms[0]"
	affinityAt      = "spec.affinity.podAffinity." + requiredList
	antiAffinityAt  = "spec.affinity.podAntiAffinity." + requiredList
)

// constraintOf names what a change lifts: its field, unless that holds many.
func constraintOf(c fit.Change) string {
	if c.Rule.Has(fit.Cordon | fit.Taints | fit.HostPorts) {
		return c.Action
	}
	return c.Field
}

func dropLifted[T any](list []T, path string, lifted func(string) bool) (kept []T) {
	for i, item := range list {
		if !lifted(fmt.Sprintf("%s[%d]", path, i)) {
			kept = append(kept, item)
		}
	}
	return kept
}

// lift edits a copy of a pod as its owner would, asking about each constraint.
func lift(pod *corev1.Pod, nodes []*corev1.Node, lifted func(constraint string) bool) *corev1.Pod {
	pod = pod.DeepCopy()
	spec := &pod.Spec
	var taints []corev1.Taint
	for _, n := range nodes {
		taints = append(taints, n.Spec.Taints...)
	}
	for _, t := range taints {
		if t.Effect != corev1.TaintEffectPreferNoSchedule && t.Key != corev1.TaintNodeUnschedulable && lifted(fmt.Sprintf("add the toleration {key: %s, operator: Exists, effect: %s}", t.Key, t.Effect)) {
			tolerates(corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOpExists, Effect: t.Effect})(pod)
		}
	}
	owner := metav1.GetControllerOf(pod)
	daemon := owner != nil && owner.Kind == "DaemonSet"
	maps.DeleteFunc(spec.NodeSelector, func(key, _ string) bool { return !daemon && lifted("spec.nodeSelector["+key+"]") })
	liftRequests(spec, lifted)
	for i := range spec.TopologySpreadConstraints {
		if lifted(fmt.Sprintf("spec.topologySpreadConstraints[%d].nodeTaintsPolicy", i)) {
			spec.TopologySpreadConstraints[i].NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
	}
	spec.TopologySpreadConstraints = dropLifted(spec.TopologySpreadConstraints, "spec.topologySpreadConstraints", lifted)

	a := ensure(&spec.Affinity)
	join := &ensure(&a.PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	avoid := &ensure(&a.PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	*join, *avoid = dropLifted(*join, affinityAt, lifted), dropLifted(*avoid, antiAffinityAt, lifted)

	required := &ensure(&a.NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution
	if *required == nil || daemon {
		return pod
	}
	size := func(t corev1.NodeSelectorTerm) int { return len(t.MatchExpressions) + len(t.MatchFields) }
	if terms := (*required).NodeSelectorTerms; len(terms) == 1 && size(terms[0]) > 0 && affinity.CompileRequired(spec).Err() == nil {
		terms[0].MatchExpressions = dropLifted(terms[0].MatchExpressions, firstNodeTermAt+".matchExpressions", lifted)
		terms[0].MatchFields = dropLifted(terms[0].MatchFields, firstNodeTermAt+".matchFields", lifted)
		if size(terms[0]) == 0 {
			*required = nil
		}
	} else if lifted(nodeAffinityAt) {
		*required = nil
	}
	return pod
}

func liftRequests(spec *corev1.PodSpec, lifted func(string) bool) {
	lists := []corev1.ResourceList{spec.Overhead}
	if spec.Resources != nil {
		lists = append(lists, spec.Resources.Requests)
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			lists = append(lists, c.Resources.Requests)
			c.Ports = slices.DeleteFunc(c.Ports, func(p corev1.ContainerPort) bool {
				port := fmt.Sprint(p.HostPort)
				if p.HostIP != "" && p.HostIP != "0.0.0.0" {
					port = net.JoinHostPort(p.HostIP, port)
				}
				return lifted("give up the host port " + port + "/" + string(cmp.Or(p.Protocol, corev1.ProtocolTCP)))
			})
		}
	}
	for _, list := range lists {
		for name := range list {
			if lifted("spec.containers[*].resources.requests[" + string(name) + "]") {
				delete(list, name)
			}
		}
	}
}

func subsets(of []string, size int) (sets [][]string) {
	if size == 0 {
		return [][]string{nil}
	}
	for i, last := range of {
		for _, set := range subsets(of[:i], size-1) {
			sets = append(sets, append(set, last))
		}
	}
	return sets
}

// suggestionsAreTheSmallest counts the changes that it has verified, by rule, and the
// remedies under Cordon.
func suggestionsAreTheSmallest(seen map[fit.Rules]int) func(*rapid.T) {
	return func(t *rapid.T) {
		objects := gen.Cluster().Draw(t, "cluster")
		// With few nodes, few pods fit.
		most := "n" + strconv.Itoa(choose(t, 4))
		objects = slices.DeleteFunc(objects, func(o runtime.Object) bool {
			if p, ok := o.(*corev1.Pod); ok {
				return p.Spec.NodeName == "" // no change is suggested to get past a nominated pod
			}
			n, ok := o.(*corev1.Node)
			return ok && n.Name > most
		})
		cluster, err := answer.Load(gen.Profiles().Draw(t, "profile"), objects)
		require.NoError(t, err)
		for range 16 {
			pod := gen.Pod().Draw(t, "pod")
			e, err := cluster.Explain(compile(t, pod))
			if err != nil {
				continue
			}
			if e.Message() == "" {
				require.Empty(t, e.Suggestions())
			} else {
				requireSuggestions(t, cluster, only[*corev1.Node](objects), pod, e)
				seen[fit.Cordon] += requireRemedies(t, cluster, pod, e)
			}
			for _, s := range e.Suggestions() {
				for _, c := range s.Changes {
					seen[c.Rule]++
				}
			}
		}
	}
}

// nearlyFits reports whether a smaller request is worth suggesting.
func nearlyFits(s *fit.Shortfall) bool {
	requested, allocatable := s.Requested.AsApproximateFloat64(), s.Allocatable.AsApproximateFloat64()
	free := s.Allocatable.DeepCopy()
	free.Sub(s.Used)
	return free.Sign() > 0 && 2*free.AsApproximateFloat64() >= min(requested, allocatable)
}

// requireRemedies makes the changes that have no more to them than their words say.
func requireRemedies(t *rapid.T, cluster *fit.Cluster, pod *corev1.Pod, e *fit.Explanation) (verified int) {
	for _, remedy := range e.Remedies() {
		sim := cluster.Simulate()
		n, err := sim.Node(remedy.Node)
		require.NoError(t, err)
		if action := strings.Join(remedy.Actions, ";"); strings.HasPrefix(action, "add a node like ") && !strings.Contains(action, " with ") {
			if pod.Spec.Volumes != nil {
				continue // the new node would need its drivers too
			}
			if _, zone, found := strings.Cut(action, " in zone "); found {
				metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelTopologyZone, zone)
			}
			n.Name = "new"
			metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelHostname, n.Name)
		} else if action != "uncordon "+n.Name {
			continue
		}
		n.UID, n.Spec.Unschedulable = "uid", false
		n.Spec.Taints = slices.DeleteFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
		require.NoError(t, sim.Set(n))
		verdict, err := sim.Check(compile(t, pod), n.Name)
		require.NoError(t, err)
		require.Zero(t, verdict.Failed, remedy)
		verified++
	}
	return verified
}

func requireSuggestions(t *rapid.T, cluster *fit.Cluster, nodes []*corev1.Node, pod *corev1.Pod, e *fit.Explanation) {
	var r fit.Result
	if slices.ContainsFunc(e.Hints(), func(h fit.Hint) bool { return h.NearMiss != "" }) {
		return // TestSlipsAreCorrected
	}
	opens := func(set []string) []string {
		edited := lift(pod, nodes, func(c string) bool { return slices.Contains(set, c) })
		_ = cluster.Filter(compile(t, edited), &r) // an error leaves no nodes
		return slices.DeleteFunc(names(&r), func(node string) bool {
			report, _ := e.Node(node)
			return slices.ContainsFunc(report.Failures, func(f fit.Failure) bool {
				// Nobody is told to squeeze in beside a nominated pod.
				return f.Field == "spec.priority" || f.Resource != nil && !nearlyFits(f.Resource)
			})
		})
	}
	const deepest = 3
	size, counts := deepest+1, []int(nil)
	for _, s := range e.Suggestions() {
		var set []string
		for _, c := range s.Changes {
			set = append(set, constraintOf(c))
		}
		require.NotEmpty(t, s.Nodes)
		require.Equal(t, opens(set), s.Nodes, "%q", set)
		size, counts = len(set), append(counts, len(s.Nodes))
	}
	if slices.ContainsFunc(e.Hints(), func(h fit.Hint) bool {
		return h.Kind == fit.MalformedTerm && !strings.Contains(h.Field, "nodeAffinity")
	}) {
		return // the way out is to mend the term, as the hint says
	}

	constraints := map[string]bool{}
	lift(pod, nodes, func(c string) bool {
		constraints[c] = true
		return false
	})
	all := slices.Sorted(maps.Keys(constraints))
	if counts == nil {
		require.Empty(t, opens(all), "nothing is suggested")
	}
	for n := 1; n <= min(size, deepest); n++ {
		var want []int
		for _, set := range subsets(all, n) {
			if opened := opens(set); len(opened) > 0 {
				require.Equal(t, size, n, "%q would do, not only %v", set, e.Suggestions())
				want = append(want, len(opened))
			}
		}
		if n == size {
			slices.SortFunc(want, func(a, b int) int { return b - a })
			require.Equal(t, want[:min(len(want), 5)], counts)
		}
	}
}

func TestSuggestionsWorkAndAreTheSmallest(t *testing.T) {
	seen := map[fit.Rules]int{}
	rapid.Check(t, suggestionsAreTheSmallest(seen))
	t.Log("changes verified:", seen)
	for rule := range (fit.Cordon | fit.Taints | fit.NodeAffinity | fit.HostPorts | fit.Resources |
		fit.Spread | fit.PodAffinity | fit.PodAntiAffinity).All() {
		require.Positive(t, seen[rule], "nothing was suggested for %v", rule)
	}
}

func FuzzSuggestionsWorkAndAreTheSmallest(f *testing.F) {
	gen.Fuzz(f, suggestionsAreTheSmallest(map[fit.Rules]int{}))
}

func suggested(e *fit.Explanation) (list []string) {
	for _, s := range e.Suggestions() {
		var constraints []string
		for _, c := range s.Changes {
			constraints = append(constraints, constraintOf(c))
		}
		list = append(list, strings.Join(constraints, " + ")+" opens "+strings.Join(s.Nodes, " "))
	}
	return list
}

func TestSuggestions(t *testing.T) {
	cluster := load(t,
		node("a", zoneKey, "east", "disk", "ssd"), node("b", zoneKey, "west"), with(node("c", zoneKey, "west"), offering("cpu", "16")),
		pod("db", on("a"), labelled("app", "db"), hostPort("", 80), avoids(podTerm(hostKey, "app", "noisy"))),
		pod("cache", on("b"), labelled("app", "cache")),
	)
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want []string
	}{
		"the most nodes first": {
			pod("p", selectsNode(zoneKey, "east"), hostPort("", 80)),
			[]string{"spec.nodeSelector[" + zoneKey + "] opens b c", "give up the host port 80/TCP opens a"},
		},
		"a port that is listed twice is given up once": {
			pod("p", selectsNode(zoneKey, "east"), hostPort("", 80), hostPort("0.0.0.0", 80)),
			[]string{"spec.nodeSelector[" + zoneKey + "] opens b c", "give up the host port 80/TCP opens a"},
		},
		"two at once": {
			pod("p", selectsNode("disk", "nvme"), requests("cpu", "20")),
			[]string{"spec.nodeSelector[disk] + spec.containers[*].resources.requests[cpu] opens a b c"},
		},
		"terms that no one pod meets": {
			pod("p", joins(podTerm(zoneKey, "app", "db")), joins(podTerm(zoneKey, "app", "cache"))),
			[]string{affinityAt + "[0] opens b c", affinityAt + "[1] opens a"},
		},
		"another pod's rule is not the pod's to lift": {
			pod("p", labelled("app", "noisy"), selectsNode("disk", "ssd")),
			[]string{"spec.nodeSelector[disk] opens b c"},
		},
		"a pinned manifest": {
			pod("p", unstored, on("a"), requests("cpu", "8")),
			[]string{"spec.containers[*].resources.requests[cpu] opens a", "spec.nodeName opens c"},
		},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, suggested(explain(t, cluster, c.pod))) })
	}
}

func TestAtMostFiveSuggestions(t *testing.T) {
	cluster := load(t)
	for i := range 8 {
		set(t, cluster, with(node("n"+strconv.Itoa(i)), tainted("t"+strconv.Itoa(min(i, 6)), "", corev1.TaintEffectNoSchedule)))
	}
	suggestions := explain(t, cluster, pod("p")).Suggestions()
	require.Len(t, suggestions, 5)
	require.Equal(t, []string{"n6", "n7"}, suggestions[0].Nodes)
}

func TestTheSearchForSuggestionsEnds(t *testing.T) {
	const terms = 40 // of which all must go: the last of 2^40 sets
	p := pod("p")
	for i := range terms {
		joins(podTerm(hostKey, "app", strconv.Itoa(i)))(p)
	}
	suggestions := explain(t, load(t, node("a")), p).Suggestions()
	require.Len(t, suggestions, 1)
	require.Len(t, suggestions[0].Changes, terms)
	require.Equal(t, []string{"a"}, suggestions[0].Nodes)
}
