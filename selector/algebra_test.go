package selector_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/selector"
)

// drawSmall draws a selector over gen.Universe, in upstream's form and ours.
func drawSmall(t *rapid.T) (labels.Selector, selector.Selector) {
	upstream := labels.NewSelector()
	for _, e := range rapid.SliceOfN(gen.SmallExpression(), 0, 4).Draw(t, "expressions") {
		r, err := labels.NewRequirement(e.Key, match.Selection(e.Operator), e.Values)
		require.NoError(t, err)
		upstream = upstream.Add(*r)
	}
	if rapid.IntRange(0, 20).Draw(t, "nothing") == 13 {
		upstream = labels.Nothing()
	}
	s, err := selector.Convert(upstream)
	require.NoError(t, err)
	return upstream, s
}

func algebraAsBruteForce(t *rapid.T) {
	first, a := drawSmall(t)
	second, b := drawSmall(t)
	var both, onlyA, onlyB bool
	for _, set := range gen.Universe(nil, nil) {
		inA, inB := first.Matches(labels.Set(set)), second.Matches(labels.Set(set))
		both, onlyA, onlyB = both || inA && inB, onlyA || inA && !inB, onlyB || inB && !inA
	}
	require.Equal(t, both || onlyA, a.Satisfiable())
	require.Equal(t, !onlyB, a.Covers(b))
	require.Equal(t, !onlyA, b.Covers(a))
	require.Equal(t, !onlyA && !onlyB, a.Equal(b))
	witness, overlap := a.Overlap(b)
	require.Equal(t, both, overlap)
	require.Equal(t, both, first.Matches(labels.Set(witness)) && second.Matches(labels.Set(witness)))

	known, absent := gen.Knowledge(t)
	seen := map[bool]bool{}
	for _, set := range gen.Universe(known, absent) {
		seen[first.Matches(labels.Set(set))] = true
	}
	answer := a.MatchesPartial(selector.Partial{Labels: known, Absent: absent})
	require.Equal(t, seen[true], answer != selector.No)
	require.Equal(t, seen[false], answer != selector.Yes)
}

func TestAlgebraAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			algebraAsBruteForce(t)
		}
	})
}

func FuzzAlgebra(f *testing.F) { gen.Fuzz(f, algebraAsBruteForce) }

func TestSatisfiableAtTheEdges(t *testing.T) {
	for text, want := range map[string]bool{
		"n>9223372036854775807": false, "n>9223372036854775806": true, "n<0": true, "n>6,n<7": false,
		"n>6,n<8,n notin (7,07,007)": true, "n notin (x,0x),n": true, "n,!n": false,
	} {
		require.Equal(t, want, parse(t, text).Satisfiable(), text)
	}
}
