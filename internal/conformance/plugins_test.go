package conformance

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/podfit/podfit/internal/conformance/oracle"
	"github.com/podfit/podfit/internal/testing/answer"
)

// elsewhere names the test that compares a plugin, at the points where an Answer does not.
var elsewhere = map[string]string{
	"PostFilter/DefaultPreemption": "an Answer's Preemption",
	"Reserve/VolumeBinding":        "TestSimulationsAgreeWithAFreshScheduler",
	"PreFilter/NodeName":           "package kubelet: a stored pod that names a node is not scheduled",
	"Filter/NodeName":              "the same",
	"PreEnqueue/SchedulingGates":   "TestUncheckedRules in package fit: a gated pod is Unchecked",
	"QueueSort/PrioritySort":       "package whatif, which orders pods by priority",

	"PreEnqueue/DynamicResources": "Unchecked here, as TestWhatIsNotSuppliedIsUnchecked shows, and compared with fit/dra",
	"PreFilter/DynamicResources":  "the same",
	"Filter/DynamicResources":     "the same",
	"PostFilter/DynamicResources": "the same",
	"Score/DynamicResources":      "the same",
	"Reserve/DynamicResources":    "the same",
}

// noEffect says why a plugin cannot change where a pod goes.
var noEffect = map[string]string{
	"PreEnqueue/DefaultPreemption":         "only holds a pod while its victims are being deleted",
	"PodGroupPostFilter/DefaultPreemption": "runs for pod groups, whose feature gate is off",
	"PodGroupPostFilter/DynamicResources":  "the same",
	"PlacementScore/NodeResourcesFit":      "the same",
	"PreBind/VolumeBinding":                "carries out what Reserve chose",
	"PreBind/DynamicResources":             "the same",
	"Bind/DefaultBinder":                   "writes the choice",
}

// A plugin that a new release adds to the default profile, or to another extension
// point, fails this test until someone has looked at it.
func TestEveryDefaultPluginIsAccountedFor(t *testing.T) {
	upstream, err := oracle.New(oracle.Config{})
	require.NoError(t, err)
	defer upstream.Close()
	running := map[string]bool{}
	for point, set := range reflect.ValueOf(*upstream.Framework.ListPlugins()).Fields() {
		for _, plugin := range set.Interface().(config.PluginSet).Enabled {
			_, filters := answer.Filters[plugin.Name]
			_, scores := scorePlugins[plugin.Name]
			compared := filters && (point.Name == "PreFilter" || point.Name == "Filter") || scores && (point.Name == "PreScore" || point.Name == "Score")
			name := point.Name + "/" + plugin.Name
			running[name] = true
			assert.True(t, compared || elsewhere[name] != "" || noEffect[name] != "", "%s is neither compared nor said to have no effect", name)
		}
	}
	for _, excused := range []map[string]string{elsewhere, noEffect} {
		for name := range excused {
			assert.True(t, running[name], "%s is not in the default profile", name)
		}
	}
	for name := range answer.Filters {
		assert.True(t, running["Filter/"+name], "%s is not in the default profile", name)
	}
}
