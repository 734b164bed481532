package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const plainList = "List"

type object interface {
	runtime.Object
	metav1.Object
}

type kind struct {
	name, apiVersion string
	create           func() object // nil for a list
}

var kinds = withLists([]kind{
	{"Pod", "v1", func() object { return new(corev1.Pod) }},
	{"Node", "v1", func() object { return new(corev1.Node) }},
	{"Namespace", "v1", func() object { return new(corev1.Namespace) }},
	{"Service", "v1", func() object { return new(corev1.Service) }},
	{"ReplicationController", "v1", func() object { return new(corev1.ReplicationController) }},
	{"PersistentVolume", "v1", func() object { return new(corev1.PersistentVolume) }},
	{"PersistentVolumeClaim", "v1", func() object { return new(corev1.PersistentVolumeClaim) }},
	{"ReplicaSet", "apps/v1", func() object { return new(appsv1.ReplicaSet) }},
	{"StatefulSet", "apps/v1", func() object { return new(appsv1.StatefulSet) }},
	{"Deployment", "apps/v1", func() object { return new(appsv1.Deployment) }},
	{"DaemonSet", "apps/v1", func() object { return new(appsv1.DaemonSet) }},
	{"Job", "batch/v1", func() object { return new(batchv1.Job) }},
})

func withLists(single []kind) []kind {
	all := slices.Clone(single)
	for _, k := range single {
		all = append(all, kind{name: k.name + plainList, apiVersion: k.apiVersion})
	}
	return append(all, kind{name: plainList, apiVersion: "v1"})
}

// lookUp returns nil for a kind to skip, and an error for one that looks like a
// mistake.
func lookUp(name, apiVersion string) (*kind, error) {
	if name == "" {
		return nil, errors.New("kind is missing")
	}
	if extension(apiVersion) {
		return nil, nil
	}
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == name }); i >= 0 {
		switch k := &kinds[i]; {
		case apiVersion == k.apiVersion || name == plainList:
			return k, nil
		case apiVersion == "":
			return nil, fmt.Errorf("apiVersion is missing; a %s has %q", name, k.apiVersion)
		default:
			return nil, fmt.Errorf("wrong apiVersion %q; a %s has %q", apiVersion, name, k.apiVersion)
		}
	}
	for _, k := range kinds {
		if oneSlipApart(strings.ToLower(name), strings.ToLower(k.name)) {
			return nil, fmt.Errorf("unknown kind %q; did you mean %q?", name, k.name)
		}
	}
	if !wellFormedKind.MatchString(name) {
		return nil, fmt.Errorf("unknown kind %q; a kind is an ASCII word that begins with a capital", name)
	}
	return nil, nil
}

var wellFormedKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

// extension reports whether the API group is one that may have a Node or a
// Service of its own. Those always have a dot in their names.
func extension(apiVersion string) bool {
	group, _, grouped := strings.Cut(apiVersion, "/")
	return grouped && strings.Contains(group, ".") &&
		!slices.Contains([]string{"core.k8s.io", "apps.k8s.io", "batch.k8s.io"}, group)
}

// oneSlipApart reports whether a and b are equal but for one letter added,
// dropped or changed, or two swapped.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
