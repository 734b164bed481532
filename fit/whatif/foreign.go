package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kinds"
)

// findTemplate returns the first pod template within a spec, and the object that
// holds it. Failing that it makes one of the first object that has containers.
func findTemplate(spec any) (holder, template map[string]any) {
	hasContainers := func(value any) bool {
		fields, _ := value.(map[string]any)
		containers, _ := fields["containers"].([]any)
		return len(containers) > 0
	}
	root := map[string]any{"spec": spec}
	if holder, template = find(root, func(v map[string]any) bool { return hasContainers(v["spec"]) }); template != nil {
		return holder, template
	}
	holder, podSpec := find(root, func(v map[string]any) bool { return hasContainers(v) })
	if podSpec != nil {
		template = map[string]any{"spec": podSpec}
	}
	return holder, template
}

// find returns the first object within a value that passes a test, and the object
// that holds it, which is nil for an item of a list.
func find(value any, test func(map[string]any) bool) (holder, found map[string]any) {
	children, _ := value.([]any)
	fields, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		children = append(children, fields[key])
	}
	for _, child := range children {
		if object, ok := child.(map[string]any); ok && test(object) {
			return fields, object
		}
		if holder, found = find(child, test); found != nil {
			break
		}
	}
	return holder, found
}

// foreign returns a workload of a type that podfit does not know as unstructured,
// and any other object as it is.
func foreign(object runtime.Object) runtime.Object {
	if kinds.Of(object) != nil {
		return object
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	u := &unstructured.Unstructured{Object: fields}
	if err != nil || !makesPods(u) {
		return object
	}
	u.SetKind(cmp.Or(u.GetKind(), reflect.Indirect(reflect.ValueOf(object)).Type().Name())) // clients leave it out
	return u
}

// controlForeign takes a workload of an unknown kind for a ReplicaSet. A manifest's
// pods replace those that it has.
func (p *plane) controlForeign(u *unstructured.Unstructured, a *account) (applied, error) {
	a.doubt(fmt.Sprintf("only its pod template is judged, since what the controller of a %s does is unknown", u.GetKind()))
	w, counted, err := readForeign(u)
	if err == nil {
		_, err = newDesign(p.sim, w.pod(0))
	}
	if err != nil { // its controller may complete a template that is no pod yet
		a.uncertain = fmt.Sprintf("the pod template of this %s cannot be judged: %v", u.GetKind(), err)
		return set{replicaSet: p.newReplicaSet(a, nil)}, nil
	}
	pods := p.podsOf(w)
	if !counted {
		w.replicas = max(1, len(pods))
	}
	if isManifest(p.sim, u) {
		if err := p.quotas.remove(pods); err != nil {
			return nil, err
		}
		pods = nil
	}
	r := p.newReplicaSet(a, pods)
	r.want = w.replicas
	r.makes(w)
	return set{replicaSet: r}, nil
}

// readForeign also reports whether the object has a count of replicas.
func readForeign(u *unstructured.Unstructured) (w *workload, counted bool, err error) {
	holder, template := findTemplate(u.Object["spec"])
	if template == nil {
		return nil, false, errors.New("it is that of the workload that spec.workloadRef names")
	}
	spec := map[string]any{"template": template}
	if replicas, ok := holder["replicas"]; ok {
		spec["replicas"] = replicas
	}
	var like appsv1.ReplicaSetSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &like); err != nil {
		return nil, false, err
	}
	w = new(workload)
	// Its pods are told by their controller, so its selector need not be understood.
	w.read(u.GroupVersionKind(), u, like.Replicas, &metav1.LabelSelector{}, &like.Template)
	w.generatesSelector = true
	return w, like.Replicas != nil, checkCount("replicas", w.replicas)
}
