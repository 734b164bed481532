package selector_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/selector"
)

func parse(t require.TestingT, text string) selector.Selector {
	s, err := selector.Parse(text)
	require.NoError(t, err, text)
	return s
}

// requireAlike checks s, and each form that it converts to, against upstream.
func requireAlike(t require.TestingT, want labels.Selector, s selector.Selector, sets ...map[string]string) {
	converted, err := selector.Convert(want)
	require.NoError(t, err)
	sent, err := labels.Parse(s.AsSelector().String())
	require.NoError(t, err)
	forms := []selector.Selector{s, converted, parse(t, s.String())}
	if ls, err := s.AsLabelSelector(); err == nil {
		back, err := selector.Compile(ls)
		require.NoError(t, err)
		forms = append(forms, back)
	} else {
		require.Regexp(t, "[<>]", s.String())
	}
	for _, set := range sets {
		matches := want.Matches(labels.Set(set))
		require.Equal(t, matches, s.AsSelector().Matches(labels.Set(set)), "%s on %v", s, set)
		require.Equal(t, matches, sent.Matches(labels.Set(set)), "%s on %v", s, set)
		for i, form := range forms {
			require.Equal(t, matches, form.Matches(set), "form %d of %s on %v", i, s, set)
			require.Equal(t, matches, form.MatchesLabels(selector.NewLabels(set)), "form %d of %s on %v", i, s, set)
		}
	}
	for _, form := range forms {
		require.True(t, s.Equal(form), "%s and %s", s, form)
	}
}

func requireCompiles(t require.TestingT, ls *metav1.LabelSelector, sets ...map[string]string) {
	want, wantErr := metav1.LabelSelectorAsSelector(ls.DeepCopy())
	input := ls.DeepCopy()
	s, err := selector.Compile(input)
	require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
	for _, set := range sets {
		matches, err := selector.Match(input, set)
		require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
		require.Equal(t, wantErr == nil && want.Matches(labels.Set(set)), matches)
	}
	require.Equal(t, ls, input, "the input was modified")
	testkit.Scribble(input)
	if wantErr != nil {
		want = labels.Nothing()
	}
	requireAlike(t, want, s, sets...)
}

func compilesAsUpstream(t *rapid.T) {
	requireCompiles(t, gen.Selector().Draw(t, "selector"), rapid.SliceOfN(gen.Labels(), 6, 6).Draw(t, "labels")...)
}

func TestCompileAgreesWithUpstream(t *testing.T) { rapid.Check(t, compilesAsUpstream) }

func FuzzCompile(f *testing.F) { gen.Fuzz(f, compilesAsUpstream) }

func TestEveryOperatorPresenceAndValue(t *testing.T) {
	sets := []map[string]string{nil, {"other": "a"}, {"k": ""}, {"k": "a"}, {"k": "b"}, {"k": "c"}, {"k": "7"}}
	for _, key := range []string{"k", "", "a/b/c"} {
		for _, op := range []metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "in", "=", ""} {
			for _, values := range [][]string{nil, {}, {""}, {"a"}, {"5"}, {"b", "a"}, {"a", "a"}, {"a", ""}, {"a b"}} {
				e := metav1.LabelSelectorRequirement{Key: key, Operator: op, Values: values}
				requireCompiles(t, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{e}}, sets...)
			}
		}
		for _, value := range []string{"", "a", "a b"} {
			requireCompiles(t, &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}, sets...)
		}
	}
	requireCompiles(t, nil, sets...)
	requireCompiles(t, &metav1.LabelSelector{}, sets...)
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"", "k", "!k", "k=", "k==a", "k!=", "k=,j=a", "k in ()", "k in (a,)", "k notin (,a,b)", "k=a,k=b", "in in (in,notin)", "!notin",
		"k>5", "k<007", "k>7", "k<7", "k>-5", "k>9223372036854775807", "k<1.5", "k in (a", "k=a b", "a/b/c", "k=\x00", ",",
	} {
		for _, value := range []string{"a", "", "007", "-5", "+6", "9223372036854775808"} {
			f.Add(text, "k", value)
		}
	}
	f.Fuzz(func(t *testing.T, text, key, value string) {
		want, wantErr := labels.Parse(text)
		s, err := selector.Parse(text)
		require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
		if err != nil {
			want = labels.Nothing()
		}
		witness, _ := s.Overlap(s)
		requireAlike(t, want, s, nil, witness, map[string]string{key: value})
	})
}

func TestFromMapAndLabelsCopyAndDoNotValidate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		demanded, set := gen.Labels().Draw(t, "demanded"), gen.Labels().Draw(t, "labels")
		first, second := maps.Clone(demanded), maps.Clone(set)
		s, prepared := selector.FromMap(first), selector.NewLabels(second)
		clear(first)
		clear(second)
		require.Equal(t, labels.SelectorFromValidatedSet(demanded).Matches(labels.Set(set)), s.MatchesLabels(prepared))
		require.True(t, s.Matches(demanded))
		require.True(t, s.AsSelector().Matches(labels.Set(demanded)))
	})
}

func TestConversionsShareNoMemory(t *testing.T) {
	s := parse(t, "a in (x,y),b notin (z)")
	ls, err := s.AsLabelSelector()
	require.NoError(t, err)
	testkit.Scribble(ls)
	require.Equal(t, "a in (x,y),b!=z", s.String())
}

func TestConvertNilAndMalformed(t *testing.T) {
	s, err := selector.Convert(nil)
	require.NoError(t, err)
	require.False(t, s.Satisfiable())

	refused, err := labels.NewRequirement("k", selection.In, nil)
	require.Error(t, err)
	_, err = selector.Convert(labels.NewSelector().Add(*refused))
	require.ErrorContains(t, err, `requirement on "k"`)
}

func TestMatchingDoesNotAllocate(t *testing.T) {
	for _, size := range []int{1, 500} {
		set, ls := map[string]string{}, &metav1.LabelSelector{MatchLabels: map[string]string{}}
		var values []string
		for i := range size {
			key, value := fmt.Sprint("example.com/k", i), fmt.Sprint(i)
			set[key], ls.MatchLabels[key], values = value, value, append(values, value)
		}
		ls.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "example.com/k0", Operator: "In", Values: values}}
		s, err := selector.Compile(ls)
		require.NoError(t, err)
		prepared, below, word := selector.NewLabels(set), parse(t, "example.com/k0<1"), map[string]string{"example.com/k0": "x"}
		testkit.NoAllocs(t, fmt.Sprint("Matches/", size), func() bool { return s.Matches(set) && below.Matches(set) && !below.Matches(word) })
		testkit.NoAllocs(t, fmt.Sprint("MatchesLabels/", size), func() bool { return s.MatchesLabels(prepared) })
		testkit.NoAllocs(t, fmt.Sprint("Match/", size), func() bool {
			ok, err := selector.Match(ls, set)
			return ok && err == nil
		})
	}
}
