package kubelet

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	featuretesting "k8s.io/component-base/featuregate/testing"
	ndf "k8s.io/component-helpers/nodedeclaredfeatures"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	kubelettypes "k8s.io/kubernetes/pkg/kubelet/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A refusal is every reason that a kubelet has to turn a pod away.
type refusal struct {
	Rules fit.Rules
	// Short holds what is requested, used and allocatable, in the scheduler's units.
	Short map[corev1.ResourceName][3]int64
}

var predicates = map[string]fit.Rules{
	"NodeName": fit.NodeName, "NodeAffinity": fit.NodeAffinity, "NodePorts": fit.HostPorts, "TaintToleration": fit.Taints,
}

// HandleAdmissionFailure sees all the reasons, where Admit returns the first.
func (r *refusal) HandleAdmissionFailure(_ context.Context, _ *corev1.Pod, reasons []lifecycle.PredicateFailureReason, _ lifecycle.Operation) ([]lifecycle.PredicateFailureReason, error) {
	for _, reason := range reasons {
		switch reason := reason.(type) {
		case *lifecycle.InsufficientResourceError:
			r.Rules |= fit.Resources
			r.Short[reason.ResourceName] = [3]int64{reason.Requested, reason.Used, reason.Capacity}
		case *lifecycle.PredicateFailureError:
			r.Rules |= predicates[reason.PredicateName]
		}
	}
	return reasons, nil
}

func askKubelet(t *rapid.T, node *corev1.Node, objects []runtime.Object, pod *corev1.Pod) refusal {
	attributes := &lifecycle.PodAdmitAttributes{Pod: pod}
	for _, object := range objects {
		if other, ok := object.(*corev1.Pod); ok && other.Spec.NodeName == node.Name &&
			other.Status.Phase != corev1.PodSucceeded && other.Status.Phase != corev1.PodFailed &&
			(other.Namespace != pod.Namespace || other.Name != pod.Name) {
			attributes.OtherPods = append(attributes.OtherPods, other)
		}
	}
	r := refusal{Short: map[corev1.ResourceName][3]int64{}}
	getNode := func(context.Context, bool) (*corev1.Node, error) { return node.DeepCopy(), nil }
	noDevices := func(*framework.NodeInfo, *lifecycle.PodAdmitAttributes) error { return nil }
	result := lifecycle.NewPredicateAdmitHandler(getNode, &r, noDevices).Admit(klog.NewContext(context.Background(), logr.Discard()), attributes)
	require.Equal(t, result.Admit, r.Rules == 0, result.Message)
	declared := ndf.DefaultFramework.TryMap(node.Status.DeclaredFeatures)
	if !lifecycle.NewDeclaredFeaturesAdmitHandler(ndf.DefaultFramework, declared, version.MajorMinor(1, 37)).Admit(context.Background(), attributes).Admit {
		r.Rules |= fit.NodeFeatures
	}
	return r
}

func refusalOf(report fit.NodeReport) refusal {
	r := refusal{report.Failed, map[corev1.ResourceName][3]int64{}}
	for _, f := range report.Failures {
		if s := f.Resource; s != nil {
			unit := resource.Scale(0)
			if s.Name == corev1.ResourceCPU {
				unit = resource.Milli
			}
			r.Short[s.Name] = [3]int64{s.Requested.ScaledValue(unit), s.Used.ScaledValue(unit), s.Allocatable.ScaledValue(unit)}
		}
	}
	return r
}

