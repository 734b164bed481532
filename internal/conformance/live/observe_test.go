package live

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/fit/whatif"
)

const noReplicaSet = "ReplicaSetCreateError"

func templateOf(object runtime.Object) *corev1.PodSpec {
	switch o := object.(type) {
	case *corev1.Pod:
		return &o.Spec
	case *corev1.ReplicationController:
		return &o.Spec.Template.Spec
	case *appsv1.Deployment:
		return &o.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		return &o.Spec.Template.Spec
	case *appsv1.StatefulSet:
		return &o.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return &o.Spec.Template.Spec
	case *batchv1.Job:
		return &o.Spec.Template.Spec
	case *batchv1.CronJob:
		return &o.Spec.JobTemplate.Spec.Template.Spec
	}
	return nil
}

// progress reads a workload's status as kubectl rollout status does. It also says
// whether its controller has created fewer pods than it is trying to.
func progress(object runtime.Object) (ended, short bool) {
	switch o := object.(type) {
	case *corev1.Pod:
		return runs(o), false
	case *corev1.ReplicationController:
		return o.Status.ReadyReplicas == *o.Spec.Replicas, o.Status.Replicas < *o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return o.Status.ReadyReplicas == *o.Spec.Replicas, o.Status.Replicas < *o.Spec.Replicas
	case *appsv1.Deployment:
		n := *o.Spec.Replicas
		short = slices.ContainsFunc(o.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == noReplicaSet })
		return o.Status.UpdatedReplicas == n && o.Status.Replicas == n && o.Status.AvailableReplicas == n, short
	case *appsv1.StatefulSet:
		n, updated := *o.Spec.Replicas, int32(0)
		if rolling := o.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
			updated = n - *rolling.Partition
		}
		return o.Status.ReadyReplicas == n && o.Status.UpdatedReplicas >= updated, o.Status.Replicas < n
	case *appsv1.DaemonSet:
		n := o.Status.DesiredNumberScheduled
		updated := o.Status.UpdatedNumberScheduled == n || o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		return o.Status.NumberReady == n && updated, o.Status.CurrentNumberScheduled < n
	case *batchv1.Job:
		n := *o.Spec.Parallelism
		if o.Spec.Completions != nil {
			n = min(n, *o.Spec.Completions-o.Status.Succeeded)
		}
		return o.Status.Ready != nil && *o.Status.Ready == n, o.Status.Active < n
	}
	return false, false
}

// observeWorkload reads what has become of a manifest.
func observeWorkload(own dump, manifest runtime.Object) (r workloadResult, sticks bool) {
	name, kind := manifest.(metav1.Object).GetName(), strings.TrimPrefix(manifest.GetObjectKind().GroupVersionKind().Kind, "Cron")
	r.Name = manifest.(metav1.Object).GetNamespace() + "/" + name
	at := slices.IndexFunc(own, func(o runtime.Object) bool {
		return o.(metav1.Object).GetName() == name && o.GetObjectKind().GroupVersionKind().Kind == kind
	})
	if at < 0 {
		r.Causes = []whatif.Cause{whatif.NotAdmitted}
		return r, true
	}
	ended, _ := progress(own[at])
	// A dump has Deployments before ReplicaSets, and those before pods.
	family := map[types.UID]bool{own[at].(metav1.Object).GetUID(): true}
	for _, pods := range []bool{false, true} {
		for _, object := range own {
			meta := object.(metav1.Object)
			pod, isPod := object.(*corev1.Pod)
			if owner := metav1.GetControllerOf(meta); isPod != pods || !family[meta.GetUID()] && (owner == nil || !family[owner.UID]) {
				continue
			}
			family[meta.GetUID()] = true
			switch _, short := progress(object); {
			case short && !ended:
				r.Causes = append(r.Causes, refusalOf(own, meta.GetUID())...)
			case isPod && pod.Spec.NodeName == "":
				r.Causes = append(r.Causes, whatif.Unschedulable)
			case isPod && runs(pod):
				r.Running++
				if pod.Spec.Containers[0].Image == templateOf(manifest).Containers[0].Image && pod.Annotations[sickly] == "" { // as none is that is applied
					r.Updated++
				}
			}
		}
	}
	r.Causes = sorted(r.Causes)
	return r, !ended
}

// refusalOf reads from a controller's events why it could not create a pod.
func refusalOf(own dump, controller types.UID) []whatif.Cause {
	for _, event := range all[*corev1.Event](own) {
		switch {
		case event.InvolvedObject.UID != controller || event.Reason != "FailedCreate" && event.Reason != noReplicaSet || strings.Contains(event.Message, "already exists"):
		case strings.Contains(event.Message, "quota"):
			return []whatif.Cause{whatif.OverQuota}
		default:
			return []whatif.Cause{whatif.NotAdmitted}
		}
	}
	return nil
}
