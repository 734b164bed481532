package cow

import (
	"maps"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/testing/testkit"
)

// A world holds the same entries in every container, and in a Go map.
type world struct {
	want  map[int]int
	vec   Vec[int]
	table Table[int, int]
	plain Map[int, int]
	sets  Sets[int] // the keys, by value
}

func (w *world) fork() *world {
	return &world{maps.Clone(w.want), w.vec.Fork(), w.table.Fork(), w.plain.Fork(), w.sets.Fork()}
}

func (w *world) put(key, value int) {
	w.sets.Put(w.want[key], key, false)
	w.sets.Put(value, key, true)
	w.want[key] = value
	*w.vec.Edit(key) = value
	id, _ := w.table.Intern(key)
	*w.table.Edit(id) = value
	w.plain.Put(key, &value)
}

func (w *world) remove(key int) {
	w.plain.Put(key, nil)
	w.sets.Put(w.want[key], key, false)
	if id := w.table.Find(key); id >= 0 {
		w.table.Delete(id)
		w.vec.Delete(key)
	}
	delete(w.want, key)
}

func (w *world) check(t *rapid.T) {
	byValue := map[int][]int{}
	for key := range w.vec.Used().All() {
		value := w.want[key]
		byValue[value] = append(byValue[value], key)
		if *w.vec.At(key) != value || w.vec.Page(key / 64)[key%64] != value || *w.plain.Get(key) != value ||
			*w.table.Get(key) != value || w.table.Key(w.table.Find(key)) != key {
			t.Fatalf("key %d has lost the value %d", key, value)
		}
	}
	n := len(w.want)
	require.Equal(t, [...]int{n, n, n, n, len(byValue)}, [...]int{w.vec.Used().Len(), w.table.Len(), w.table.Used().Len(), w.plain.Len(), w.sets.Len()})
	require.Nil(t, w.plain.Get(-1))
	for value, keys := range byValue {
		if !slices.Equal(keys, slices.Collect(w.sets.Get(value).All())) {
			t.Fatalf("the set of %d is not %v", value, keys)
		}
	}
}

func TestForksAgreeWithMapsAndStayApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		worlds := []*world{{want: map[int]int{}}}
		each := func(t *rapid.T, do func(w *world, key int)) {
			w, from := worlds[rapid.IntRange(0, len(worlds)-1).Draw(t, "world")], rapid.IntRange(0, 3000).Draw(t, "from")
			step := rapid.SampledFrom([]int{1, 1, 3, 40}).Draw(t, "step")
			for i := range rapid.SampledFrom([]int{1, 9, 70, 300}).Draw(t, "n") {
				do(w, from+i*step)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				value := rapid.IntRange(1, 3).Draw(t, "value")
				each(t, func(w *world, key int) { w.put(key, value) })
			},
			"remove": func(t *rapid.T) { each(t, (*world).remove) },
			"fork": func(t *rapid.T) {
				worlds = append(worlds, worlds[rapid.IntRange(0, len(worlds)-1).Draw(t, "world")].fork())
				worlds = worlds[max(0, len(worlds)-3):]
			},
			"": func(t *rapid.T) {
				for _, w := range worlds {
					w.check(t)
				}
			},
		})
	})
}

func TestSetOperationsInBothForms(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		top := rapid.SampledFrom([]int{100, 4000}).Draw(t, "top")
		members := rapid.SliceOfNDistinct(rapid.IntRange(0, top), rapid.IntRange(0, 12).Draw(t, "least"), 30, rapid.ID).Draw(t, "members")
		var s Set
		want, other := make(bitset.Set, 64), bitset.Set(rapid.SliceOfN(rapid.Uint64(), 64, 64).Draw(t, "other"))
		for _, i := range members {
			s.Add(i, 0)
			want.Add(i)
		}
		same := func(op func(bitset.Set), plain func(s, t bitset.Set)) {
			got, expected := slices.Clone(other), slices.Clone(other)
			op(got)
			plain(expected, want)
			require.Equal(t, expected, got)
		}
		same(s.AddTo, bitset.Set.Or)
		same(s.RemoveFrom, bitset.Set.AndNot)
		same(s.Narrow, bitset.Set.And)
		require.Equal(t, slices.Collect(want.All()), slices.Collect(s.All()))
		require.Equal(t, slices.Collect(want.Common(other)), slices.Collect(s.Common(other)))
		require.Equal(t, want.Intersects(other), s.Intersects(other))
		ids := s.AppendTo(rapid.SliceOf(rapid.Int32Range(0, int32(top))).Draw(t, "ids"))
		for _, ids := range [][]int32{ids, slices.Sorted(slices.Values(ids))} {
			for _, keep := range []bool{true, false} {
				sifted := slices.DeleteFunc(slices.Clone(ids), func(i int32) bool { return want.Has(int(i)) != keep })
				require.True(t, slices.Equal(sifted, s.Sift(slices.Clone(ids), keep)))
			}
		}
		for i := range s.All() {
			require.Equal(t, slices.Min(members), i)
			break
		}
		for i := range s.Common(want) {
			require.Equal(t, slices.Min(members), i)
			break
		}
	})
}

func TestSetTakesTheSmallerForm(t *testing.T) {
	var s Set
	for i := range 100 {
		s.Add(i, 0)
	}
	require.NotNil(t, s.Bits())
	s.Add(1_000_000, 0)
	require.Nil(t, s.Bits(), "a far member")
	s.Remove(1_000_000, 0)
	s.Add(3000, 0)
	require.NotNil(t, s.Bits())
	for i := range 90 {
		s.Remove(i, 0)
	}
	require.Nil(t, s.Bits(), "few members")
	require.Equal(t, []int32{90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 3000}, s.AppendTo(nil))
}

func TestTableGivesTheLowestFreeNumberZeroed(t *testing.T) {
	var table Table[int, int]
	for i := range 5000 {
		id, _ := table.Intern(i)
		require.Equal(t, i, id)
		*table.Edit(id) = 1
	}
	for _, id := range []int{4500, 3, 64} {
		table.Delete(id)
	}
	for _, want := range []int{3, 64, 4500, 5000} {
		id, added := table.Intern(-want)
		require.True(t, added)
		require.Equal(t, want, id)
		require.Zero(t, *table.At(id))
	}
}

func TestMemoryIsGivenBack(t *testing.T) {
	const n = 100_000
	w, before := &world{want: map[int]int{}}, testkit.LiveHeap()
	for i := range n {
		w.put(i, 1+i/4)
	}
	for i := 10; i < n; i++ {
		w.remove(i)
	}
	w.want = nil
	require.Less(t, testkit.LiveHeap()-before, int64(100<<10))
	runtime.KeepAlive(w)
}
