package interpod

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

const plugin = "InterPodAffinity"

// Affinity is the pod's required affinity.
var Affinity = rule.Rule{
	Name: "PodAffinity", Plugin: plugin, Mirrors: "interpodaffinity.nodePodsSatisfyAffinity", Data: &data,
	Reject:  func(q *rule.Query) string { return termsOf(q).rejection(false) },
	Filter:  func(q *rule.Query, nodes bitset.Set) { termsOf(q).FilterAffinity(&q.Query, nodes) },
	Explain: explainAffinity, Follow: followAffinity, Trial: newAffinityTrial,
	Without: affinityWithout,
}

// AntiAffinity is the pod's required anti-affinity.
var AntiAffinity = rule.Rule{
	Name: "PodAntiAffinity", Plugin: plugin, Mirrors: "interpodaffinity.satisfyPodAntiAffinity", Data: &data,
	Reject:  func(q *rule.Query) string { return termsOf(q).rejection(true) },
	Filter:  func(q *rule.Query, nodes bitset.Set) { termsOf(q).FilterAntiAffinity(&q.Query, nodes) },
	Explain: explainAntiAffinity, Follow: followAntiAffinity, Trial: newAntiTrial,
	Without: antiAffinityWithout,
}

// Existing is the required anti-affinity of bound pods.
var Existing = rule.Rule{
	Name: "ExistingAntiAffinity", Plugin: plugin, Mirrors: "interpodaffinity.satisfyExistingPodsAntiAffinity", Data: &data,
	Filter:  func(q *rule.Query, nodes bitset.Set) { FilterExisting(&q.Query, nodes) },
	Explain: explainExisting, Follow: followExisting, Trial: newExistingTrial,
	Without: existingWithout,
}

// Score is the pod's preferences for bound pods, and theirs for it.
var Score = rule.Score{
	Plugins: []score.Plugin{score.InterPodAffinity}, Mirrors: "interpodaffinity.InterPodAffinity.PreScore", Data: &data,
	Raw: rawScores, Follow: followScore,
	PreScore: preScore,
}

var data = rule.Data{Compile: compile, Hint: hint, Bound: true}

// Args are the arguments of InterPodAffinity. It is a plain value.
type Args struct {
	HardWeight     int64 // hardPodAffinityWeight
	IgnoreExisting bool  // ignorePreferredTermsOfExistingPods
}

// DefaultArgs are those of a profile that sets none. They must not be changed.
var DefaultArgs = Args{HardWeight: 1}

var noTerms Terms

func termsOf(q *rule.Query) *Terms { return parts.Or(q.Pod.Parts, &noTerms) }

func compile(p *rule.Pod, pod *corev1.Pod) error {
	if a := pod.Spec.Affinity; a != nil && (a.PodAffinity != nil || a.PodAntiAffinity != nil) {
		t := Compile(a, pod.Namespace)
		p.Terms = t.All
		parts.Add(&p.Parts, &t)
	}
	return nil
}

func (t *Terms) rejection(anti bool) string {
	if !t.faulty(anti) {
		return ""
	}
	return t.reason()
}

// skipped reports whether the scheduler gives the pod no score.
func skipped(q *rule.Query) bool {
	return parts.Or(q.Profile.Args, &DefaultArgs).IgnoreExisting && !termsOf(q).hasPreferred()
}

func preScore(q *rule.Query) error {
	if skipped(q) {
		return nil
	}
	return termsOf(q).Err()
}

func rawScores(q *rule.Query, _ bitset.Set) (bool, error) {
	if err := preScore(q); err != nil || skipped(q) {
		return false, err
	}
	termsOf(q).Score(&q.Query, parts.Or(q.Profile.Args, &DefaultArgs).HardWeight)
	return true, nil
}
