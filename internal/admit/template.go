package admit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// DigestAnnotation stands in a pod template that has lost fields, as in a dump
// without environments. It holds the [Digest] of the whole template.
const DigestAnnotation = "podfit/template-digest"

// SameTemplate reports whether the server would store two pod templates alike,
// so that a change from one to the other starts no rollout.
func SameTemplate(a, b *corev1.PodTemplateSpec) bool {
	ofA, ofB := a.Annotations[DigestAnnotation], b.Annotations[DigestAnnotation]
	if ofA == "" || ofB != "" {
		ofA = Digest(a)
	}
	if ofB == "" || a.Annotations[DigestAnnotation] != "" {
		ofB = Digest(b)
	}
	return ofA == ofB
}

// Digest returns a hash of a pod template, which neither the server's defaults
// nor a ReplicaSet's pod-template-hash change.
func Digest(template *corev1.PodTemplateSpec) string {
	t := template.DeepCopy()
	delete(t.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	defaultTemplate(&t.Spec)
	encoded, _ := t.Marshal() // API types always encode, and sort their maps
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}

func orElse[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// defaultTemplate mirrors the SetDefaults functions that apply to a template.
func defaultTemplate(spec *corev1.PodSpec) {
	orElse(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orElse(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orElse(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orElse(&spec.SecurityContext, &corev1.PodSecurityContext{})
	orElse(&spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	orElse(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	canonical(spec.Overhead)
	if spec.Resources != nil {
		canonical(spec.Resources.Requests, spec.Resources.Limits)
	}
	for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			defaultContainer(&list[i])
		}
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

// canonical rounds amounts as the server does, and spells equal ones alike.
func canonical(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, amount := range list {
			amount.RoundUp(resource.Milli)
			list[name] = *resource.NewDecimalQuantity(*amount.AsDec(), resource.DecimalSI)
		}
	}
}

func pullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	if tag == "latest" || !tagged && !pinned && image != "" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultContainer(c *corev1.Container) {
	orElse(&c.ImagePullPolicy, pullPolicy(c.Image))
	orElse(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orElse(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	canonical(c.Resources.Requests, c.Resources.Limits)
	for i := range c.Ports {
		orElse(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if from := env.ValueFrom; from != nil {
			defaultField(from.FieldRef)
			if from.FileKeyRef != nil {
				orElse(&from.FileKeyRef.Optional, new(bool))
			}
		}
	}
	for _, probe := range [...]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe != nil {
			orElse(&probe.TimeoutSeconds, 1)
			orElse(&probe.PeriodSeconds, 10)
			orElse(&probe.SuccessThreshold, 1)
			orElse(&probe.FailureThreshold, 3)
			if defaultRequest(probe.HTTPGet); probe.GRPC != nil {
				orElse(&probe.GRPC.Service, new(string))
			}
		}
	}
	if c.Lifecycle != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil {
				defaultRequest(hook.HTTPGet)
			}
		}
	}
}

func defaultRequest(get *corev1.HTTPGetAction) {
	if get != nil {
		orElse(&get.Path, "/")
		orElse(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultField(field *corev1.ObjectFieldSelector) {
	if field != nil {
		orElse(&field.APIVersion, "v1")
	}
}

func defaultFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultField(file.FieldRef)
	}
}

func defaultVolume(v *corev1.VolumeSource) {
	mode := new(corev1.ConfigMapVolumeSourceDefaultMode) // as for the other kinds
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.HostPath != nil:
		orElse(&v.HostPath.Type, new(corev1.HostPathType))
	case v.Secret != nil:
		orElse(&v.Secret.DefaultMode, mode)
	case v.ConfigMap != nil:
		orElse(&v.ConfigMap.DefaultMode, mode)
	case v.DownwardAPI != nil:
		orElse(&v.DownwardAPI.DefaultMode, mode)
		defaultFiles(v.DownwardAPI.Items)
	case v.Projected != nil:
		orElse(&v.Projected.DefaultMode, mode)
		for _, source := range v.Projected.Sources {
			if source.DownwardAPI != nil {
				defaultFiles(source.DownwardAPI.Items)
			}
			if source.ServiceAccountToken != nil {
				orElse(&source.ServiceAccountToken.ExpirationSeconds, new(int64(3600)))
			}
		}
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		claim := &v.Ephemeral.VolumeClaimTemplate.Spec
		orElse(&claim.VolumeMode, new(corev1.PersistentVolumeFilesystem))
		canonical(claim.Resources.Requests, claim.Resources.Limits)
	case v.Image != nil:
		orElse(&v.Image.PullPolicy, pullPolicy(v.Image.Reference))
	case v.ISCSI != nil:
		orElse(&v.ISCSI.ISCSIInterface, "default")
	case v.RBD != nil:
		orElse(&v.RBD.RBDPool, "rbd")
		orElse(&v.RBD.RadosUser, "admin")
		orElse(&v.RBD.Keyring, "/etc/ceph/keyring")
	case v.AzureDisk != nil:
		orElse(&v.AzureDisk.CachingMode, new(corev1.AzureDataDiskCachingReadWrite))
		orElse(&v.AzureDisk.Kind, new(corev1.AzureSharedBlobDisk))
		orElse(&v.AzureDisk.FSType, new("ext4"))
		orElse(&v.AzureDisk.ReadOnly, new(bool))
	case v.ScaleIO != nil:
		orElse(&v.ScaleIO.StorageMode, "ThinProvisioned")
		orElse(&v.ScaleIO.FSType, "xfs")
	}
}
