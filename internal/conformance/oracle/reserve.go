package oracle

import (
	"reflect"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
)

// Reserved returns the volumes and claims that VolumeBinding would change for a
// pod on a node, as it would leave them. It returns none if the plugin is off or
// refuses the node, and changes nothing.
func (s *Scheduler) Reserved(pod *corev1.Pod, node string) ([]runtime.Object, error) {
	info, err := s.Snapshot.Get(node)
	if err != nil {
		return nil, err
	}
	for _, f := range s.filters {
		if plugin, ok := f.FilterPlugin.(*volumebinding.VolumeBinding); ok && len(s.run(f, pod, info)) == 0 {
			return s.reserved(plugin.Binder, pod, info.Node())
		}
	}
	return nil, nil
}

func (s *Scheduler) reserved(binder volumebinding.SchedulerVolumeBinder, pod *corev1.Pod, node *corev1.Node) ([]runtime.Object, error) {
	claims, err := binder.GetPodVolumeClaims(logr.Discard(), pod)
	if err != nil {
		return nil, err
	}
	found, _, err := binder.FindPodVolumes(logr.Discard(), pod, claims, node)
	if err != nil {
		return nil, err
	}
	var changed []runtime.Object
	for _, binding := range found.StaticBindings {
		// Upstream does not export the pair.
		name := func(field string) string {
			return reflect.ValueOf(binding).Elem().FieldByName(field).Elem().FieldByName("Name").String()
		}
		pv, err := s.informers.Core().V1().PersistentVolumes().Lister().Get(name("pv"))
		if err != nil {
			return nil, err
		}
		pvc, err := s.informers.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get(name("pvc"))
		if err != nil {
			return nil, err
		}
		if pv, _, err = volume.GetBindVolumeToClaim(pv, pvc); err != nil {
			return nil, err
		}
		changed = append(changed, pv)
	}
	for _, provision := range found.DynamicProvisions {
		pvc := provision.PVC.DeepCopy()
		metav1.SetMetaDataAnnotation(&pvc.ObjectMeta, volume.AnnSelectedNode, node.Name)
		changed = append(changed, pvc)
	}
	return changed, nil
}
