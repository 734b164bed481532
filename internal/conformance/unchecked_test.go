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
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
)

func kindOf(object runtime.Object) string { return reflect.TypeOf(object).Elem().Name() }

// newKinds are those that a program written for the first release does not supply.
var newKinds = []string{"StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity", "VolumeAttachment"}

// listAttached gives nodes the status.volumesAttached that they have in a real cluster.
func listAttached(objects []runtime.Object) {
	for _, a := range all[*storagev1.VolumeAttachment](objects) {
		for _, pv := range all[*corev1.PersistentVolume](objects) {
			for _, node := range all[*corev1.Node](objects) {
				if node.Name == a.Spec.NodeName && pv.Name == ptr.Deref(a.Spec.Source.PersistentVolumeName, "") && pv.Spec.CSI != nil {
					name := corev1.UniqueVolumeName("kubernetes.io/csi/" + a.Spec.Attacher + "^" + pv.Spec.CSI.VolumeHandle)
					node.Status.VolumesAttached = append(node.Status.VolumesAttached, corev1.AttachedVolume{Name: name})
				}
			}
		}
	}
}

// dropTraceless clears what podfit could not know of drivers that it is not given.
// No other object shows that one is required, and only capacities that it reports any.
func dropTraceless(objects []runtime.Object, withheld []string) {
	if !slices.Contains(withheld, "CSIDriver") || slices.Contains(withheld, "CSINode") {
		return
	}
	for _, driver := range all[*storagev1.CSIDriver](objects) {
		driver.Spec.PreventPodSchedulingIfMissing = nil
		for _, class := range all[*storagev1.StorageClass](objects) {
			shows := !slices.Contains(withheld, "CSIStorageCapacity") && slices.ContainsFunc(all[*storagev1.CSIStorageCapacity](objects),
				func(c *storagev1.CSIStorageCapacity) bool {
					return c.StorageClassName == class.Name && c.Capacity != nil
				})
			if class.Provisioner == driver.Name && !shows {
				driver.Spec.StorageCapacity = nil
			}
		}
	}
}

// The scheduler gets every kind and podfit only some. Where it is sure it must be
// right, and it must never reject a node that the scheduler takes.
func TestWhatIsNotSuppliedIsUnchecked(t *testing.T) {
	seen := census{}
	rapid.Check(t, func(t *rapid.T) {
		withheld := newKinds
		if rapid.Bool().Draw(t, "one kind") {
			withheld = []string{rapid.SampledFrom(newKinds).Draw(t, "withheld")}
		} else if rapid.Bool().Draw(t, "several") {
			withheld = rapid.SliceOfNDistinct(rapid.SampledFrom(newKinds), 2, 4, rapid.ID).Draw(t, "withheld")
		}
		s := scenarios(podsPerCluster/2).Draw(t, "scenario")
		s.profile = gen.Profile{}
		listAttached(s.objects)
		dropTraceless(s.objects, withheld)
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
				seen.count("a doubt that was due, without "+kind, !same && slices.Contains(withheld, kind) && len(withheld) < 3)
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
