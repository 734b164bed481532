package nodeaffinity

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

// Added is the node affinity that a profile adds to every pod.
var Added = rule.Rule{
	Name: "AddedAffinity", Plugin: "NodeAffinity", Mirrors: "nodeaffinity.NodeAffinity.Filter",
	Filter:  func(q *rule.Query, nodes bitset.Set) { argsOf(q).Required.Filter(&q.Query, nodes) },
	Explain: explainAdded, Reach: rule.Reaches(rule.Nowhere),
}

// Rule is a pod's nodeSelector and required node affinity.
var Rule = rule.Rule{
	Name: "NodeAffinity", Plugin: "NodeAffinity", Mirrors: "nodeaffinity.RequiredNodeAffinity.Match", Data: &data,
	Kubelet: true,
	Reject:  reject, Narrow: narrow, Filter: Filter, Explain: explainOwn, Reach: rule.Reaches(rule.Nowhere),
}

// Score is the preferred node affinity of a pod and of the profile.
var Score = rule.Score{
	Plugins: []score.Plugin{score.NodeAffinity}, Mirrors: "nodeaffinity.NodeAffinity.Score", Data: &data,
	Static:   true,
	Raw:      rawScores,
	PreScore: func(q *rule.Query) error { return affinityOf(q).preferredErr },
}

var data = rule.Data{Compile: compile, Hint: hint}

// Args is the profile's addedAffinity. The zero value adds nothing. It is immutable.
type Args struct {
	Required  Required
	Preferred Preferred
}

// NewArgs compiles an affinity that has been checked. It returns nil for nil.
func NewArgs(added *corev1.NodeAffinity) *Args {
	if added == nil {
		return nil
	}
	const path = "addedAffinity"
	preferred, _ := CompilePreferred(added, path)
	return &Args{Compile(nil, added.RequiredDuringSchedulingIgnoredDuringExecution, path+"."+RequiredField), preferred}
}

// affinity is what is compiled of a pod.
type affinity struct {
	required     Required
	preferred    Preferred
	preferredErr error
}

var (
	noArgs     Args
	noAffinity affinity
)

func argsOf(q *rule.Query) *Args         { return parts.Or(q.Profile.Args, &noArgs) }
func affinityOf(q *rule.Query) *affinity { return parts.Or(q.Pod.Parts, &noAffinity) }

func compile(p *rule.Pod, pod *corev1.Pod) error {
	if source := OfPod(&pod.Spec); source != nil || len(pod.Spec.NodeSelector) > 0 {
		a := &affinity{required: CompilePod(&pod.Spec)}
		a.preferred, a.preferredErr = CompilePreferred(source, PodPath)
		parts.Add(&p.Parts, a)
	}
	return nil
}

func narrow(q *rule.Query) map[string]bool { return affinityOf(q).required.narrowing() }

func reject(q *rule.Query) string {
	if names := narrow(q); names != nil && len(names) == 0 {
		return "pod affinity terms conflict"
	}
	return ""
}

// Filter removes the nodes that fail the pod's own nodeSelector or required node affinity.
func Filter(q *rule.Query, nodes bitset.Set) { affinityOf(q).required.Filter(&q.Query, nodes) }

func rawScores(q *rule.Query, nodes bitset.Set) (bool, error) {
	a, added := affinityOf(q), argsOf(q).Preferred
	if a.preferredErr != nil || len(a.preferred)+len(added) == 0 {
		return false, a.preferredErr
	}
	a.preferred.AddWeights(&q.Query, nodes)
	added.AddWeights(&q.Query, nodes)
	return true, nil
}
