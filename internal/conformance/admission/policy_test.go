package admission

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	quotacore "k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/kubernetes/plugin/pkg/admission/limitranger"
	"k8s.io/kubernetes/plugin/pkg/admission/priority"
	"k8s.io/kubernetes/plugin/pkg/admission/runtimeclass"
	"k8s.io/utils/clock"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/podfit/podfit/internal/admit"
)

func someAmounts(t *rapid.T, n int, cpus, memories []string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i, choices := range [][]string{cpus, memories} {
		if oneIn(t, n) {
			list[[]corev1.ResourceName{"cpu", "memory"}[i]] = resource.MustParse(pick(t, choices...))
		}
	}
	return list
}

// A submission is a valid manifest, and the objects that admission reads.
type submission struct {
	pod      *corev1.Pod
	limits   *corev1.LimitRange
	priority *schedulingv1.PriorityClass
	runtime  *nodev1.RuntimeClass
}

func validPod(t *rapid.T) *corev1.Pod {
	return rapid.Custom(manifestPod).Filter(func(pod *corev1.Pod) bool {
		_, err := admit.Pod(pod)
		return err == nil
	}).Draw(t, "pod")
}

func drawSubmission(t *rapid.T) submission {
	s := submission{pod: validPod(t), limits: &corev1.LimitRange{}}
	small, large := [][]string{{"10m", "100m", "500m"}, {"1Mi", "128Mi"}}, [][]string{{"1", "4", "16"}, {"1Gi", "64Gi"}}
	for _, kind := range pick(t, nil, []corev1.LimitType{"Container"}, []corev1.LimitType{"Container"}, []corev1.LimitType{"Pod", "Container"}) {
		item := corev1.LimitRangeItem{
			Type: kind, Min: someAmounts(t, 6, small[0], small[1]), Max: someAmounts(t, 5, large[0], large[1]),
			MaxLimitRequestRatio: someAmounts(t, 8, []string{"1", "2", "2500m"}, []string{"2"}),
		}
		if kind == corev1.LimitTypeContainer {
			item.Default, item.DefaultRequest = someAmounts(t, 3, large[0], large[1]), someAmounts(t, 3, small[0], small[1])
		}
		s.limits.Spec.Limits = append(s.limits.Spec.Limits, item)
	}
	s.priority = &schedulingv1.PriorityClass{
		Name: "high", Value: pick[int32](t, 0, 100), GlobalDefault: oneIn(t, 3),
		PreemptionPolicy: new(pick(t, corev1.PreemptLowerPriority, corev1.PreemptNever)),
	}
	s.runtime = &nodev1.RuntimeClass{Name: "sandbox"}
	if overhead := someAmounts(t, 2, small[0], small[1]); len(overhead) > 0 {
		s.runtime.Overhead = &nodev1.Overhead{PodFixed: overhead}
	}
	if other := validPod(t); oneIn(t, 2) {
		s.runtime.Scheduling = &nodev1.Scheduling{NodeSelector: other.Spec.NodeSelector, Tolerations: other.Spec.Tolerations}
	}
	spec := &s.pod.Spec
	spec.PriorityClassName = pick(t, "", "", "", "", "", "high", "high", "high", "high", "missing")
	spec.RuntimeClassName = pick(t, nil, nil, nil, nil, nil, new("sandbox"), new("sandbox"), new("sandbox"), new("sandbox"), new("missing"))
	if spec.Priority, spec.PreemptionPolicy = nil, nil; oneIn(t, 8) {
		spec.Priority, spec.PreemptionPolicy = pick(t, nil, new(int32(100))), pick(t, nil, new(corev1.PreemptNever))
	}
	if !oneIn(t, 4) || len(spec.Overhead) == 0 { // a client leaves an empty list out
		spec.Overhead = nil
	}
	return s
}

