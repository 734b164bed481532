package index

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/match"
)

// One Query lives through every change, so that it has a census to get wrong.
func TestCountsFollowEveryChange(t *testing.T) {
	type placed struct{ app, node string }
	apps, nodes := rapid.SampledFrom([]string{"a", "a", "b"}), rapid.SampledFrom([]string{"n0", "n1", "n2", "n3"})
	names := rapid.Map(rapid.IntRange(0, 150), func(i int) string { return fmt.Sprint("p", i) })
	rapid.Check(t, func(t *rapid.T) {
		var x Index
		var q Query
		pods := map[string]placed{}
		set := func(name string, p placed) {
			pods[name] = p
			x.SetPod(&Meta{Name: name, Labels: match.NewLabels(map[string]string{"app": p.app})}, nil, p.node)
		}
		for i := range 60 {
			set(fmt.Sprint("p", i), placed{apps.Draw(t, "app"), fmt.Sprint("n", i%3)})
		}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) { set(names.Draw(t, "name"), placed{apps.Draw(t, "app"), nodes.Draw(t, "node")}) },
			"delete": func(t *rapid.T) {
				name := names.Draw(t, "name")
				if id := x.FindPod("", name); id >= 0 {
					x.DeletePod(id)
					delete(pods, name)
				}
			},
			"": func(t *rapid.T) {
				app, self := apps.Draw(t, "selected"), names.Draw(t, "self")
				q.Reset(&x, &Meta{Name: self})
				q.SelectPeers(match.FromMap(map[string]string{"app": app}))
				q.Counts.Reset(q.Words())
				q.Count(&q.Counts, 3)
				want := make([]int64, 4)
				for name, p := range pods {
					if p.app == app && name != self {
						want[x.FindSlot(p.node)] += 3
					}
				}
				require.Equal(t, want, q.Counts.amounts[:4])
			},
		})
	})
}
