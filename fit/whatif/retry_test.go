package whatif_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit/whatif"
)

// A meter counts the queries of a question, each of which asks whether to stop.
type meter struct {
	context.Context
	queries int
}

func (m *meter) Err() error {
	m.queries++
	return nil
}

// zoneByZone returns n pods for each zone, which are tied to it and spread over all.
// No two are alike.
func zoneByZone(zones string, n int) (pods []*corev1.Pod) {
	for _, zone := range zones {
		model := one[*corev1.Pod](pod("name: p, "+web, fmt.Sprintf("nodeSelector: {topology.kubernetes.io/zone: %c}, ", zone)+spread("nodeAffinityPolicy: Ignore")))
		for i := range n {
			p := model.DeepCopy()
			p.Name = fmt.Sprintf("%c-%d", zone, i)
			p.Labels["id"] = p.Name
			pods = append(pods, p)
		}
	}
	return pods
}

func TestRetriesGrowWithThePods(t *testing.T) {
	for _, zones := range []string{"ab", "abc", "abcdefg"} {
		var documents, names []string
		for _, zone := range zones {
			for i := range 4 {
				names = append(names, fmt.Sprintf("%c%d", zone, i))
				documents = append(documents, node(names[len(names)-1], ""))
			}
		}
		for _, n := range []int{40, 400} {
			sim, _ := simulate(documents...)
			m, pods := &meter{Context: t.Context()}, zoneByZone(zones, n)
			plan := must(whatif.Planner{}.FirstFit(m, sim, pods, names))
			require.Len(t, plan.Placed, len(pods))
			require.GreaterOrEqual(t, m.queries, len(pods))
			require.Less(t, m.queries, 4*len(pods), "%d pods in each of %s", n, zones)
		}
	}
}
