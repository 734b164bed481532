package taints

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	featuretesting "k8s.io/component-base/featuregate/testing"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/tainteviction"
	"k8s.io/kubernetes/pkg/features"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/taint"
)

// A placement is a pod on a node of its own.
type placement struct {
	Tolerations []corev1.Toleration
	Taints      []corev1.Taint
}

var placements = rapid.Custom(func(t *rapid.T) placement {
	p := placement{
		Tolerations: rapid.SliceOfN(gen.Toleration(), 0, 8).Draw(t, "tolerations"),
		Taints:      rapid.SliceOfN(gen.Taint(), 1, 3).Draw(t, "taints"),
	}
	// Left alone, few taints would be NoExecute and fewer tolerated for a while.
	for i := range p.Taints {
		if rapid.Bool().Draw(t, "NoExecute") {
			p.Taints[i].Effect = corev1.TaintEffectNoExecute
		}
		if rapid.Bool().Draw(t, "tolerated") {
			seconds := rapid.Int64Range(1, 3600).Draw(t, "seconds")
			p.Tolerations = append(p.Tolerations, corev1.Toleration{Key: p.Taints[i].Key, Value: p.Taints[i].Value, TolerationSeconds: &seconds})
		}
	}
	return p
})

// evictions runs the controller on a fake clock, and returns how long
// it took to delete each pod that it deleted.
func evictions(t *testing.T, cases []placement) map[string]time.Duration {
	deleted := map[string]time.Duration{}
	synctest.Test(t, func(t *testing.T) {
		var objects []runtime.Object
		for i, c := range cases {
			name := strconv.Itoa(i)
			objects = append(objects,
				&corev1.Node{Name: name, Spec: corev1.NodeSpec{Taints: c.Taints}},
				&corev1.Pod{
					Namespace: "default", Name: name,
					Spec: corev1.PodSpec{NodeName: name, Tolerations: c.Tolerations},
				})
		}
		client := fake.NewSimpleClientset(objects...) //nolint:staticcheck // NewClientset tracks field managers, slowly
		start := time.Now()
		var mu sync.Mutex
		// Changes to pods are not stored, so that the controller sees each just once.
		client.PrependReactor("*", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
			if deletion, ok := action.(clienttesting.DeleteActionImpl); ok {
				mu.Lock()
				defer mu.Unlock()
				if _, again := deleted[deletion.Name]; !again {
					deleted[deletion.Name] = time.Since(start) - startUp
				}
			}
			switch action.GetVerb() {
			case "patch", "delete":
				return true, nil, nil
			}
			return false, nil, nil
		})
		runController(t, client)
	})
	return deleted
}

// startUp is the fake time that the informers are given to sync.
const startUp = time.Second

func runController(t *testing.T, client *fake.Clientset) {
	ctx, cancel := context.WithCancel(klog.NewContext(t.Context(), klog.Logger{}))
	factory := informers.NewSharedInformerFactory(client, 0)
	pods, nodes := factory.Core().V1().Pods(), factory.Core().V1().Nodes()
	require.NoError(t, pods.Informer().AddIndexers(cache.Indexers{"spec.nodeName": func(pod any) ([]string, error) {
		return []string{pod.(*corev1.Pod).Spec.NodeName}, nil
	}}))
	controller, err := tainteviction.New(ctx, client, pods, nodes, "eviction")
	require.NoError(t, err)
	factory.Start(ctx.Done())
	time.Sleep(startUp)

	var running sync.WaitGroup
	running.Go(func() { controller.Run(ctx) })
	time.Sleep(horizon)
	cancel()
	running.Wait()
	factory.Shutdown()
}

// horizon is longer than any finite delay that the generators draw.
const horizon = 2 * time.Hour

func TestEvictionAgreesWithTheController(t *testing.T) {
	const n = 1500
	for comparisons, options := range map[bool][]taint.Option{false: nil, true: {taint.WithComparisons()}} {
		t.Run(fmt.Sprint("comparisons=", comparisons), func(t *testing.T) {
			featuretesting.SetFeatureGateDuringTest(t, utilfeature.DefaultFeatureGate, features.TaintTolerationComparisonOperators, comparisons)
			cases := make([]placement, n)
			for i := range cases {
				cases[i] = placements.Example(i)
			}
			deleted := evictions(t, cases)

			outcomes := map[string]int{}
			for i, c := range cases {
				wantAfter, wantEvicted := deleted[strconv.Itoa(i)]
				after, evicted := taint.Compile(c.Tolerations, options...).Eviction(c.Taints)
				require.Equal(t, wantEvicted, evicted, "%+v", c)
				require.Equal(t, wantAfter, after, "%+v", c)
				outcomes[fmt.Sprintf("evicted %t, delayed %t", evicted, after > 0)]++
			}
			require.Len(t, outcomes, 3)
			for outcome, count := range outcomes {
				require.Greater(t, count, n/10, outcome)
			}
		})
	}
}