// create runs the server's plugins in its order, and names the step that refuses.
func (s submission) create(t require.TestingT) (stored *corev1.Pod, refuser string) {
	ctx, client := context.Background(), fake.NewSimpleClientset()
	factory := informers.NewSharedInformerFactory(client, 0)
	priorities, runtimes := priority.NewPlugin(), runtimeclass.NewRuntimeClass()
	priorities.SetExternalKubeInformerFactory(factory)
	runtimes.SetExternalKubeInformerFactory(factory)
	runtimes.SetExternalKubeClientSet(client)
	require.NoError(t, errors.Join(
		factory.Scheduling().V1().PriorityClasses().Informer().GetStore().Add(s.priority),
		factory.Node().V1().RuntimeClasses().Informer().GetStore().Add(s.runtime.DeepCopy())))
	limits := s.limits.DeepCopy()
	legacyscheme.Scheme.Default(limits)

	request, pod := creation(t, s.pod)
	require.NoError(t, limitranger.PodMutateLimitFunc(limits, pod))
	if priorities.Admit(ctx, request, nil) != nil {
		return nil, "PriorityClass"
	}
	addDefaultTolerations(t, request)
	if runtimes.Admit(ctx, request, nil) != nil || runtimes.Validate(ctx, request, nil) != nil {
		return nil, "RuntimeClass"
	}
	stored, faults := storePod(t, pod)
	if len(faults) > 0 {
		return nil, "defaults"
	}
	if limitranger.PodValidateLimitFunc(limits, pod) != nil {
		return nil, "LimitRange"
	}
	return stored, ""
}

func TestPoliciesAgreeWithTheServer(t *testing.T) {
	allowComparisons(t)
	requireVariety(t, 4000, drawSubmission, func(t require.TestingT, s submission) string {
		policy := admit.Policy{
			LimitRanges:     []*corev1.LimitRange{admit.LimitRange(s.limits)},
			PriorityClasses: []*schedulingv1.PriorityClass{s.priority}, RuntimeClasses: []*nodev1.RuntimeClass{s.runtime},
		}
		before := s.pod.DeepCopy()
		got, err := policy.Admit(s.pod)
		require.NoError(t, err)
		require.Equal(t, before, s.pod, "the manifest was modified")
		require.False(t, got.Unsure)
		plain, _ := createPod(t, s.pod)
		affects := policy.Affects(admit.DemandOf(plain))

		want, refuser := s.create(t)
		if refuser != "" {
			require.Contains(t, got.Refusal, refuser)
			require.True(t, affects, got.Refusal)
			return refuser
		}
		require.Empty(t, got.Refusal)
		requireSame(t, placement(want), placement(got.Pod), "defaults differ")
		requireSame(t, []any{want.Spec.PriorityClassName, want.Spec.Priority, want.Spec.PreemptionPolicy},
			[]any{got.Pod.Spec.PriorityClassName, got.Pod.Spec.Priority, got.Pod.Spec.PreemptionPolicy}, "priorities differ")
		changed := !equality.Semantic.DeepEqual(placement(want), placement(plain)) || *want.Spec.Priority != 0 && plain.Spec.Priority == nil
		require.True(t, affects || !changed, "a change went unnoticed")
		return ""
	}, "PriorityClass RuntimeClass defaults LimitRange")
}

// A charge is a stored pod and a quota.
type charge struct {
	pod   *corev1.Pod
	quota *corev1.ResourceQuota
}

