// Package kinds lists the kinds of object that podfit reads, and the fields that
// it reads of each. The file reader, fit/watch and the kubectl plugin share it.
package kinds

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/podfit/podfit/internal/admit"
)

// An Object is a pointer to an API type, such as *corev1.Pod.
type Object interface {
	runtime.Object
	metav1.Object
}

// A Kind is one type of API object. It comes from Define, and never changes.
type Kind struct {
	schema.GroupVersionKind
	Resource   string // as in a URL: "pods"
	Namespaced bool
	Fields     Fields // those that podfit reads

	goType reflect.Type
}

// All lists the kinds, each after those that its objects refer to.
var All = slices.DeleteFunc([]*Kind{
	Define[corev1.Namespace]("v1", "namespaces", ""),
	Define[corev1.Node]("v1", "nodes", node),
	Define[corev1.LimitRange]("v1", "limitranges", "spec"),
	Define[corev1.ResourceQuota]("v1", "resourcequotas", "spec status"),
	Define[schedulingv1.PriorityClass]("scheduling.k8s.io/v1", "priorityclasses", "* -description"),
	Define[nodev1.RuntimeClass]("node.k8s.io/v1", "runtimeclasses", "*"),
	Define[storagev1.StorageClass]("storage.k8s.io/v1", "storageclasses", "* -parameters -mountOptions"),
	Define[storagev1.CSIDriver]("storage.k8s.io/v1", "csidrivers", "spec { * -tokenRequests }"),
	Define[storagev1.CSINode]("storage.k8s.io/v1", "csinodes", "spec"),
	Define[storagev1.CSIStorageCapacity]("storage.k8s.io/v1", "csistoragecapacities", "*"),
	Define[corev1.PersistentVolume]("v1", "persistentvolumes", "spec {"+volumeSource+"} status { phase }"),
	Define[corev1.PersistentVolumeClaim]("v1", "persistentvolumeclaims", "spec status { * -conditions }"),
	Define[storagev1.VolumeAttachment]("storage.k8s.io/v1", "volumeattachments", "spec { * inlineVolumeSpec {"+volumeSource+"} }"),
	Define[resourcev1.DeviceClass](Devices+"/v1", "deviceclasses", "spec { * -config }"),
	deviceTaintRule(),
	Define[resourcev1.ResourceSlice](Devices+"/v1", "resourceslices", "spec"),
	Define[resourcev1.ResourceClaimTemplate](Devices+"/v1", "resourceclaimtemplates", "spec {"+metadata+"spec { devices { * -config } } }"),
	Define[resourcev1.ResourceClaim](Devices+"/v1", "resourceclaims", resourceClaim),
	Define[corev1.Service]("v1", "services", "spec { selector }"),
	Define[policyv1.PodDisruptionBudget]("policy/v1", "poddisruptionbudgets", "spec status"),
	Define[batchv1.CronJob]("batch/v1", "cronjobs", "spec { * jobTemplate {"+metadata+workload+"} }"),
	Define[batchv1.Job]("batch/v1", "jobs", workload),
	Define[appsv1.Deployment]("apps/v1", "deployments", workload),
	Define[appsv1.ReplicaSet]("apps/v1", "replicasets", workload),
	Define[appsv1.StatefulSet]("apps/v1", "statefulsets", workload),
	Define[appsv1.DaemonSet]("apps/v1", "daemonsets", workload),
	Define[corev1.ReplicationController]("v1", "replicationcontrollers", workload),
	Define[corev1.Pod]("v1", "pods", pod),
}, func(k *Kind) bool { return k == nil })

// deviceTaintRule returns nil in a build whose k8s.io/api is too old to have the type.
func deviceTaintRule() *Kind {
	scheme := runtime.NewScheme()
	utilruntime.Must(resourcev1.AddToScheme(scheme))
	if goType := scheme.KnownTypes(resourcev1.SchemeGroupVersion)["DeviceTaintRule"]; goType != nil {
		return define(goType, Devices+"/v1", "devicetaintrules", "spec")
	}
	return nil
}

var clusterWide = strings.Fields(`Namespace Node PriorityClass RuntimeClass StorageClass CSIDriver CSINode
	PersistentVolume VolumeAttachment DeviceClass DeviceTaintRule ResourceSlice`)

// Devices is the API group of dynamic resource allocation.
const Devices = "resource.k8s.io"

// Define returns the Kind of the type T. fields says what is read beside the
// metadata, in the notation of [Fields].
func Define[T any](apiVersion, resource, fields string) *Kind {
	return define(reflect.TypeFor[T](), apiVersion, resource, fields)
}

func define(goType reflect.Type, apiVersion, resource, fields string) *Kind {
	words := strings.Fields(strings.NewReplacer("{", " { ", "}", " } ").Replace("apiVersion kind" + metadata + fields))
	return &Kind{schema.FromAPIVersionAndKind(apiVersion, goType.Name()), resource, !slices.Contains(clusterWide, goType.Name()), parse(&words), goType}
}

// Of returns the Kind of an object by its Go type, or nil.
func Of(object runtime.Object) *Kind {
	goType := reflect.TypeOf(object)
	for _, k := range All {
		if goType != nil && goType.Kind() == reflect.Pointer && goType.Elem() == k.goType {
			return k
		}
	}
	return nil
}

// New returns an empty object.
func (k *Kind) New() Object { return reflect.New(k.goType).Interface().(Object) }

// APIVersion returns "v1", "apps/v1" or the like.
func (k *Kind) APIVersion() string { return k.GroupVersion().String() }

// Trim clears, in place, the fields of an object that podfit does not read.
// A pod template gets a digest of all that it had, which shows whether a manifest
// would change it.
func (k *Kind) Trim(object runtime.Object) {
	if t := TemplateOf(object); t != nil && t.Annotations[admit.DigestAnnotation] == "" {
		metav1.SetMetaDataAnnotation(&t.ObjectMeta, admit.DigestAnnotation, admit.Digest(t))
	}
	k.Fields.trim(reflect.ValueOf(object))
}

// TemplateOf returns the template of a workload that makes pods itself or through ReplicaSets, or nil.
func TemplateOf(object runtime.Object) *corev1.PodTemplateSpec {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	case *corev1.ReplicationController:
		return o.Spec.Template
	}
	return nil
}

// Path returns the path of the URL that lists the kind in all namespaces.
func (k *Kind) Path() string {
	if k.Group == "" {
		return "/api/" + k.Version + "/" + k.Resource
	}
	return "/apis/" + k.APIVersion() + "/" + k.Resource
}

// Essential reports whether no question can be answered without the kind.
func (k *Kind) Essential() bool { return k.Kind == "Node" || k.Kind == "Pod" }

// Named returns the Kind of a name such as "Pod", or nil.
func Named(name string) *Kind {
	for _, k := range All {
		if k.Kind == name {
			return k
		}
	}
	return nil
}
