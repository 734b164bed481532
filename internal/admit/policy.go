package admit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// A Policy is the objects that admission plugins read when a pod is created in
// one namespace. An empty list of classes means that they are unknown. The zero
// value knows only the built-in priority classes.
type Policy struct {
	LimitRanges     []*corev1.LimitRange // with the defaults of [LimitRange]
	PriorityClasses []*schedulingv1.PriorityClass
	RuntimeClasses  []*nodev1.RuntimeClass
}

// An Admission is what the server makes of a valid manifest.
type Admission struct {
	// Pod is the pod as it would be stored. If it is refused, it has only the
	// defaults of [Pod].
	Pod *corev1.Pod
	// Refusal is why the pod is not created, or "".
	Refusal string
	// Unsure is set if the pod names a class of a kind that is unknown, or if
	// LimitRanges disagree on a default, of which the server takes any.
	Unsure bool
}

// Admit is [Pod] with the LimitRanger, Priority and RuntimeClass plugins.
func (p Policy) Admit(manifest *corev1.Pod) (Admission, error) {
	plain, err := Pod(manifest)
	if err != nil {
		return Admission{}, err
	}
	// Some of Pod's defaults follow from those of the plugins, so it runs again.
	changed := &corev1.Pod{TypeMeta: manifest.TypeMeta, ObjectMeta: manifest.ObjectMeta, Spec: manifest.Spec}
	spec := &changed.Spec
	spec.Containers, spec.InitContainers, spec.Tolerations = plain.Spec.Containers, plain.Spec.InitContainers, plain.Spec.Tolerations

	a := Admission{Pod: plain}
	defaulted, disputed := p.defaultResources(spec)
	a.Unsure = disputed || p.lacksClass(spec.PriorityClassName, spec.RuntimeClassName)
	if a.Refusal = p.setPriority(spec); a.Refusal != "" {
		return a, nil
	}
	if a.Refusal = p.setRuntime(spec); a.Refusal != "" {
		return a, nil
	}
	admitted := plain
	if defaulted || spec.RuntimeClassName != nil {
		if admitted, err = Pod(changed); err != nil {
			a.Refusal = "with the defaults of its namespace and class: " + err.Error()
			return a, nil
		}
	}
	if len(p.LimitRanges) > 0 {
		if b := p.firstBreach(DemandOf(admitted)); b.limitRange != nil {
			a.Refusal = b.String()
			return a, nil
		}
	}
	admitted.Spec.PriorityClassName, admitted.Spec.Priority, admitted.Spec.PreemptionPolicy = spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy
	a.Pod = admitted
	return a, nil
}

// Affects reports whether Admit would change a pod's placement, refuse it, or be
// unsure. It does not allocate.
func (p Policy) Affects(d *Demand) bool {
	return p.affectsPriority(d) || p.affectsRuntime(d) || p.addsDefaults(d) || p.firstBreach(d).limitRange != nil
}

var builtInClasses = []*schedulingv1.PriorityClass{builtIn("system-node-critical", 2_000_001_000), builtIn("system-cluster-critical", 2_000_000_000)}

func builtIn(name string, value int32) *schedulingv1.PriorityClass {
	class := &schedulingv1.PriorityClass{Value: value}
	class.Name = name
	return class
}

// priorityClass returns the class of a name, the default one for "", or nil.
func (p Policy) priorityClass(name string) (found *schedulingv1.PriorityClass) {
	for _, list := range [...][]*schedulingv1.PriorityClass{builtInClasses, p.PriorityClasses} {
		for _, class := range list {
			if name == "" && class.GlobalDefault && (found == nil || class.Value < found.Value) || name != "" && class.Name == name {
				found = class
			}
		}
	}
	return found
}

func (p Policy) runtimeClass(name string) *nodev1.RuntimeClass {
	for _, class := range p.RuntimeClasses {
		if class.Name == name {
			return class
		}
	}
	return nil
}

func (p Policy) lacksClass(priority string, runtime *string) bool {
	return priority != "" && len(p.PriorityClasses) == 0 && p.priorityClass(priority) == nil || runtime != nil && len(p.RuntimeClasses) == 0
}

func priorityOf(class *schedulingv1.PriorityClass) (int32, corev1.PreemptionPolicy) {
	if class == nil {
		return 0, corev1.PreemptLowerPriority
	}
	return class.Value, ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority)
}

