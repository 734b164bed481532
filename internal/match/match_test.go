package match

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
)

func requireValidAsUpstream(t *testing.T, s string) {
	if ValidKey(s) != (len(validation.IsQualifiedName(s)) == 0) || ValidValue(s) != (len(validation.IsValidLabelValue(s)) == 0) {
		t.Fatalf("%q: valid key %v, valid value %v", s, ValidKey(s), ValidValue(s))
	}
}

func FuzzValid(f *testing.F) {
	for _, n := range []int{0, 1, 63, 64, 253, 254} {
		long := strings.Repeat("a", n)
		for _, s := range []string{long, long + "/a", "a/" + long, long + "\n", "example.com/" + long + "é"} {
			f.Add(s)
		}
	}
	f.Fuzz(requireValidAsUpstream)
}

func TestValidOnEveryByteAndShortText(t *testing.T) {
	for c := range 256 {
		for _, shape := range []string{"?", "?a", "a?", "a?a", "?/a", "a?a/a", "a/a?a"} {
			requireValidAsUpstream(t, strings.Replace(shape, "?", string([]byte{byte(c)}), 1))
		}
	}
	var walk func(string)
	walk = func(s string) {
		requireValidAsUpstream(t, s)
		requireValidAsUpstream(t, s+"/a")
		for _, c := range "aA-_./" {
			if len(s) < 5 {
				walk(s + string(c))
			}
		}
	}
	walk("")
}

func FuzzInteger(f *testing.F) {
	for _, sign := range []string{"", "+", "-", "--"} {
		for _, digits := range []string{
			"", "0", "007", "1.5", "1_0", "0x1", "/", ":", "9223372036854775807", "9223372036854775808", "9223372036854775809",
			"18446744073709551616", "92233720368547758080", "000000000000000000000000001",
		} {
			f.Add(sign + digits)
		}
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		got, ok := Integer(s)
		require.Equal(t, err == nil, ok)
		if ok {
			require.Equal(t, want, got)
		}
	})
}

func listed(op corev1.NodeSelectorOperator, n int) (Requirement, []string) {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprint("node-", 2*(n-i))
	}
	var b Builder
	b.AddExpression("k", op, values)
	return b.Selector().Requirements()[0], values
}

func TestAcceptsOnBothSidesOfMaxScan(t *testing.T) {
	for _, n := range []int{1, maxScan, maxScan + 1, 100} {
		for _, op := range []corev1.NodeSelectorOperator{"In", "NotIn"} {
			built, values := listed(op, n)
			unsorted, _ := Interpret("k", op, values)
			for i := range 2*n + 2 {
				value := fmt.Sprint("node-", i)
				want := slices.Contains(values, value) == (op == "In")
				require.Equal(t, want, built.Accepts(value, true), value)
				require.Equal(t, want, unsorted.Accepts(value, true), value)
			}
		}
	}
}

func TestLabelsFindEveryKeyAfterRefill(t *testing.T) {
	var l Labels
	for _, n := range []int{300, 0, 1, 64, 2} {
		m := map[string]string{}
		for i := range n {
			m[fmt.Sprint("k", i)] = fmt.Sprint(n, i)
		}
		l = l.Refill(m)
		require.Len(t, l.List(), n)
		for i := range 301 {
			key := fmt.Sprint("k", i)
			value, ok := l.find(key, Hash(key))
			require.Equal(t, i < n, ok)
			require.Equal(t, m[key], value)
		}
	}
	_, ok := l.find("collides", Hash("k0"))
	require.False(t, ok)
}

func TestTermsShareAnIdentityOnlyIfTheSame(t *testing.T) {
	seen := map[string]string{}
	rapid.Check(t, func(t *rapid.T) {
		source := gen.PodAffinityTerm().Draw(t, "term")
		base, err := CompileTerm(&source, "default")
		if err != nil {
			require.Zero(t, base)
		}
		for _, edit := range []func(*Term){
			func(*Term) {}, func(x *Term) { x.Kind++ }, func(x *Term) { x.Position++ }, func(x *Term) { x.Weight-- },
			func(x *Term) { x.TopologyKey += "x" }, func(x *Term) { x.Namespaces = nil },
			func(x *Term) { x.Selector, x.NamespaceSelector = x.NamespaceSelector, x.Selector },
		} {
			term := base
			edit(&term)
			identity, text := string(term.AppendIdentity(nil)), fmt.Sprintf("%v", term)
			if other, ok := seen[identity]; ok {
				require.Equal(t, other, text)
			}
			seen[identity] = text
		}
	})
	require.NotEqual(t, AppendStrings(nil, "a", "bc"), AppendStrings(nil, "ab", "c"))
}

func TestExhaustiveGivesUpPastItsBudget(t *testing.T) {
	halves := []Selector{All([]Requirement{{Key: "k", Absent: true}}), All([]Requirement{{Key: "k", Mode: AllBut}})}
	enough, short := 2, 1
	require.True(t, Exhaustive(halves, &enough))
	require.False(t, Exhaustive(halves, &short))
}

// BenchmarkAccepts times both ways of searching at lengths around maxScan. Half
// of the values are listed.
func BenchmarkAccepts(b *testing.B) {
	for _, n := range []int{maxScan / 4, maxScan / 2, maxScan, maxScan + 1, 2 * maxScan, 8 * maxScan} {
		r, _ := listed("In", n)
		scanned := r
		scanned.sorted = false
		var asked []string
		for i := range 2 * n {
			asked = append(asked, fmt.Sprint("node-", i+1))
		}
		run := func(way string, accepts func(string) bool) {
			b.Run(fmt.Sprintf("values=%d/way=%s", n, way), func(b *testing.B) {
				for b.Loop() {
					for _, value := range asked {
						accepts(value)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(asked)), "ns/op")
			})
		}
		run("chosen", func(v string) bool { return r.Accepts(v, true) })
		run("scan", func(v string) bool { return scanned.Accepts(v, true) })
		run("bisect", func(v string) bool { _, ok := slices.BinarySearch(r.Values, v); return ok })
	}
}

func TestHundredsOfExclusionsOnOneKeyAreComparedOnce(t *testing.T) {
	excluding := func(from, to int) Selector {
		var b Builder
		for i := from; i < to; i++ {
			b.Add(Requirement{Key: "k", Mode: AllBut, Absent: true, Values: []string{fmt.Sprint("v", i)}})
		}
		return b.Selector()
	}
	all := excluding(0, 500)
	require.Len(t, merged(all)["k"], 1, "Covers tries each requirement against every value")
	require.True(t, all.Covers(excluding(0, 500)))
	require.True(t, excluding(1, 500).Covers(all))
	require.False(t, all.Covers(excluding(1, 500)))
}
