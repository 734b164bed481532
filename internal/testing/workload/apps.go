package workload

import (
	"fmt"
	"maps"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

const (
	nameLabel     = "app.kubernetes.io/name"
	instanceLabel = "app.kubernetes.io/instance"
	tierLabel     = "tier"

	exporterPort = 9100 // the host port of the first DaemonSet, which is on every node
)

var daemons = [...]string{"node-exporter", "kube-proxy", "cni-agent", "csi-node", "log-shipper", "feature-discovery", "security-agent", "gpu-plugin"}

// Names recur across apps, as charts do across teams; the instance label tells them apart.
var appNames = []string{
	"api", "web", "worker", "gateway", "redis", "postgresql", "kafka", "search", "checkout", "billing",
	"auth", "ingest", "reports", "notifications", "catalog", "recommender", "exporter", "proxy", "cache", "importer",
}

// An identity is what the objects of one app say about it.
type identity struct {
	name, namespace string
	controller      string
	uid             types.UID
	labels          map[string]string
	selector        *metav1.LabelSelector // of the app's own pods, in one to three requirements
}

func (c *Cluster) identity(a *app) identity {
	r := c.random(appStream, a.id)
	chart, tier := pick(r, appNames...), drawTier(r)
	name := fmt.Sprintf("%s-%d", chart, a.id)
	if a.kind == daemonSet {
		chart, name, tier = daemons[a.id], daemons[a.id], "system"
	}
	id := identity{
		name: name, namespace: namespaceName(a.namespace), controller: name, uid: newUID(r),
		labels:   map[string]string{nameLabel: chart, instanceLabel: name, tierLabel: tier},
		selector: &metav1.LabelSelector{MatchLabels: map[string]string{instanceLabel: name}},
	}
	requirements := pick(r, 1, 2, 2, 3)
	if requirements > 1 {
		id.selector.MatchLabels[nameLabel] = chart
	}
	if requirements > 2 {
		id.selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: tierLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{tier}}}
	}

	hash := fmt.Sprintf("%010x", r.Uint64()>>24)
	switch a.kind {
	case deployment:
		id.controller += "-" + hash
		id.labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
		optional := [][2]string{
			{"app.kubernetes.io/version", fmt.Sprintf("%d.%d.%d", r.IntN(4), r.IntN(30), r.IntN(10))},
			{"app.kubernetes.io/managed-by", "Helm"},
			{"app.kubernetes.io/component", pick(r, "server", "controller", "consumer")},
		}
		for _, label := range optional[:r.IntN(len(optional)+1)] {
			id.labels[label[0]] = label[1]
		}
	case statefulSet:
		id.labels[appsv1.ControllerRevisionHashLabelKey] = name + "-" + hash
	case daemonSet:
		id.labels[appsv1.ControllerRevisionHashLabelKey] = hash
		id.labels["pod-template-generation"] = "1"
	case job: // its labels differ from pod to pod
	}
	return id
}

// drawTier leaves a third of all pods outside the backend and system tiers.
func drawTier(r *rand.Rand) string {
	switch n := r.IntN(100); {
	case n < 58:
		return "backend"
	case n < 85:
		return "frontend"
	default:
		return "data"
	}
}

// owners returns those of the app's Service, budget and controller that the scheduler reads.
func (c *Cluster) owners(a *app) []runtime.Object {
	id := c.identity(a)
	selected := map[string]string{nameLabel: id.labels[nameLabel], instanceLabel: id.name}
	meta := metav1.ObjectMeta{Name: id.name, Namespace: id.namespace, UID: "service-" + id.uid, Labels: maps.Clone(selected)}
	var objects []runtime.Object
	if a.service {
		objects = append(objects, fresh(&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: selected}}))
	}
	if c.inUse() && a.service && a.replicas > 1 {
		objects = append(objects, budget(a, &id))
	}
	meta.Name, meta.UID = id.controller, id.uid
	selector, replicas := &metav1.LabelSelector{MatchLabels: selected}, int32(a.replicas)
	switch a.kind {
	case deployment:
		selected[appsv1.DefaultDeploymentUniqueLabelKey] = id.labels[appsv1.DefaultDeploymentUniqueLabelKey]
		objects = append(objects, fresh(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Replicas: &replicas}}))
	case statefulSet:
		objects = append(objects, fresh(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector, Replicas: &replicas}}))
	case job, daemonSet:
	}
	return objects
}

func (id *identity) owner(k kind) []metav1.OwnerReference {
	yes := true
	owner := metav1.OwnerReference{
		APIVersion: "apps/v1", Name: id.controller, UID: id.uid, Controller: &yes, BlockOwnerDeletion: &yes,
		Kind: [...]string{deployment: "ReplicaSet", statefulSet: "StatefulSet", job: "Job", daemonSet: "DaemonSet"}[k],
	}
	if k == job {
		owner.APIVersion = "batch/v1"
	}
	return []metav1.OwnerReference{owner}
}
