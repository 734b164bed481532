package bitset_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/bitset"
)

func TestOperationsAgreeWithSingleMembers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.Uint64(), 0, 4)
		a, b := bitset.Set(words.Draw(t, "a")), bitset.Set(words.Draw(t, "b"))
		where := func(member func(inA, inB bool) bool) (list []int) {
			for i := range 64 * len(a) {
				if member(a[i/64]&(1<<(i%64)) != 0, b.Has(i)) {
					list = append(list, i)
				}
			}
			return list
		}
		after := func(op func(s, t bitset.Set)) []int {
			s := slices.Clone(a)
			op(s, b)
			return slices.Collect(s.All())
		}
		all, both := where(func(x, _ bool) bool { return x }), where(func(x, y bool) bool { return x && y })
		require.Equal(t, both, after(bitset.Set.And))
		require.Equal(t, where(func(x, y bool) bool { return x || y }), after(bitset.Set.Or))
		require.Equal(t, where(func(x, y bool) bool { return x && !y }), after(bitset.Set.AndNot))
		require.Equal(t, where(func(_, y bool) bool { return y }), after(bitset.Set.Copy))
		require.Equal(t, both, slices.Collect(a.Common(b)))
		require.Equal(t, both != nil, a.Intersects(b))
		require.Equal(t, all == nil, a.Empty())
		require.Len(t, all, a.Len())
		require.False(t, a.Has(-1))
		for i := range a.All() {
			require.Equal(t, all[0], i)
			break
		}
		for i := range a.Common(b) {
			require.Equal(t, both[0], i)
			break
		}
		require.Equal(t, make(bitset.Set, 3), a.Zero(3))
	})
}

func TestGrowingAndShrinking(t *testing.T) {
	s := bitset.Set(nil).With(3).With(6400)
	require.Equal(t, []int{3, 6400}, slices.Collect(s.All()))
	s = s.Without(-1).Without(9999).Without(6400)
	require.Equal(t, bitset.Set{8}, s)
	require.Less(t, cap(s), 4)
	require.Nil(t, s.Without(3))
	require.Equal(t, bitset.Set{1, 1}, bitset.Set{1, 6}[:1].With(64), "spare capacity leaked in")
}
