package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/conformance/oracle"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/score"
)

// scheduler puts the real scheduler's answers in podfit's terms.
type scheduler struct {
	*oracle.Scheduler
	profile gen.Profile
	objects []runtime.Object
	nodes   []*corev1.Node
	without int // index of the object that is not loaded, or -1
}

func newScheduler(profile gen.Profile, objects []runtime.Object) (*scheduler, error) {
	upstream, err := oracle.New(oracle.Config{Profile: profile, Parallelism: 1, Ordered: true})
	if err != nil {
		return nil, err
	}
	s := &scheduler{Scheduler: upstream, profile: profile, objects: objects, without: -1}
	for _, object := range objects {
		if node, ok := object.(*corev1.Node); ok {
			s.nodes = append(s.nodes, node)
		}
	}
	slices.SortFunc(s.nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	if err := s.load(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *scheduler) load() error {
	var objects []runtime.Object
	for i, object := range s.objects {
		if i != s.without {
			objects = append(objects, object)
		}
	}
	return s.Load(objects...)
}

// answer asks where the pod would go if the stored pod of its name were deleted first.
func (s *scheduler) answer(pod *corev1.Pod) (answer.Answer, error) {
	itself := slices.IndexFunc(s.objects, func(object runtime.Object) bool {
		stored, ok := object.(*corev1.Pod)
		return ok && stored.Namespace == pod.Namespace && stored.Name == pod.Name
	})
	if itself != s.without {
		s.without = itself
		if err := s.load(); err != nil {
			return answer.Answer{}, err
		}
	}
	unbound := *pod
	unbound.Spec.NodeName = ""
	a, err := s.translate(&unbound, s.Ask(&unbound))
	if err == nil && a.Message != "" && a.Undecided.Has(fit.VolumeLimits) && len(s.nodes) > 0 && !strings.Contains(a.Message, `" not found`) {
		a.Preemption.Failing = true
	} else if err == nil && a.Message != "" {
		a.Preemption, err = s.preemption(&unbound)
	}
	return a, err
}

func (s *scheduler) preemption(pod *corev1.Pod) (answer.Preemption, error) {
	said, err := s.Preempt(pod)
	if said.Tied {
		return answer.Preemption{Tied: true}, err
	}
	p := answer.Preemption{Node: said.Node, Message: said.Message, Violations: said.Violations}
	for _, victim := range said.Victims {
		p.Victims = append(p.Victims, types.NamespacedName{Namespace: victim.Namespace, Name: victim.Name})
	}
	return p, err
}

func (s *scheduler) translate(pod *corev1.Pod, said oracle.Answer) (answer.Answer, error) {
	a := answer.Answer{FilterError: said.Err != nil, ScoreError: said.ScoreErr != nil, Message: said.Message}
	a.Nominated, a.NodeError = said.Nominated, errors.Is(said.Err, oracle.ErrOnNode)
	if errors.Is(said.Err, oracle.ErrInconsistent) {
		return a, said.Err
	}
	failed := verdicts{nodes: map[string]fit.Rules{}}
	if !a.FilterError && len(said.Rejected) > 0 {
		if err := s.findFailures(pod, &failed); err != nil {
			return a, err
		}
	}
	a.Undecided.Rules = failed.undecided
	for _, node := range s.nodes {
		n := answer.Node{Name: node.Name}
		n.Failed.Rules = failed.nodes[node.Name] &^ failed.undecided
		n.Feasible = slices.Contains(said.Feasible, node.Name)
		n.Resolvable = said.Rejected[node.Name].Code() == fwk.Unschedulable
		if err := s.setScores(&n, said.Scores[node.Name]); err != nil {
			return a, err
		}
		a.Nodes = append(a.Nodes, n)
	}
	return a, nil
}

var scorePlugins = func() map[string]score.Plugin {
	byName := map[string]score.Plugin{}
	for plugin := range score.Plugin(len(answer.Scores{})) {
		byName[plugin.String()] = plugin
	}
	return byName
}()

func (s *scheduler) setScores(n *answer.Node, said fwk.NodePluginScores) error {
	n.Total = said.TotalScore
	for i, weighted := range said.Scores {
		plugin, ok := scorePlugins[weighted.Name]
		if !ok {
			if weighted.Score != 0 {
				return fmt.Errorf("%s, which is not modelled, scores %d", weighted.Name, weighted.Score)
			}
			continue
		}
		// The framework keeps only the product of the normalised score and the weight.
		weight := cmp.Or(s.profile.Weights[weighted.Name], score.DefaultWeights()[plugin])
		n.Raw[plugin], n.Weighted[plugin] = said.RawScores[i].Score, weighted.Score
		n.Normalized[plugin] = weighted.Score / int64(weight)
	}
	return nil
}

// verdicts collects every rule that each node fails.
type verdicts struct {
	nodes     map[string]fit.Rules
	undecided fit.Rules
}

func (s *scheduler) findFailures(pod *corev1.Pod, v *verdicts) error {
	var errs []error
	for plugin, rules := range answer.Filters {
		switch {
		case slices.Contains(s.profile.Off, plugin):
		case plugin == names.NodeAffinity:
			errs = append(errs, s.nodeAffinityFailures(pod, v))
		case plugin == names.InterPodAffinity:
			errs = append(errs, s.podAffinityFailures(pod, v))
		default:
			errs = append(errs, s.pluginFailures(plugin, rules, pod, v))
		}
	}
	return errors.Join(errs...)
}

func (s *scheduler) pluginFailures(plugin string, rule fit.Rules, pod *corev1.Pod, v *verdicts) error {
	failures, err := s.Failures(plugin, pod)
	for node, status := range failures {
		v.nodes[node] |= rule
		if !status.IsRejected() || strings.HasPrefix(status.Message(), "looking up PVC") { // VolumeBinding gets there first
			v.undecided |= rule
		}
	}
	return err
}

// The plugin stops at the profile's affinity, so the pod's is put to the plugin's own matcher.
func (s *scheduler) nodeAffinityFailures(pod *corev1.Pod, v *verdicts) error {
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, node := range s.nodes {
		// Like the plugin, take a malformed term for one that does not match.
		if ok, _ := required.Match(node); !ok {
			v.nodes[node.Name] |= fit.NodeAffinity
		}
	}
	return s.pluginFailures(names.NodeAffinity, fit.AddedAffinity, &corev1.Pod{}, v)
}

// The plugin stops at the first of its three rules, so each is put to it with only its own terms.
func (s *scheduler) podAffinityFailures(pod *corev1.Pod, v *verdicts) error {
	terms := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	if _, err := framework.NewPodInfo(pod); err != nil && slices.ContainsFunc(podsIn(s.objects), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" }) {
		v.undecided |= answer.Filters[names.InterPodAffinity] // it never gets to add the nominated pods
	}
	// The plugin passes over nominated pods' terms if it has none to check itself.
	var idle *corev1.PodAntiAffinity
	if len(fwk.GetPodAffinityTerms(terms))+len(fwk.GetPodAntiAffinityTerms(terms)) > 0 {
		idle = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{}}}
	}
	for rule, only := range map[fit.Rules]corev1.Affinity{
		fit.PodAffinity:          {PodAffinity: terms.PodAffinity},
		fit.PodAntiAffinity:      {PodAntiAffinity: terms.PodAntiAffinity},
		fit.ExistingAntiAffinity: {PodAntiAffinity: idle},
	} {
		part := *pod
		part.Spec.Affinity = &only
		failures, err := s.AllFailures(names.InterPodAffinity, &part)
		if err != nil {
			return err
		}
		for node, statuses := range failures {
			for _, status := range statuses {
				existing := status.Message() == interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch
				if existing == (rule == fit.ExistingAntiAffinity) {
					v.nodes[node] |= rule
				}
			}
		}
	}
	return nil
}
