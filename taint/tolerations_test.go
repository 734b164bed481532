package taint_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/taint"
)

const (
	noSchedule = corev1.TaintEffectNoSchedule
	prefer     = corev1.TaintEffectPreferNoSchedule
	noExecute  = corev1.TaintEffectNoExecute
)

func exists(key string) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists}
}

func lasting(key string, seconds int64) corev1.Toleration {
	t := exists(key)
	t.TolerationSeconds = &seconds
	return t
}

func TestEviction(t *testing.T) {
	const never = time.Duration(-1)
	taints := []corev1.Taint{{Key: "a", Effect: noExecute}, {Key: "x", Effect: noSchedule}, {Key: "b", Effect: noExecute}}
	for name, c := range map[string]struct {
		list []corev1.Toleration
		want time.Duration
	}{
		"nothing tolerated":         {nil, 0},
		"one not tolerated":         {[]corev1.Toleration{lasting("a", 60)}, 0},
		"no seconds":                {[]corev1.Toleration{exists("a"), exists("b")}, never},
		"seconds on one":            {[]corev1.Toleration{exists("a"), lasting("b", 60)}, time.Minute},
		"smallest of those used":    {[]corev1.Toleration{lasting("a", 1), lasting("b", 60)}, time.Second},
		"first match, though long":  {[]corev1.Toleration{lasting("", 60), lasting("a", 1)}, time.Minute},
		"first match, though short": {[]corev1.Toleration{lasting("a", 1), exists("")}, time.Second},
		"other effects are ignored": {[]corev1.Toleration{lasting("x", 1), exists("")}, never},
		"zero seconds":              {[]corev1.Toleration{lasting("", 0)}, 0},
		"negative seconds":          {[]corev1.Toleration{exists("a"), lasting("b", -1)}, 0},
		"longest duration":          {[]corev1.Toleration{lasting("", 9223372036)}, 9223372036 * time.Second},
		"wraps to negative":         {[]corev1.Toleration{lasting("", 9223372037)}, never},
		"wraps to positive":         {[]corev1.Toleration{lasting("", 18446744074)}, 290448384},
		"largest integer":           {[]corev1.Toleration{lasting("", math.MaxInt64)}, never},
	} {
		t.Run(name, func(t *testing.T) {
			after, evicted := taint.Compile(c.list).Eviction(taints)
			assert.Equal(t, c.want != never, evicted)
			assert.Equal(t, max(c.want, 0), after)
		})
	}
}

func TestZeroValueToleratesNothing(t *testing.T) {
	var none taint.Tolerations
	assert.False(t, none.Tolerates(corev1.Taint{}))
	assert.False(t, none.ToleratesCordon())
	assert.False(t, none.Admits([]corev1.Taint{taint.Cordon()}))
	assert.True(t, none.Admits(nil))
	_, evicted := none.Eviction([]corev1.Taint{taint.Cordon()})
	assert.False(t, evicted)
}

func TestZeroOptionChangesNothing(t *testing.T) {
	list := []corev1.Toleration{{Key: "a", Operator: corev1.TolerationOpGt, Value: "1"}}
	two := corev1.Taint{Key: "a", Value: "2"}
	assert.False(t, taint.Compile(list, taint.Option{}).Tolerates(two))
	assert.True(t, taint.Compile(list, taint.WithComparisons(), taint.Option{}).Tolerates(two))
}

func TestInputIsNotKept(t *testing.T) {
	list := []corev1.Toleration{lasting("a", 60)}
	compiled := taint.Compile(list)
	*list[0].TolerationSeconds, list[0].Key = 1, "b"
	after, evicted := compiled.Eviction([]corev1.Taint{{Key: "a", Effect: noExecute}})
	assert.True(t, evicted)
	assert.Equal(t, time.Minute, after)
}

var sink taint.Tolerations

func TestAllocations(t *testing.T) {
	list := []corev1.Toleration{
		{Key: "level", Operator: corev1.TolerationOpGt, Value: "5", TolerationSeconds: new(int64(9))},
		{Key: "level", Operator: corev1.TolerationOpLt, Value: "not a number"},
		{Key: "team", Value: "a"},
		exists(corev1.TaintNodeUnschedulable),
	}
	compiled := taint.Compile(list, taint.WithComparisons())
	tolerated := []corev1.Taint{
		{Key: "level", Value: "7", Effect: noExecute},
		{Key: "team", Value: "a", Effect: noSchedule},
		{Key: "level", Value: "99999999999999999999", Effect: prefer},
	}
	refused := append(slices.Clone(tolerated), corev1.Taint{Key: "level", Value: "x", Effect: noSchedule})
	for name, holds := range map[string]func() bool{
		"Tolerates":             func() bool { return compiled.Tolerates(refused[0]) && !compiled.Tolerates(refused[3]) },
		"Admits":                func() bool { return compiled.Admits(tolerated) && !compiled.Admits(refused) },
		"Untolerated":           func() bool { found, ok := compiled.Untolerated(refused); return ok && found == refused[3] },
		"CountPreferNoSchedule": func() bool { return compiled.CountPreferNoSchedule(refused) == 1 },
		"ToleratesCordon":       compiled.ToleratesCordon,
		"Eviction":              func() bool { after, _ := compiled.Eviction(refused); return after == 9*time.Second },
	} {
		t.Run(name, func(t *testing.T) {
			var held bool
			assert.Zero(t, testing.AllocsPerRun(1, func() { held = holds() }))
			assert.True(t, held)
		})
	}
	t.Run("Compile", func(t *testing.T) {
		assert.Zero(t, testing.AllocsPerRun(10, func() { sink = taint.Compile(nil) }))
		assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { sink = taint.Compile(list, taint.WithComparisons()) }), 1.0)
		require.True(t, sink.Admits(tolerated))
	})
}
