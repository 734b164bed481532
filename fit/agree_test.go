package fit_test

import (
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/score"
	"github.com/podfit/podfit/taint"
)

// requireQueriesAgree holds Filter, Score, Rank, Check, Explain and ExplainNode to each other.
func requireQueriesAgree(t require.TestingT, v view, p *fit.Pod, r *fit.Result) {
	filterErr := v.Filter(p, r)
	fits, unchecked := totals(r), r.Unchecked()
	verdicts := map[string]fit.Verdict{}
	for _, name := range v.Nodes() {
		verdict, err := v.Check(p, name)
		require.Equal(t, filterErr, err)
		total, ok := fits[name]
		require.Equal(t, ok, verdict.Failed == 0, name)
		require.Equal(t, unchecked, verdict.Unchecked)
		require.Zero(t, total)
		verdicts[name] = verdict
	}

	scoreErr, scored := v.Score(p, r), totals(r)
	rankErr := v.Rank(p, r)
	require.Equal(t, filterErr != nil || scoreErr != nil, rankErr != nil)
	require.Equal(t, scored, totals(r))
	e, err := v.Explain(p)
	if require.Equal(t, rankErr != nil, err != nil); err != nil {
		return
	}
	require.Equal(t, slices.Sorted(maps.Keys(fits)), names(r))
	require.Equal(t, r.Len() > 0, e.Message() == "")
	require.Equal(t, unchecked, e.Unchecked())
	require.Equal(t, r.Len() > 0 && unchecked == 0, e.Fits())

	var listed []string
	for i, report := range e.Feasible() {
		listed = append(listed, report.Name)
		if best, _ := r.Best(); i == 0 {
			require.Equal(t, best, report.Name)
		}
	}
	for _, group := range e.Groups() {
		listed = append(listed, group.Nodes...)
		for _, name := range group.Nodes {
			require.Equal(t, verdicts[group.Nodes[0]], verdicts[name])
		}
	}
	slices.Sort(listed)
	require.True(t, slices.Equal(v.Nodes(), listed), "reported: %v", listed)
	for name, verdict := range verdicts {
		report, ok := e.Node(name)
		require.True(t, ok)
		require.Equal(t, verdict.Failed, report.Failed, name)
		require.Equal(t, scored[name], report.Total, name)

		alone, err := v.ExplainNode(p, name)
		require.NoError(t, err)
		report.Total, report.Scores = 0, nil
		require.Equal(t, report, alone)
	}
}

// requireMatchersAgree works out, one object at a time, the rules that have a matcher.
func requireMatchersAgree(t require.TestingT, v view, profile gen.Profile, objects []runtime.Object, pod *corev1.Pod) {
	e, err := v.Explain(compile(t, pod))
	if err != nil {
		return
	}
	compared := fit.Cordon | fit.Taints | fit.AddedAffinity | fit.NodeAffinity | fit.ExistingAntiAffinity
	if _, err := affinity.CompileInterPod(pod); err == nil {
		compared |= fit.PodAntiAffinity
	}
	for _, plugin := range profile.Off {
		compared &^= answer.Filters[plugin]
	}
	tolerations := taint.Compile(pod.Spec.Tolerations)
	if profile.ComparisonTolerations {
		tolerations = taint.Compile(pod.Spec.Tolerations, taint.WithComparisons())
	}
	added := &corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: profile.AddedAffinity}}

	for _, n := range only[*corev1.Node](objects) {
		want := antiAffinityOn(n, objects, pod)
		for rule, passes := range map[fit.Rules]bool{
			fit.Cordon:        !n.Spec.Unschedulable || tolerations.ToleratesCordon(),
			fit.Taints:        tolerations.Admits(n.Spec.Taints),
			fit.AddedAffinity: affinity.CompileRequired(added).Matches(n.Name, n.Labels),
			fit.NodeAffinity:  affinity.CompileRequired(&pod.Spec).Matches(n.Name, n.Labels),
		} {
			if !passes {
				want |= rule
			}
		}
		report, _ := e.Node(n.Name)
		if slices.ContainsFunc(only[*corev1.Pod](objects), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" && p.Status.NominatedNodeName == n.Name }) {
			want |= report.Failed & (fit.PodAntiAffinity | fit.ExistingAntiAffinity) // the matchers know no nominated pods
		}
		require.Equal(t, (want & compared).String(), (report.Failed & compared).String(), n.Name)

		if report.Total == 0 {
			continue // not scored
		}
		raw := map[score.Plugin]int64{score.TaintToleration: int64(tolerations.CountPreferNoSchedule(n.Spec.Taints))}
		for _, spec := range []*corev1.PodSpec{&pod.Spec, added} {
			preferred, _ := affinity.CompilePreferred(spec) // an error would have left the node unscored
			raw[score.NodeAffinity] += preferred.Weight(n.Name, n.Labels)
		}
		for plugin, want := range raw {
			if weight, ok := profile.Weights[plugin.String()]; !ok || weight != 0 {
				require.Equal(t, want, report.Scores[plugin].Raw, "%v on %s", plugin, n.Name)
			}
		}
	}
}

func antiAffinityOn(n *corev1.Node, objects []runtime.Object, pod *corev1.Pod) (failed fit.Rules) {
	namespaces, hosts := map[string]map[string]string{}, map[string]*corev1.Node{}
	for _, ns := range only[*corev1.Namespace](objects) {
		namespaces[ns.Name] = ns.Labels
	}
	for _, host := range only[*corev1.Node](objects) {
		hosts[host.Name] = host
	}
	repels := func(owner, target *corev1.Pod, host *corev1.Node) (found bool) {
		if owner.Spec.Affinity == nil || owner.Spec.Affinity.PodAntiAffinity == nil {
			return false
		}
		for _, source := range owner.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			term, err := affinity.CompileTerm(source, owner.Namespace)
			if err != nil {
				return false // the whole list is dropped
			}
			labels, known := namespaces[target.Namespace]
			if s := source.NamespaceSelector; owner == pod && !known && s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0 &&
				!slices.Contains(source.Namespaces, target.Namespace) {
				continue // the incoming pod's selector sees known namespaces only
			}
			here, hasHere := n.Labels[source.TopologyKey]
			there, hasThere := host.Labels[source.TopologyKey]
			found = found || hasHere && hasThere && here == there && term.Matches(target.Namespace, labels, target.Labels)
		}
		return found
	}
	for _, other := range only[*corev1.Pod](objects) {
		if host := hosts[other.Spec.NodeName]; host != nil && other != pod {
			if repels(pod, other, host) {
				failed |= fit.PodAntiAffinity
			}
			if repels(other, pod, host) {
				failed |= fit.ExistingAntiAffinity
			}
		}
	}
	return failed
}
