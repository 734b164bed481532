package conformance

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

func kindOf(object runtime.Object) string { return reflect.TypeOf(object).Elem().Name() }

// newKinds are those that a program written for the first release does not supply.
var newKinds = []string{"StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity", "VolumeAttachment"}

// makeConsistent leaves the traces that a kind has in a real cluster, which the
// generators leave to chance, and removes what leaves none.
func makeConsistent(objects []runtime.Object, withheld []string) []runtime.Object {
	byName := store{}
	for _, object := range objects {
		byName[keyOf(object)] = object
	}
	find := func(object runtime.Object, name string) runtime.Object {
		metaOf(object).SetName(name)
		return byName[keyOf(object)]
	}
	return slices.DeleteFunc(objects, func(object runtime.Object) bool {
		switch o := object.(type) {
		case *storagev1.VolumeAttachment: // its node lists it
			node, _ := find(&corev1.Node{}, o.Spec.NodeName).(*corev1.Node)
			if name := o.Spec.Source.PersistentVolumeName; name != nil && node != nil {
				if pv, ok := find(&corev1.PersistentVolume{}, *name).(*corev1.PersistentVolume); ok && pv.Spec.CSI != nil {
					unique := corev1.UniqueVolumeName("kubernetes.io/csi/" + o.Spec.Attacher + "^" + pv.Spec.CSI.VolumeHandle)
					node.Status.VolumesAttached = append(node.Status.VolumesAttached, corev1.AttachedVolume{Name: unique})
				}
			}
		case *storagev1.CSIDriver:
			if !slices.Contains(withheld, "CSIDriver") || slices.Contains(withheld, "CSINode") && slices.Contains(withheld, "StorageClass") {
				break
			}
			// No other object shows that a driver is required, and only capacities that it reports any.
			o.Spec.PreventPodSchedulingIfMissing = nil
			for _, other := range objects {
				if class, ok := other.(*storagev1.StorageClass); ok && class.Provisioner == o.Name && (slices.Contains(withheld, "CSIStorageCapacity") ||
					!slices.ContainsFunc(objects, func(k runtime.Object) bool {
						c, ok := k.(*storagev1.CSIStorageCapacity)
						return ok && c.StorageClassName == class.Name && c.Capacity != nil
					})) {
					o.Spec.StorageCapacity = nil
				}
			}
		}
		return false
	})
}

// The scheduler gets every kind and podfit only some. Where it is sure it must be
// right, and it must never reject a node that the scheduler takes.
func TestWhatIsNotSuppliedIsUnchecked(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		withheld := newKinds
		if rapid.IntRange(0, 3).Draw(t, "as first released") > 0 {
			withheld = rapid.SliceOfNDistinct(rapid.SampledFrom(newKinds), 1, 3, rapid.ID).Draw(t, "withheld")
		}
		s := scenarios(podsPerCluster/2).Draw(t, "scenario")
		s.profile, s.objects = gen.Profile{}, makeConsistent(s.objects, withheld)
		answers, err := s.answers()
		require.NoError(t, err)
		cluster, err := answer.Load(s.profile, slices.DeleteFunc(slices.Clone(s.objects), func(o runtime.Object) bool { return slices.Contains(withheld, kindOf(o)) }))
		require.NoError(t, err)
		for i, want := range answers {
			comparisons++
			pod, err := fit.Compile(s.pods[i])
			require.NoError(t, err)
			var r fit.Result
			if cluster.Rank(pod, &r) != nil || want.Aborts() {
				continue
			}
			got, totals := maps.Collect(r.All()), want.Totals()
			describe := func() string {
				return "without " + strings.Join(withheld, ", ") + "\n" + scenario{s.profile, s.objects, s.pods[i : i+1]}.describe(t)
			}
			for node := range totals {
				if _, ok := got[node]; !ok {
					require.FailNow(t, node+" is wrongly rejected", describe())
				}
			}
			same := maps.Equal(got, totals)
			if !same && r.Unchecked() == 0 {
				require.FailNow(t, "a sure answer is wrong", "%v; want %v\n%s", got, totals, describe())
			}
			seen.count("a sure answer for a pod with volumes", r.Unchecked() == 0 && len(s.pods[i].Spec.Volumes) > 0)
			for _, kind := range newKinds {
				seen.count("a doubt that was due, without only "+kind, !same && slices.Equal(withheld, []string{kind}))
			}
			if len(s.pods[i].Spec.Volumes) == 0 {
				require.Zero(t, r.Unchecked()&^fit.SchedulerName, "nothing that is missing could matter")
			}
		}
	})
	for event, n := range seen {
		t.Logf("%5d %s", n, event)
		assert.Positive(t, n, event)
	}
}

// Agreement would be cheap if podfit called its answers unchecked.
func TestWithEveryKindAnswersAreSure(t *testing.T) {
	asked, unsure := 0, 0
	for seed := range 200 {
		s := scenarios(podsPerCluster / 2).Example(seed)
		cluster, err := answer.Load(gen.Profile{}, s.objects)
		require.NoError(t, err)
		for _, pod := range s.pods {
			compiled, err := fit.Compile(pod)
			require.NoError(t, err)
			e, err := cluster.Explain(compiled)
			if asked++; err == nil && e.Unchecked()&^fit.SchedulerName != 0 {
				unsure++
				require.Contains(t, e.String(), "may make the scheduler give up")
			}
		}
	}
	t.Logf("%d of %d answers are unchecked", unsure, asked)
	require.Less(t, unsure, asked/20)
}