// setPriority mirrors the Priority plugin. With no classes known, a pod's own
// priority stands.
func (p Policy) setPriority(spec *corev1.PodSpec) (refusal string) {
	class := p.priorityClass(spec.PriorityClassName)
	value, policy := priorityOf(class)
	switch {
	case class == nil && len(p.PriorityClasses) == 0:
		return ""
	case class == nil && spec.PriorityClassName != "":
		return fmt.Sprintf("there is no PriorityClass %q", spec.PriorityClassName)
	case ptr.Deref(spec.Priority, value) != value:
		return fmt.Sprintf("spec.priority is %d, but its PriorityClass gives %d", *spec.Priority, value)
	case ptr.Deref(spec.PreemptionPolicy, policy) != policy:
		return fmt.Sprintf("spec.preemptionPolicy is %q, but its PriorityClass gives %q", *spec.PreemptionPolicy, policy)
	case class != nil:
		spec.PriorityClassName = class.Name
	}
	spec.Priority, spec.PreemptionPolicy = &value, &policy
	return ""
}

func (p Policy) affectsPriority(d *Demand) bool {
	class := p.priorityClass(d.priorityClass)
	if class == nil && (d.priorityClass != "" || len(p.PriorityClasses) == 0) {
		return d.priorityClass != ""
	}
	value, policy := priorityOf(class)
	return d.priority != value || d.preemption != policy
}

// setRuntime mirrors the RuntimeClass plugin. With no classes known, a pod's own
// overhead stands.
func (p Policy) setRuntime(spec *corev1.PodSpec) (refusal string) {
	if len(p.RuntimeClasses) == 0 {
		return ""
	}
	class := &nodev1.RuntimeClass{}
	if name := spec.RuntimeClassName; name != nil {
		if class = p.runtimeClass(*name); class == nil {
			return fmt.Sprintf("there is no RuntimeClass %q", *name)
		}
	}
	if len(spec.Overhead) > 0 && !sameAmounts(spec.Overhead, overheadOf(class)) {
		return "spec.overhead is not that of its RuntimeClass"
	}
	spec.Overhead = overheadOf(class)
	if class.Scheduling == nil {
		return ""
	}
	selector := maps.Clone(class.Scheduling.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if own, ok := spec.NodeSelector[key]; ok && own != selector[key] {
			return fmt.Sprintf("spec.nodeSelector has %s=%s, but the RuntimeClass %q selects %q", key, own, class.Name, selector[key])
		}
	}
	if selector != nil {
		maps.Copy(selector, spec.NodeSelector)
		spec.NodeSelector = selector
	}
	spec.Tolerations = mergeTolerations(slices.Concat(spec.Tolerations, class.Scheduling.Tolerations))
	return ""
}

func (p Policy) affectsRuntime(d *Demand) bool {
	if d.runtimeClass == "" {
		return len(d.overhead) > 0 && len(p.RuntimeClasses) > 0
	}
	class := p.runtimeClass(d.runtimeClass)
	return class == nil || class.Scheduling != nil || !sameAmounts(d.overhead, overheadOf(class))
}

func overheadOf(class *nodev1.RuntimeClass) corev1.ResourceList {
	if class.Overhead == nil {
		return nil
	}
	return class.Overhead.PodFixed
}

func sameAmounts(a, b corev1.ResourceList) bool { return maps.EqualFunc(a, b, resource.Quantity.Equal) }

// mergeTolerations drops each toleration that another covers. That matters
// because the first one to match a taint sets the time of an eviction.
func mergeTolerations(all []corev1.Toleration) (kept []corev1.Toleration) {
	for i, t := range all {
		earlier := func(other corev1.Toleration) bool { return covers(other, t) }
		later := func(other corev1.Toleration) bool { return covers(other, t) && !sameToleration(other, t) }
		if !slices.ContainsFunc(kept, earlier) && !slices.ContainsFunc(all[i+1:], later) {
			kept = append(kept, t)
		}
	}
	return kept
}

func sameToleration(a, b corev1.Toleration) bool {
	return a.MatchToleration(&b) && ptr.Equal(a.TolerationSeconds, b.TolerationSeconds)
}

func covers(wide, t corev1.Toleration) bool {
	exists := wide.Operator == corev1.TolerationOpExists
	equal := (wide.Operator == "" || wide.Operator == corev1.TolerationOpEqual) && t.Operator == corev1.TolerationOpEqual && wide.Value == t.Value
	outlasts := wide.TolerationSeconds == nil || t.TolerationSeconds != nil && *t.TolerationSeconds <= *wide.TolerationSeconds
	return sameToleration(wide, t) ||
		(wide.Key == t.Key || wide.Key == "" && exists) && (wide.Effect == t.Effect || wide.Effect == "") && outlasts && (exists || equal)
}
