package fit_test

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Builders of stored objects. Labels and resources are given as key, value, key, value.

const (
	hostKey = corev1.LabelHostname
	zoneKey = corev1.LabelTopologyZone
	gpu     = "example.com/gpu"
)

func pairs(kv ...string) map[string]string {
	m := map[string]string{}
	for i := 0; i < len(kv); i += 2 {
		m[kv[i]] = kv[i+1]
	}
	return m
}

func amounts(kv ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range pairs(kv...) {
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func stored(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name)}
}

func with[T any](object *T, edits ...func(*T)) *T {
	for _, edit := range edits {
		edit(object)
	}
	return object
}

func node(name string, labels ...string) *corev1.Node {
	n := &corev1.Node{ObjectMeta: stored("", name)}
	n.Labels = pairs(append([]string{hostKey, name}, labels...)...)
	n.Status.Allocatable = amounts("cpu", "4", "memory", "8Gi", "pods", "110")
	return n
}

func tainted(key, value string, effect corev1.TaintEffect) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: effect})
	}
}

func cordoned(n *corev1.Node) { n.Spec.Unschedulable = true }

func offering(name corev1.ResourceName, amount string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Status.Allocatable[name] = resource.MustParse(amount) }
}

func namespace(name string, labels ...string) *corev1.Namespace {
	n := &corev1.Namespace{ObjectMeta: stored("", name)}
	n.Labels = pairs(labels...)
	return n
}

func service(name string, selector ...string) *corev1.Service {
	return &corev1.Service{ObjectMeta: stored("default", name), Spec: corev1.ServiceSpec{Selector: pairs(selector...)}}
}

// claim is bound to the volume of the same name.
func claim(name string, modes ...corev1.PersistentVolumeAccessMode) *corev1.PersistentVolumeClaim {
	c := &corev1.PersistentVolumeClaim{ObjectMeta: stored("default", name)}
	c.Annotations = pairs("pv.kubernetes.io/bind-completed", "yes")
	c.Spec.VolumeName, c.Spec.AccessModes = name, modes
	return c
}

func volume(name string, terms ...corev1.NodeSelectorTerm) *corev1.PersistentVolume {
	v := &corev1.PersistentVolume{ObjectMeta: stored("", name)}
	if terms != nil {
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	return v
}

type podEdit = func(*corev1.Pod)

func pod(name string, edits ...podEdit) *corev1.Pod {
	return with(&corev1.Pod{ObjectMeta: stored("default", name), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}, edits...)
}

func unstored(p *corev1.Pod)    { p.UID = "" }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{} }

func on(node string) podEdit        { return func(p *corev1.Pod) { p.Spec.NodeName = node } }
func in(namespace string) podEdit   { return func(p *corev1.Pod) { p.Namespace = namespace } }
func withUID(uid types.UID) podEdit { return func(p *corev1.Pod) { p.UID = uid } }
func labelled(kv ...string) podEdit { return func(p *corev1.Pod) { p.Labels = pairs(kv...) } }
func selectsNode(kv ...string) podEdit {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = pairs(kv...) }
}

func requests(kv ...string) podEdit {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = amounts(kv...) }
}

func hostPort(ip string, port int32) podEdit {
	return func(p *corev1.Pod) {
		c := &p.Spec.Containers[0]
		c.Ports = append(c.Ports, corev1.ContainerPort{HostIP: ip, HostPort: port, ContainerPort: port})
	}
}

func mounts(source corev1.VolumeSource) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
	}
}

func claims(name string) podEdit {
	return mounts(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

func tolerates(t corev1.Toleration) podEdit {
	return func(p *corev1.Pod) { p.Spec.Tolerations = append(p.Spec.Tolerations, t) }
}

func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

func is(key string, op corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: op, Values: values}
}

func nodeTerm(all ...corev1.NodeSelectorRequirement) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: all}
}

func nameTerm(op corev1.NodeSelectorOperator, name string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{is(metav1.ObjectNameField, op, name)}}
}

func requiresNode(terms ...corev1.NodeSelectorTerm) podEdit {
	return func(p *corev1.Pod) {
		ensure(&ensure(&p.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
	}
}

func prefersNode(weight int32, term corev1.NodeSelectorTerm) podEdit {
	return func(p *corev1.Pod) {
		list := &ensure(&ensure(&p.Spec.Affinity).NodeAffinity).PreferredDuringSchedulingIgnoredDuringExecution
		*list = append(*list, corev1.PreferredSchedulingTerm{Weight: weight, Preference: term})
	}
}

func podTerm(topologyKey string, labels ...string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: &metav1.LabelSelector{MatchLabels: pairs(labels...)}}
}

func expression(key string, op metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: op, Values: values}}}
}

func joins(term corev1.PodAffinityTerm) podEdit {
	return func(p *corev1.Pod) {
		list := &ensure(&ensure(&p.Spec.Affinity).PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution
		*list = append(*list, term)
	}
}

func avoids(term corev1.PodAffinityTerm) podEdit {
	return func(p *corev1.Pod) {
		list := &ensure(&ensure(&p.Spec.Affinity).PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution
		*list = append(*list, term)
	}
}

// spreads adds a hard constraint with a maxSkew of 1.
func spreads(topologyKey string, labels ...string) podEdit {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: pairs(labels...)},
		})
	}
}

func spreadsBy(selector *metav1.LabelSelector) podEdit {
	return func(p *corev1.Pod) {
		with(p, spreads(hostKey)).Spec.TopologySpreadConstraints[0].LabelSelector = selector
	}
}
