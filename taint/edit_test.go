package taint_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/taint"
)

func parseAll(t *testing.T, text string) []corev1.Taint {
	t.Helper()
	taints := []corev1.Taint{}
	for word := range strings.FieldsSeq(text) {
		parsed, err := taint.Parse(word)
		require.NoError(t, err)
		taints = append(taints, parsed)
	}
	return taints
}

func TestParse(t *testing.T) {
	assert.Equal(t, []corev1.Taint{
		{Key: "example.com/a", Value: "b", Effect: noSchedule}, {Key: "a", Effect: noExecute}, {Key: "a", Effect: prefer},
	}, parseAll(t, "example.com/a=b:NoSchedule a:NoExecute a=:PreferNoSchedule"))
	for _, text := range []string{"a", "a-", "a:NoSchedule-"} {
		_, err := taint.Parse(text)
		assert.ErrorContains(t, err, `taint "`+text+`"`)
	}
}

func TestParseEditRefuses(t *testing.T) {
	for args, want := range map[string]string{
		"":                              "no effect",
		"a":                             "no effect",
		"a=b":                           "no effect",
		"a=b-":                          "no effect",
		"a:":                            `effect ""`,
		"a:-":                           `effect ""`,
		"a:Noschedule":                  `effect "Noschedule"`,
		"a:b:NoSchedule":                `effect "b:NoSchedule"`,
		"-":                             `key ""`,
		"a--":                           `key "a-"`,
		"a\x1b:NoSchedule":              `key "a\x1b"`,
		"a=b=c:NoSchedule":              `value "b=c"`,
		"a=-1:NoSchedule-":              `value "-1"`,
		"a=1:NoSchedule a=2:NoSchedule": "added twice",
		"a:NoSchedule a-":               "both added and removed",
		"a:NoSchedule- a:NoSchedule":    "both added and removed",
	} {
		_, err := taint.ParseEdit(strings.Split(args, " ")...)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestApply(t *testing.T) {
	const before = "a=1:NoSchedule a=2:NoExecute b:NoSchedule"
	for _, c := range []struct {
		args, want             string
		applyErr, overwriteErr error
	}{
		{args: "", want: before},
		{args: "c=3:NoSchedule b:NoExecute", want: "c=3:NoSchedule b:NoExecute " + before},
		{args: "a-", want: "b:NoSchedule"},
		{args: "a- b-", want: ""},
		{args: "a=other:NoExecute-", want: "a=1:NoSchedule b:NoSchedule"},
		{args: "b:NoExecute b:NoSchedule-", want: "b:NoExecute a=1:NoSchedule a=2:NoExecute"},
		{args: "a=3:NoExecute", want: "a=3:NoExecute a=1:NoSchedule b:NoSchedule", applyErr: taint.ErrExists},
		{args: "b:NoExecute-", applyErr: taint.ErrNotFound, overwriteErr: taint.ErrNotFound},
		{args: "a- a:NoSchedule-", applyErr: taint.ErrNotFound, overwriteErr: taint.ErrNotFound},
	} {
		t.Run(c.args, func(t *testing.T) {
			edit, err := taint.ParseEdit(strings.Fields(c.args)...)
			require.NoError(t, err)
			check := func(apply func([]corev1.Taint) ([]corev1.Taint, error), wantErr error) {
				taints := parseAll(t, before)
				got, err := apply(taints)
				require.ErrorIs(t, err, wantErr)
				assert.Equal(t, parseAll(t, before), taints)
				if err == nil {
					assert.Equal(t, parseAll(t, c.want), got)
				}
			}
			check(edit.Apply, c.applyErr)
			check(edit.Overwrite, c.overwriteErr)
		})
	}
}

func TestApplySharesNothing(t *testing.T) {
	added := metav1.NewTime(time.Unix(1, 0))
	edit, err := taint.ParseEdit("a:NoSchedule")
	require.NoError(t, err)
	taints := []corev1.Taint{{Key: "b", Effect: noExecute, TimeAdded: added.DeepCopy()}}
	first, err := edit.Apply(taints)
	require.NoError(t, err)
	first[0].Key, *first[1].TimeAdded = "changed", metav1.Time{}

	second, err := edit.Apply(taints)
	require.NoError(t, err)
	assert.Equal(t, []corev1.Taint{{Key: "a", Effect: noSchedule}, {Key: "b", Effect: noExecute, TimeAdded: &added}}, second)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a=b:NoSchedule", "a.b/c:NoExecute", "a=:PreferNoSchedule", "a", "a-", "=:", "a=b=c:NoSchedule"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := taint.Parse(text)
		if err != nil {
			require.Zero(t, parsed)
			return
		}
		require.Equal(t, strings.Replace(text, "=:", ":", 1), parsed.ToString())
		removal, err := taint.ParseEdit(text + "-")
		require.NoError(t, err)
		left, err := removal.Apply([]corev1.Taint{parsed})
		require.NoError(t, err)
		require.Empty(t, left)
	})
}
