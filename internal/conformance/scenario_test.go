package conformance

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

// comparisons counts the pod-and-cluster pairs put to both podfit and the scheduler.
var comparisons int

func TestMain(m *testing.M) {
	// These are defaults: the command line is parsed afterwards. A failure prints its own
	// small cluster, so rapid need not look long for one.
	err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "400"),
		flag.Set("rapid.shrinktime", "1s"), flag.Set("rapid.nofailfile", "true"))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	m.Run()
	fmt.Printf("%d pod-and-cluster comparisons with kube-scheduler\n", comparisons)
}

// scenario is a configured cluster and the pods to ask about.
type scenario struct {
	profile gen.Profile
	objects []runtime.Object
	pods    []*corev1.Pod
}

// GoString keeps rapid's log short.
func (s scenario) GoString() string {
	return fmt.Sprintf("%d objects, %d pods to ask about", len(s.objects), len(s.pods))
}

// scenarios draws a cluster and that many pending pods, then a few of the cluster's own.
func scenarios(pending int) *rapid.Generator[scenario] {
	return rapid.Custom(func(t *rapid.T) scenario {
		s := scenario{profile: gen.Profiles().Draw(t, "profile"), objects: gen.Cluster().Draw(t, "cluster")}
		for range pending {
			s.pods = append(s.pods, gen.Pod().Draw(t, "pod"))
		}
		stored := podsIn(s.objects)
		for _, running := range stored[:min(len(stored), 1+pending/8)] {
			// A pod is "itself" by name alone, whatever has changed in it since it was stored.
			edited := gen.Pod().Draw(t, "edited")
			edited.Namespace, edited.Name, edited.UID = running.Namespace, running.Name, running.UID
			s.pods = append(s.pods, running, edited)
		}
		return s
	})
}

func podsIn(objects []runtime.Object) []*corev1.Pod { return all[*corev1.Pod](objects) }

func all[T runtime.Object](objects []runtime.Object) (list []T) {
	for _, object := range objects {
		if o, ok := object.(T); ok {
			list = append(list, o)
		}
	}
	return list
}

// answers asks a fresh scheduler about each pod.
func (s scenario) answers() ([]answer.Answer, error) {
	upstream, err := newScheduler(s.profile, s.objects)
	if err != nil {
		return nil, err
	}
	defer upstream.Close()
	answers := make([]answer.Answer, len(s.pods))
	for i, pod := range s.pods {
		if answers[i], err = upstream.answer(pod); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// verify returns the first pod on which q differs from the scheduler, and how.
func (s scenario) verify(q answer.Querier, answers []answer.Answer) (*corev1.Pod, error) {
	var result fit.Result
	for i, pod := range s.pods {
		comparisons++
		if err := answers[i].Verify(q, pod, &result); err != nil {
			return pod, err
		}
	}
	return nil, nil
}

// difference is verify on a freshly loaded Cluster.
func (s scenario) difference() (*corev1.Pod, error) {
	answers, err := s.answers()
	if err != nil {
		return nil, err
	}
	cluster, err := answer.Load(s.profile, s.objects)
	if err != nil {
		return nil, err
	}
	return s.verify(cluster, answers)
}

// requireAgreement fails with the fewest objects that still show a difference.
func (s scenario) requireAgreement(t require.TestingT) {
	pod, err := s.difference()
	if err == nil {
		return
	}
	try := func(smaller scenario) {
		if _, still := smaller.difference(); still != nil {
			s, err = smaller, still
		}
	}
	if pod != nil {
		try(scenario{s.profile, s.objects, []*corev1.Pod{pod}})
	}
	try(scenario{gen.Profile{}, s.objects, s.pods})
	for step := max(len(s.objects)/4, 1); step > 0; step /= 2 {
		for end := len(s.objects); end >= step; end -= step {
			spares := slices.DeleteFunc(slices.Clone(s.objects[end-step:end]), func(o runtime.Object) bool { return metaOf(o).GetName() != gen.Spare })
			try(scenario{s.profile, slices.Concat(s.objects[:end-step], spares, s.objects[end:]), s.pods})
		}
	}
	require.FailNow(t, err.Error(), s.describe(t))
}

func (s scenario) describe(t require.TestingT) string {
	profile, err := json.Marshal(s.profile)
	require.NoError(t, err)
	documents := []string{"# profile: " + string(profile) + "\n"}
	add := func(comment string, object runtime.Object) {
		text, err := json.Marshal(withKind(t, object))
		require.NoError(t, err)
		documents = append(documents, comment+string(text)+"\n")
	}
	for _, object := range s.objects {
		add("", object)
	}
	for _, pod := range s.pods {
		add("# asked about\n", pod)
	}
	return strings.Join(documents, "---\n")
}

// withKind returns a copy that states its apiVersion and kind.
func withKind(t require.TestingT, object runtime.Object) runtime.Object {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	require.NoError(t, err)
	object = object.DeepCopyObject()
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	return object
}
