package gen

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
)

func TestChoicesHaveTheirStatedOdds(t *testing.T) {
	const draws = 20000
	share := func(event func(*rapid.T) bool) float64 {
		return rapid.Custom(func(t *rapid.T) float64 {
			hits := 0.0
			for range draws {
				if event(t) {
					hits++
				}
			}
			return 100 * hits / draws
		}).Example(1)
	}
	for _, percent := range []float64{1.5, 25, 50, 60, 97} {
		require.InDelta(t, percent, share(func(t *rapid.T) bool { return chance(t, percent) }), 1)
	}
	for value := range 5 {
		require.InDelta(t, 20, share(func(t *rapid.T) bool { return below(t, 5) == value }), 3)
	}
}

func FuzzClusterNamesEachObjectOnce(f *testing.F) {
	f.Add([]byte{})
	Fuzz(f, func(t *rapid.T) {
		seen := map[string]bool{}
		for _, object := range Cluster().Draw(t, "cluster") {
			meta, ok := object.(metav1.Object)
			require.True(t, ok)
			require.NotEmpty(t, meta.GetUID())
			key := fmt.Sprintf("%T %s/%s", object, meta.GetNamespace(), meta.GetName())
			require.False(t, seen[key], key)
			seen[key] = true
		}
	})
}
