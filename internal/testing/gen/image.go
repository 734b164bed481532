package gen

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

// The scheduler adds ":latest" to a pod's image, and nothing to a node's.
var image = oneOf("web:1", "web:1", "db", "db:latest", "registry:5000/job", "registry:5000/job:latest", "model@sha256:1", "")

func nodeImages(t *rapid.T) []corev1.ContainerImage {
	return some(t, 70, 4, func(t *rapid.T) corev1.ContainerImage {
		// Nodes may differ on the size of a name, and one may list it twice.
		return corev1.ContainerImage{Names: several(t, 30, 2, image), SizeBytes: pick[int64](t, 10, 90, 333, 800, 800, 2500, 9000, 0) << 20}
	})
}

func setImages(t *rapid.T, spec *corev1.PodSpec) {
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			list[i].Image = image(t)
		}
	}
	if chance(t, 6) {
		source := corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: image(t)}}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "weights", VolumeSource: source})
	}
}

func declaredFeatures(t *rapid.T) []string {
	var features []string
	for _, name := range []string{"ExtendWebSocketsToKubelet", "RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions"} {
		if chance(t, 60) {
			features = append(features, name)
		}
	}
	return features
}

func setFeatureNeeds(t *rapid.T, spec *corev1.PodSpec) {
	c := &spec.Containers[0]
	if len(spec.InitContainers) > 0 && chance(t, 50) {
		c = &spec.InitContainers[0]
	}
	if chance(t, 4) {
		action := pick(t, corev1.ContainerRestartRuleActionRestartAllContainers, corev1.ContainerRestartRuleActionRestart)
		c.RestartPolicyRules = []corev1.ContainerRestartRule{{Action: action}}
	}
	if chance(t, 4) {
		spec.HostNetwork, spec.HostUsers = chance(t, 75), pick(t, new(false), new(false), new(true), nil)
	}
	if chance(t, 2) {
		c.VolumeMounts = []corev1.VolumeMount{{Name: "data0", MountPath: "/data"}}
		setNewer(&c.VolumeMounts[0], "BindMountOptions", []string{"noexec"})
	}
}

// setNewer sets a field of a struct, unless the k8s.io/api of this build is too old to have it.
func setNewer[S, V any](object *S, name string, value V) {
	if field := reflect.ValueOf(object).Elem().FieldByName(name); field.IsValid() {
		field.Set(reflect.ValueOf(value))
	}
}
