package admission

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	featuretesting "k8s.io/component-base/featuregate/testing"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/core"
	_ "k8s.io/kubernetes/pkg/apis/core/install" // registers defaults and conversions
	"k8s.io/kubernetes/pkg/features"
	noderegistry "k8s.io/kubernetes/pkg/registry/core/node"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/plugin/pkg/admission/defaulttolerationseconds"
)

func allowComparisons(tb testing.TB) {
	featuretesting.SetFeatureGateDuringTest(tb, utilfeature.DefaultFeatureGate, features.TaintTolerationComparisonOperators, true)
}

// decode does what the server does with the body of a request.
func decode(t require.TestingT, manifest, internal runtime.Object) {
	manifest = manifest.DeepCopyObject()
	legacyscheme.Scheme.Default(manifest)
	require.NoError(t, legacyscheme.Scheme.Convert(manifest, internal, nil))
}

// creation returns the request that creates a pod, and the pod in it.
func creation(t require.TestingT, manifest *corev1.Pod) (admission.Attributes, *core.Pod) {
	pod := new(core.Pod)
	decode(t, manifest, pod)
	if pod.Namespace == "" {
		pod.Namespace = "default" // as kubectl sends it
	}
	return admission.NewAttributesRecord(pod, nil, core.Kind("Pod").WithVersion("v1"), pod.Namespace, pod.Name,
		core.Resource("pods").WithVersion("v1"), "", admission.Create, nil, false, nil), pod
}

func addDefaultTolerations(t require.TestingT, request admission.Attributes) {
	plugin := defaulttolerationseconds.NewDefaultTolerationSeconds()
	plugin.InspectFeatureGates(utilfeature.DefaultFeatureGate)
	require.NoError(t, plugin.Admit(context.Background(), request, nil))
}

func createPod(t require.TestingT, manifest *corev1.Pod) (*corev1.Pod, field.ErrorList) {
	request, pod := creation(t, manifest)
	addDefaultTolerations(t, request)
	return storePod(t, pod)
}

func storePod(t require.TestingT, pod *core.Pod) (*corev1.Pod, field.ErrorList) {
	ctx := context.Background()
	podregistry.Strategy.PrepareForCreate(ctx, pod)
	faults := podregistry.Strategy.Validate(ctx, pod)

	stored := new(corev1.Pod)
	require.NoError(t, legacyscheme.Scheme.Convert(pod, stored, nil))
	return stored, slices.DeleteFunc(faults, func(fault *field.Error) bool { return forgiven(fault, stored) })
}

func createNode(t require.TestingT, manifest *corev1.Node) (*corev1.Node, field.ErrorList) {
	ctx, node := context.Background(), new(core.Node)
	decode(t, manifest, node)
	noderegistry.Strategy.PrepareForCreate(ctx, node)
	faults := noderegistry.Strategy.Validate(ctx, node)

	stored := new(corev1.Node)
	require.NoError(t, legacyscheme.Scheme.Convert(node, stored, nil))
	return stored, faults
}

var (
	unread = regexp.MustCompile(`^metadata\.name$|^spec\.containers$|(ontainers|ports)\[\d+\]\.(image|name)$`)
	volume = regexp.MustCompile(`^spec\.volumes\[`)
	port   = regexp.MustCompile(`^spec\.(containers|initContainers)\[(\d)\]\.ports\[(\d)\]\.(containerPort|protocol)$`)
)

// forgiven lists every way in which admit.Pod is meant to be more lenient.
func forgiven(fault *field.Error, pod *corev1.Pod) bool {
	if m := port.FindStringSubmatch(fault.Field); m != nil {
		containers := map[string][]corev1.Container{"containers": pod.Spec.Containers, "initContainers": pod.Spec.InitContainers}[m[1]]
		return m[4] == "containerPort" || containers[m[2][0]-'0'].Ports[m[3][0]-'0'].HostPort == 0
	}
	return unread.MatchString(fault.Field) ||
		volume.MatchString(fault.Field) && !strings.HasSuffix(fault.Field, ".claimName") ||
		fault.Type == field.ErrorTypeRequired && strings.HasSuffix(fault.Field, "resources.limits")
}
