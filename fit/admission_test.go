package fit_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/manifest"
)

func admissionObjects(t *testing.T, documents ...string) (objects []runtime.Object) {
	require.NoError(t, manifest.Read("test", strings.NewReader(strings.Join(documents, "\n---\n")), func(o runtime.Object) error {
		objects = append(objects, o)
		return nil
	}))
	return objects
}

func TestAdmission(t *testing.T) {
	const (
		node     = "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {kubernetes.io/os: linux}}, status: {capacity: {cpu: 4, pods: 9}}}"
		limits   = "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 5}}]}}"
		other    = "{apiVersion: v1, kind: LimitRange, metadata: {name: k, namespace: default}, spec: {limits: [{type: Pod, min: {cpu: 2}}]}}"
		priority = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}"
		heavy    = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: h, overhead: {podFixed: {cpu: 5}}}"
		small    = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"
	)
	unsure := fit.Verdict{Unchecked: fit.Admission}
	for name, c := range map[string]struct {
		objects         []string
		meta, spec      string
		plain, admitted fit.Verdict
		message         string
	}{
		"a default request":   {objects: []string{limits}, spec: "containers: [{name: c}]", plain: unsure, admitted: fit.Verdict{Failed: fit.Resources}},
		"its own request":     {objects: []string{limits}, spec: small},
		"another namespace":   {objects: []string{limits}, meta: "namespace: other", spec: "containers: [{name: c}]"},
		"a stored pod":        {objects: []string{limits}, meta: "namespace: default, uid: p", spec: "containers: [{name: c}]"},
		"below a minimum":     {objects: []string{limits, other}, spec: small, plain: unsure, admitted: fit.Verdict{Failed: fit.Admission}, message: `the LimitRange "k"`},
		"overhead":            {objects: []string{heavy}, spec: "runtimeClassName: heavy", plain: unsure, admitted: fit.Verdict{Failed: fit.Resources}},
		"no class is known":   {spec: "runtimeClassName: heavy", plain: unsure, admitted: unsure},
		"a priority":          {objects: []string{priority}, spec: "priorityClassName: high", plain: unsure},
		"a missing class":     {objects: []string{priority}, spec: "nodeName: a, priorityClassName: low", plain: unsure, admitted: fit.Verdict{Failed: fit.Admission}, message: `there is no PriorityClass "low"`},
		"the kubelet's OS":    {spec: "nodeName: a, os: {name: windows}", plain: fit.Verdict{Failed: fit.OS}, admitted: fit.Verdict{Failed: fit.OS}, message: "another operating system"},
		"and its OS label":    {meta: "labels: {kubernetes.io/os: windows}", spec: "nodeName: a, os: {name: linux}", plain: fit.Verdict{Failed: fit.OS}, admitted: fit.Verdict{Failed: fit.OS}},
		"not the scheduler's": {spec: "os: {name: windows}"},
	} {
		t.Run(name, func(t *testing.T) {
			var cluster fit.Cluster
			objects := admissionObjects(t, append(c.objects, node, "{apiVersion: v1, kind: Pod, metadata: {name: p, "+c.meta+"}, spec: {"+c.spec+"}}")...)
			pod := objects[len(objects)-1].(*corev1.Pod)
			for _, object := range objects[:len(objects)-1] {
				require.NoError(t, cluster.Set(object))
			}
			check := func(compile func(*corev1.Pod) (*fit.Pod, error), want fit.Verdict) *fit.Explanation {
				compiled, err := compile(pod)
				require.NoError(t, err)
				var got fit.Verdict
				require.Zero(t, testing.AllocsPerRun(1, func() { got, err = cluster.Check(compiled, "a") }))
				require.NoError(t, err)
				require.Equal(t, want, got)
				e, err := cluster.Explain(compiled)
				require.NoError(t, err)
				return e
			}
			check(fit.Compile, c.plain)
			require.Contains(t, check(cluster.Compile, c.admitted).Message(), c.message)

			if len(c.objects) > 0 && strings.Contains(c.objects[0], "LimitRange") {
				for _, object := range objects[:len(c.objects)] {
					require.NoError(t, cluster.Delete(object))
				}
				check(cluster.Compile, fit.Verdict{})
			}
		})
	}
}