func drawCharge(t *rapid.T) charge {
	pod, _ := createPod(t, validPod(t))
	pod.Spec.PriorityClassName, pod.Spec.ActiveDeadlineSeconds = pick(t, "", "high", "low"), pick(t, nil, new(int64(5)))
	quota := &corev1.ResourceQuota{}
	quota.Spec.Hard, quota.Status.Used = corev1.ResourceList{}, corev1.ResourceList{}
	for range 1 + below(t, 3) {
		limit := pick(t, [2]string{"pods", "3"}, [2]string{"count/pods", "2"}, [2]string{"services", "0"}, [2]string{"cpu", "4"},
			[2]string{"requests.cpu", "1500m"}, [2]string{"limits.cpu", "6"}, [2]string{"memory", "2Gi"}, [2]string{"limits.memory", "9Gi"},
			[2]string{"requests.ephemeral-storage", "2Gi"}, [2]string{"hugepages-2Mi", "64Mi"}, [2]string{"requests.example.com/gpu", "2"})
		name := corev1.ResourceName(limit[0])
		quota.Spec.Hard[name], quota.Status.Used[name] = resource.MustParse(limit[1]), resource.MustParse(pick(t, "0", "1", limit[1]))
	}
	scope := pick[corev1.ResourceQuotaScope](t, "Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity")
	switch below(t, 4) {
	case 0:
		quota.Spec.Scopes = []corev1.ResourceQuotaScope{scope}
	case 1:
		r := corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: "Exists"}
		if oneIn(t, 2) {
			r = pick(t, corev1.ScopedResourceSelectorRequirement{ScopeName: "PriorityClass", Operator: "DoesNotExist"},
				corev1.ScopedResourceSelectorRequirement{ScopeName: "PriorityClass", Operator: pick[corev1.ScopeSelectorOperator](t, "In", "NotIn"), Values: []string{"high"}})
		}
		quota.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{r}}
	}
	quota.Status.Hard = quota.Spec.Hard
	return charge{pod, quota}
}

func TestQuotasAgreeWithTheServer(t *testing.T) {
	allowComparisons(t)
	const most = 4
	evaluator := quotacore.NewPodEvaluator(nil, clock.RealClock{})
	requireVariety(t, 4000, drawCharge, func(t require.TestingT, c charge) string {
		request, _ := creation(t, c.pod)
		quotas, admitted := []corev1.ResourceQuota{*c.quota.DeepCopy()}, 0
		for ; admitted < most; admitted++ {
			next, err := resourcequota.CheckRequest(quotas, request, evaluator, nil)
			if err != nil {
				break
			}
			quotas = next
		}
		charge := admit.PodCharge(c.pod)
		room, _ := charge.Room(c.quota)
		require.Equal(t, admitted, min(room, most), "%v\n%v", c.quota, c.pod)
		charge.Add(c.quota, admitted)
		requireSame(t, quotas[0].Status.Used, c.quota.Status.Used, "the usage differs")
		if admitted == most {
			return ""
		}
		return fmt.Sprint(admitted)
	}, "0 1 2 3")
}

// Any field may be filled, so a default that the server gains fails this test.
func TestTemplatesAreTheSameWithTheServersDefaults(t *testing.T) {
	images := []string{"", "app", "app:1", "app:latest", "host:5000/app", "app@sha256:" + fmt.Sprintf("%064d", 0)}
	for seed := range int64(2000) {
		manifest := new(corev1.PodTemplate)
		randfill.NewWithSeed(seed).NilChance(0.3).NumElements(1, 2).Funcs(
			func(s *string, c randfill.Continue) { *s = images[c.Intn(len(images))*c.Intn(2)] },
			func(n *int32, c randfill.Continue) { *n = c.Int31n(2) },
			func(q *resource.Quantity, c randfill.Continue) {
				*q = *resource.NewScaledQuantity(c.Int63n(9999), resource.Micro)
			},
			func(v *corev1.VolumeSource, c randfill.Continue) { fillOneField(v, c) },
			func(*[]corev1.EphemeralContainer, randfill.Continue) {}, // which a template cannot have
			func(*metav1.ObjectMeta, randfill.Continue) {},
			blank[corev1.DNSPolicy], blank[corev1.RestartPolicy], blank[corev1.PullPolicy], blank[corev1.Protocol],
			blank[corev1.TerminationMessagePolicy], blank[corev1.URIScheme],
		).Fill(&manifest.Template.Spec)
		stored := manifest.DeepCopy()
		legacyscheme.Scheme.Default(stored)
		require.True(t, admit.SameTemplate(&manifest.Template, &stored.Template), "seed %d", seed)
		stored.Template.Spec.Hostname += "x"
		require.False(t, admit.SameTemplate(&manifest.Template, &stored.Template), "seed %d", seed)
	}
}

func blank[S ~string](*S, randfill.Continue) {}

func fillOneField(source *corev1.VolumeSource, c randfill.Continue) {
	fields := reflect.ValueOf(source).Elem()
	c.Fill(fields.Field(c.Intn(fields.NumField())).Addr().Interface())
}
