package oracle_test

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/conformance/oracle"
)

func TestAnswersFollowTheLoadedCluster(t *testing.T) {
	s, err := oracle.New(oracle.Config{Parallelism: 1})
	require.NoError(t, err)
	defer s.Close()
	open := &corev1.Node{Name: "open"}
	open.Status.Allocatable = corev1.ResourceList{"pods": resource.MustParse("1")}
	shut := &corev1.Node{Name: "shut", Spec: corev1.NodeSpec{Unschedulable: true}}
	pod := &corev1.Pod{Namespace: "default", Name: "p", UID: "p"}

	require.NoError(t, s.Load(open, shut))
	answer := s.Ask(pod)
	require.Equal(t, []string{"open"}, answer.Feasible)
	require.EqualValues(t, 300, answer.Scores["open"].TotalScore)
	require.Equal(t, "NodeUnschedulable", answer.Rejected["shut"].Plugin())
	hidden, err := s.Failures("NodeResourcesFit", pod)
	require.NoError(t, err)
	require.Equal(t, []string{"Too many pods"}, hidden["shut"].Reasons())

	bound := pod.DeepCopy()
	bound.Spec.NodeName = "open"
	require.NoError(t, s.Add(bound))
	require.Equal(t, "0/2 nodes are available: 1 Too many pods, 1 node(s) were unschedulable.", s.Ask(pod).Message)
	require.NoError(t, s.Remove(bound))
	require.Equal(t, []string{"open"}, s.Ask(pod).Feasible)

	require.NoError(t, s.Load())
	require.Equal(t, "no nodes available to schedule pods", s.Ask(pod).Message)
}

func TestCloseLeavesNoGoroutines(t *testing.T) {
	const schedulers = 20
	before := runtime.NumGoroutine()
	for range schedulers {
		s, err := oracle.New(oracle.Config{})
		require.NoError(t, err)
		require.NoError(t, s.Load())
		s.Close()
	}
	// The first scheduler starts a few that serve the whole process.
	require.Eventually(t, func() bool { return runtime.NumGoroutine() < before+schedulers/2 }, time.Minute, 10*time.Millisecond)
}
