package whatif

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/admit"
)

// This file has what the API server refuses of a workload, of the fields that are
// read here. It mirrors the validation packages of pkg/apis/apps and batch.

// frozenField names a field that an update changes and may not, or gives "". A
// field that the manifest leaves out keeps its live value.
func (w *workload) frozenField(object, live runtime.Object, before *workload) string {
	if w.kind.Kind != controllerKind && !equality.Semantic.DeepEqual(w.selector, before.selector) {
		return "spec.selector"
	}
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		switch now, old := &o.Spec, &live.(*appsv1.StatefulSet).Spec; {
		case conflict(now.PodManagementPolicy, old.PodManagementPolicy):
			return "spec.podManagementPolicy"
		case conflict(now.ServiceName, old.ServiceName):
			return "spec.serviceName"
		case !slices.EqualFunc(now.VolumeClaimTemplates, old.VolumeClaimTemplates, sameClaim):
			return "spec.volumeClaimTemplates"
		}
	case *batchv1.Job:
		now, old := &o.Spec, &live.(*batchv1.Job).Spec
		completions := old.Completions
		if old.Parallelism == nil {
			completions = cmp.Or(completions, new(int32(1)))
		}
		// An indexed Job may be resized, if all its pods run at once.
		elastic := before.indexed && ptr.Equal(now.Completions, cmp.Or(now.Parallelism, old.Parallelism))
		switch {
		case now.CompletionMode != nil && w.indexed != before.indexed:
			return "spec.completionMode"
		case now.Completions != nil && !ptr.Equal(now.Completions, completions) && !elastic:
			return "spec.completions"
		case !w.hasTemplate(before.source, before.source) && !ptr.Deref(old.Suspend, false):
			return "spec.template"
		}
	}
	return ""
}

func conflict[T ~string](now, old T) bool { return now != "" && old != "" && now != old }

func sameClaim(a, b corev1.PersistentVolumeClaim) bool {
	return a.Name == b.Name && admit.ClassOf(&a) == admit.ClassOf(&b) && slices.Equal(a.Spec.AccessModes, b.Spec.AccessModes) &&
		a.Spec.Resources.Requests.Storage().Equal(*b.Spec.Resources.Requests.Storage())
}

// A pace is the maxSurge or maxUnavailable of a rolling update.
type pace struct {
	field string
	value intstr.IntOrString
}

func paceOf(field string, value *intstr.IntOrString, usual intstr.IntOrString) pace {
	return pace{field, ptr.Deref(value, usual)}
}

// stated returns the number that is written, be it a count or a percentage.
func (p pace) stated() int {
	n, _ := scaled(p.field, p.value, 100, true) // whose fault is reported with the real total
	return n
}

// checkShare refuses a percentage above 100.
func (p pace) checkShare() error {
	if p.value.Type == intstr.String && p.stated() > 100 {
		return fmt.Errorf("%s: %q is more than 100%%", p.field, p.value.StrVal)
	}
	return nil
}

// checkProgress refuses a rolling update that could never take a step.
func checkProgress(surge, unavailable pace) error {
	if surge.stated() == 0 && unavailable.stated() == 0 {
		return fmt.Errorf("%s: it may not be 0 when maxSurge is 0", unavailable.field)
	}
	return nil
}

// scaled reads a number of pods, or a percentage of a total.
func scaled(field string, value intstr.IntOrString, total int, roundUp bool) (int, error) {
	n, err := intstr.GetScaledValueFromIntOrPercent(&value, total, roundUp)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s: %q is neither a count nor a percentage", field, &value)
	}
	return min(n, MaxCount), nil
}
