package affinity_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func termAsItsSelectors(t *rapid.T) {
	source := gen.PodAffinityTerm().Draw(t, "term")
	pods, podsErr := metav1.LabelSelectorAsSelector(source.LabelSelector)
	scope, scopeErr := metav1.LabelSelectorAsSelector(source.NamespaceSelector)
	input := source.DeepCopy()
	term, err := affinity.CompileTerm(*input, "shop")
	merged := affinity.MergeLabelKeys(*input, gen.Labels().Draw(t, "owner"))
	testkit.Scribble(&merged)
	require.Equal(t, &source, input, "the input was modified")
	testkit.Scribble(input)
	require.Equal(t, fmt.Sprint(cmp.Or(podsErr, scopeErr)), fmt.Sprint(err))
	if source.NamespaceSelector == nil && len(source.Namespaces) == 0 {
		source.Namespaces = []string{"shop"}
	}
	for _, namespace := range []string{"default", "shop", "lab"} {
		outer, inner := gen.Labels().Draw(t, "namespace"), gen.Labels().Draw(t, "pod")
		want := err == nil && pods.Matches(labels.Set(inner)) && (slices.Contains(source.Namespaces, namespace) || scope.Matches(labels.Set(outer)))
		require.Equal(t, want, term.Matches(namespace, outer, inner))
	}
}

func TestTermAgreesWithItsSelectors(t *testing.T) { rapid.Check(t, termAsItsSelectors) }

func FuzzTerm(f *testing.F) { gen.Fuzz(f, termAsItsSelectors) }

func TestCompileInterPodNamesThePodAndTerm(t *testing.T) {
	pod := replica("web-0", "")
	pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector.MatchLabels["app"] = "a b"
	_, err := affinity.CompileInterPod(pod)
	require.ErrorContains(t, err, `Pod "shop/web-0": spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0]`)
}

func TestMatchingAPodDoesNotAllocate(t *testing.T) {
	set := map[string]string{"app": "web"}
	source := corev1.PodAffinityTerm{LabelSelector: metav1.SetAsLabelSelector(set), NamespaceSelector: metav1.SetAsLabelSelector(set)}
	for i := range 500 {
		source.Namespaces = append(source.Namespaces, fmt.Sprint("ns", i))
	}
	term, err := affinity.CompileTerm(source, "shop")
	require.NoError(t, err)
	testkit.NoAllocs(t, "listed", func() bool { return term.Matches("ns499", nil, set) })
	testkit.NoAllocs(t, "selected", func() bool { return term.Matches("lab", set, set) })
}
