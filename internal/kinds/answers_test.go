package kinds_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A dump and an informer's transform must lose nothing that an answer depends on.
func TestTrimmingChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		objects := gen.Cluster().Draw(t, "cluster")
		pods := rapid.SliceOfN(gen.Pod(), 4, 4).Draw(t, "pods")
		answers := func(edit func(runtime.Object)) (list []string) {
			note := func(answer any, err error) {
				text, _ := json.Marshal(answer)
				list = append(list, fmt.Sprint(string(text), err))
			}
			cluster := new(fit.Cluster)
			for _, object := range objects {
				object = object.DeepCopyObject()
				edit(object)
				note(nil, cluster.Set(object))
			}
			for _, pod := range pods {
				pod = pod.DeepCopy()
				edit(pod)
				if compiled, err := cluster.Compile(pod); err == nil {
					note(cluster.Explain(compiled))
				}
			}
			for _, node := range cluster.Nodes() {
				note(whatif.Remove(cluster.Simulate(), []*corev1.Pod(nil), node))
			}
			return list
		}
		require.Equal(t, answers(func(runtime.Object) {}), answers(func(object runtime.Object) { kinds.Of(object).Trim(object) }))
	})
}
