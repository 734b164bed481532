package bench

import (
	"fmt"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/internal/testing/workload"
	"github.com/podfit/podfit/selector"
	"github.com/podfit/podfit/taint"
)

// cases is the number of inputs in one pass. Some matches take only as long as
// a call through a function value, so each side has a plain loop of its own.
const cases = 256

// A side does one pass over the inputs, and has a way to tell the answers afterwards.
type side struct {
	pass    func()
	answers func() string
}

func into[T any](results []T, pass func()) side {
	return side{pass, func() string { return fmt.Sprint(results) }}
}

// compare times two sides, per input.
func compare(b *testing.B, op string, podfit, upstream side) {
	for _, s := range []struct {
		impl
		side
	}{{ours, podfit}, {theirs, upstream}} {
		b.Run("op="+op+"/impl="+s.name, func(b *testing.B) {
			evict()
			testkit.LiveHeap()
			for b.Loop() {
				s.pass()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*cases), "ns/op")
			agree(b, s.answers)()
		})
	}
}

func matcherInputs() *workload.Cluster {
	return workload.New(workload.Config{Seed: *seed, Nodes: 5000})
}

// BenchmarkSelector matches the selectors of anti-affinity terms against pods'
// labels. Half of them match.
func BenchmarkSelector(b *testing.B) {
	w := matcherInputs()
	var (
		raw = series(cases, func(i int) *metav1.LabelSelector {
			return w.Incoming(workload.AntiHost, i).Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector
		})
		sets      = series(cases, func(i int) map[string]string { return w.Running(i + i%2).Labels })
		prepared  = series(cases, func(i int) selector.Labels { return selector.NewLabels(sets[i]) })
		compiled  = make([]selector.Selector, cases)
		converted = make([]labels.Selector, cases)
		matched   = make([]bool, cases)
		err       error
	)
	compile := func() {
		for i, s := range raw {
			compiled[i], err = selector.Compile(s)
			must(b, err)
		}
	}
	convert := func() {
		for i, s := range raw {
			converted[i], err = metav1.LabelSelectorAsSelector(s)
			must(b, err)
		}
	}
	matchCompiled := into(matched, func() {
		for i := range compiled {
			matched[i] = compiled[i].Matches(sets[i])
		}
	})
	matchConverted := into(matched, func() {
		for i, s := range converted {
			matched[i] = s.Matches(labels.Set(sets[i]))
		}
	})
	compile()
	convert()

	compare(b, "Compile", matchCompiled.after(compile), matchConverted.after(convert))
	compare(b, "Match", into(matched, func() {
		for i, s := range raw {
			matched[i], err = selector.Match(s, sets[i])
			must(b, err)
		}
	}), into(matched, func() {
		for i, s := range raw {
			once, err := metav1.LabelSelectorAsSelector(s)
			must(b, err)
			matched[i] = once.Matches(labels.Set(sets[i]))
		}
	}))
	compare(b, "Matches", matchCompiled, matchConverted)
	compare(b, "MatchesLabels", into(matched, func() {
		for i := range compiled {
			matched[i] = compiled[i].MatchesLabels(prepared[i])
		}
	}), matchConverted)
}

// after returns a side that times compile, and whose answers are those that s then gives.
func (s side) after(compile func()) side {
	return side{compile, func() string { s.pass(); return s.answers() }}
}

// BenchmarkAffinity matches pods of the node-affinity shape against nodes.
func BenchmarkAffinity(b *testing.B) {
	w := matcherInputs()
	var (
		pods      = series(cases, func(i int) *corev1.Pod { return w.Incoming(workload.NodeAffinity, i) })
		nodes     = series(cases, w.Node)
		compiled  = make([]affinity.Required, cases)
		parsed    = make([]nodeaffinity.RequiredNodeAffinity, cases)
		preferred = make([]affinity.Preferred, cases)
		terms     = make([]*nodeaffinity.PreferredSchedulingTerms, cases)
		matched   = make([]bool, cases)
		weights   = make([]int64, cases)
		err       error
	)
	for i, pod := range pods {
		preferred[i], err = affinity.CompilePreferred(&pod.Spec)
		must(b, err)
		terms[i], err = nodeaffinity.NewPreferredSchedulingTerms(pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		must(b, err)
	}
	compile := func() {
		for i, pod := range pods {
			compiled[i] = affinity.CompileRequired(&pod.Spec)
		}
	}
	parse := func() {
		for i, pod := range pods {
			parsed[i] = nodeaffinity.GetRequiredNodeAffinity(pod)
		}
	}
	matchCompiled := into(matched, func() {
		for i, node := range nodes {
			matched[i] = compiled[i].Matches(node.Name, node.Labels)
		}
	})
	matchParsed := into(matched, func() {
		for i, node := range nodes {
			matched[i], err = parsed[i].Match(node)
			must(b, err)
		}
	})
	compile()
	parse()

	compare(b, "CompileRequired", matchCompiled.after(compile), matchParsed.after(parse))
	compare(b, "Matches", matchCompiled, matchParsed)
	compare(b, "Weight", into(weights, func() {
		for i, node := range nodes {
			weights[i] = preferred[i].Weight(node.Name, node.Labels)
		}
	}), into(weights, func() {
		for i, node := range nodes {
			weights[i] = terms[i].Score(node)
		}
	}))
}

// BenchmarkTaint matches pods' tolerations against the nodes that have taints;
// on the others neither side has anything to do.
func BenchmarkTaint(b *testing.B) {
	w := matcherInputs()
	var taints [][]corev1.Taint
	for i := 0; len(taints) < cases; i++ {
		if node := w.Node(i); len(node.Spec.Taints) > 0 {
			taints = append(taints, node.Spec.Taints)
		}
	}
	var (
		raw      = series(cases, func(i int) []corev1.Toleration { return tolerations(w, i) })
		compiled = series(cases, func(i int) taint.Tolerations { return taint.Compile(raw[i]) })
		admitted = make([]bool, cases)
		blocking = helper.DoNotScheduleTaintsFilterFunc()
		log      = logr.Discard()
	)
	compare(b, "Admits", into(admitted, func() {
		for i := range compiled {
			admitted[i] = compiled[i].Admits(taints[i])
		}
	}), into(admitted, func() {
		for i := range raw {
			_, found := corehelpers.FindMatchingUntoleratedTaint(log, taints[i], raw[i], blocking, false)
			admitted[i] = !found
		}
	}))
}

// tolerations returns those of the cluster's pods, of which a fifth belong to DaemonSets.
func tolerations(w *workload.Cluster, i int) []corev1.Toleration {
	if i%5 == 0 {
		return w.Daemon(i).Spec.Tolerations
	}
	return w.Running(i).Spec.Tolerations
}