// manifests draws pods that the API server would accept. Some have the name of
// a pod that is running.
func manifests() *rapid.Generator[*corev1.Pod] {
	return rapid.Custom(func(t *rapid.T) *corev1.Pod {
		pods := gen.Pod()
		if rapid.Bool().Draw(t, "is running") {
			pods = gen.BoundPod()
		}
		pod := pods.Draw(t, "pod")
		pod.UID, pod.Status, pod.Spec.NodeName = "", corev1.PodStatus{}, "n0"
		if rapid.Bool().Draw(t, "has a source") {
			source := kubelettypes.ApiserverSource
			if rapid.Bool().Draw(t, "is static") {
				source = kubelettypes.FileSource
			}
			pod.Annotations = map[string]string{kubelettypes.ConfigSourceAnnotationKey: source}
		}
		// Rather than give up on a pod, shed the parts that are most often invalid.
		for _, shed := range []func(){
			func() { pod.Spec.TopologySpreadConstraints = nil },
			func() { pod.Spec.Tolerations = nil },
			func() { pod.Spec.Affinity = nil },
			func() { pod.Spec.Resources, pod.Spec.InitContainers = nil, nil },
			func() { pod.Labels, pod.Spec.NodeSelector, pod.Spec.Containers = nil, nil, nil },
			func() { pod.Spec = corev1.PodSpec{NodeName: "n0"} },
		} {
			if _, err := admit.Pod(pod); err != nil {
				shed()
			}
		}
		return pod
	})
}

// agreesWithKubelet sends a manifest to each node in turn, and counts the rules
// that refuse it. It counts an admission under no rule.
func agreesWithKubelet(tb testing.TB, seen map[fit.Rules]int) func(*rapid.T) {
	featuretesting.SetFeatureGateDuringTest(tb, utilfeature.DefaultFeatureGate, features.TaintTolerationComparisonOperators, true)
	return func(t *rapid.T) {
		// A kubelet knows nothing of the scheduler's configuration.
		profile := gen.Profiles().Draw(t, "profile")
		profile.Off, profile.ComparisonTolerations = nil, true
		objects := gen.Cluster().Draw(t, "cluster")
		cluster, err := answer.Load(profile, objects)
		require.NoError(t, err)
		for range 4 {
			manifest := manifests().Draw(t, "manifest")
			for _, object := range objects {
				if node, ok := object.(*corev1.Node); ok {
					manifest.Spec.NodeName = node.Name
					stored, err := admit.Pod(manifest)
					require.NoError(t, err)
					want := askKubelet(t, node, objects, stored)
					requireAnswer(t, cluster, manifest, want)
					for rule := range want.Rules.All() {
						seen[rule]++
					}
					if want.Rules == 0 {
						seen[0]++
					}
				}
			}
		}
	}
}

func requireAnswer(t *rapid.T, cluster *fit.Cluster, manifest *corev1.Pod, want refusal) {
	pod, err := fit.Compile(manifest)
	require.NoError(t, err)
	pinned := manifest.Spec.NodeName
	for _, name := range cluster.Nodes() {
		verdict, err := cluster.Check(pod, name)
		require.NoError(t, err)
		if name == pinned {
			require.Equal(t, want.Rules.String(), verdict.Failed.String(), name)
		} else {
			require.Equal(t, fit.NodeName, verdict.Failed, name)
		}
	}

	var result fit.Result
	require.NoError(t, cluster.Rank(pod, &result))
	var feasible []string
	if want.Rules == 0 {
		feasible = []string{pinned}
	}
	require.Equal(t, feasible, slices.Collect(maps.Keys(maps.Collect(result.All()))))

	explanation, err := cluster.Explain(pod)
	require.NoError(t, err)
	report, _ := explanation.Node(pinned)
	require.Equal(t, want, refusalOf(report))
}

func TestPinnedManifestsAgreeWithTheKubelet(t *testing.T) {
	seen := map[fit.Rules]int{}
	rapid.Check(t, agreesWithKubelet(t, seen))
	t.Log("answers by rule:", seen)
	for _, rule := range []fit.Rules{0, fit.Taints, fit.NodeAffinity, fit.HostPorts, fit.Resources, fit.NodeFeatures} {
		require.Positive(t, seen[rule], "no answer was [%v]", rule)
	}
}

func FuzzPinnedManifestsAgreeWithTheKubelet(f *testing.F) {
	gen.Fuzz(f, agreesWithKubelet(f, map[fit.Rules]int{}))
}
