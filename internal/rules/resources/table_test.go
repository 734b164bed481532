package resources

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/bitset"
)

func TestTableAgreesWithPlainSums(t *testing.T) {
	names, slots := []corev1.ResourceName{"cpu", "memory", "pods", "a.io/gpu", "b.io/fpga"}, []int{0, 1, 2, 63, 64, 190}
	slot, amount := rapid.SampledFrom(slots), rapid.Int64Range(0, 9)
	rapid.Check(t, func(t *rapid.T) {
		var table Table
		table.Resize(3)
		offers, pods := map[int][]Amount{}, []Own{{Slot: -1}}
		stock := func(at int, name corev1.ResourceName, skip int) (s Stock) {
			if i := slices.IndexFunc(offers[at], func(a Amount) bool { return a.Name == name }); i >= 0 {
				s.Allocatable, s.Offered = offers[at][i].Value, true
			}
			for i, p := range pods {
				if p.Slot == at && i != skip {
					s.Used += []int64{p.Plain.CPU, p.Plain.Memory, 1, p.Others[0].Value, 0}[slices.Index(names, name)]
				}
			}
			return s
		}
		t.Repeat(map[string]func(*rapid.T){
			"offer": func(t *rapid.T) {
				at := slot.Draw(t, "slot")
				offers[at] = nil
				for _, name := range names {
					if n := amount.Draw(t, "amount"); n != 2 {
						offers[at] = append(offers[at], Amount{name, 2 * n})
					}
				}
				table.SetOffers(at, offers[at])
				require.Equal(t, offers[at], table.offers[at])
			},
			"bind": func(t *rapid.T) {
				plain := Pair{amount.Draw(t, "cpu"), amount.Draw(t, "memory")}
				p := Own{slot.Draw(t, "slot"), Usage{plain, plain, []Amount{{"a.io/gpu", amount.Draw(t, "gpu")}}}}
				table.Charge(p.Slot, &p.Usage, 1)
				pods = append(pods, p)
			},
			"unbind": func(*rapid.T) {
				if len(pods) > 1 {
					table.Charge(pods[1].Slot, &pods[1].Usage, -1)
					pods = slices.Delete(pods, 1, 2)
				}
			},
			"empty the original of a clone": func(t *rapid.T) {
				clone := table.Clone()
				for _, p := range pods[1:] {
					table.Charge(p.Slot, &p.Usage, -1)
				}
				for _, at := range slots {
					table.SetOffers(at, nil)
				}
				table.Resize(0)
				require.Zero(t, len(table.cpu.blocks)+len(table.memory.blocks)+len(table.pods.blocks)+len(table.others)+cap(table.pages))
				table = clone
			},
			"": func(t *rapid.T) {
				own, wanted := rapid.IntRange(0, len(pods)-1).Draw(t, "own"), 1+amount.Draw(t, "wanted")
				for _, name := range names {
					nodes, snapshot := bitset.Set{math.MaxUint64, 1, math.MaxUint64}, table.Snapshot(name, &pods[own])
					table.Filter(nodes, Amount{name, wanted}, &pods[own])
					for _, at := range slots {
						want := stock(at, name, own)
						if want != table.Stock(at, name, &pods[own]) || want != snapshot.Stock(at) || nodes.Has(at) != (wanted <= want.Allocatable-want.Used) {
							t.Fatalf("%s on slot %d should be %+v", name, at, want)
						}
					}
				}
			},
		})
	})
}

func TestCanChargeRefusesAnOverflow(t *testing.T) {
	const half = 1 << 62
	for name, u := range map[string]Usage{
		"cpu": {Padded: Pair{CPU: half}}, "memory": {Padded: Pair{Memory: half}}, "a.io/gpu": {Others: []Amount{{"a.io/gpu", half}}},
	} {
		var table Table
		table.Resize(1)
		require.NoError(t, table.CanCharge(0, &u, &Own{Slot: -1}))
		table.Charge(0, &u, 1)
		require.ErrorContains(t, table.CanCharge(0, &u, &Own{Slot: -1}), "resources.requests["+name+"]")
		require.NoError(t, table.CanCharge(0, &u, &Own{0, u}), "in its own place")
	}
}
