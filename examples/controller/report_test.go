package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
)

func newReporter(t *testing.T) *reporter {
	r := &reporter{cluster: new(fit.Cluster)}
	require.NoError(t, r.cluster.Set(newNode(t, "a", "disk: hdd", "")))
	return r
}

func reportOnce(t *testing.T, r *reporter, pods ...*corev1.Pod) string {
	var out strings.Builder
	r.out = &out
	require.NoError(t, r.report(pods))
	return out.String()
}

func TestReportPrintsOnceAndOnChange(t *testing.T) {
	r := newReporter(t)
	pod := storedPod(t, "web", "nodeSelector: {disk: ssd}")
	require.Empty(t, reportOnce(t, r, pod), "the pod has only just come")
	require.Contains(t, reportOnce(t, r, pod), "default/web fits 0 of 1 node")
	require.Empty(t, reportOnce(t, r, pod), "nothing has changed")

	require.NoError(t, r.cluster.Set(newNode(t, "b", "disk: hdd", "")))
	require.Contains(t, reportOnce(t, r, pod), "default/web fits 0 of 2 nodes")
	require.Empty(t, reportOnce(t, r, pod))

	pod.UID = "another"
	require.Empty(t, reportOnce(t, r, pod), "a new pod of the same name starts afresh")
	require.Contains(t, reportOnce(t, r, pod), "default/web fits 0 of 2 nodes")

	require.Empty(t, reportOnce(t, r))
	require.Empty(t, r.printed, "pods that have gone are forgotten")
}

func TestReportSortsAndSkipsPodsThatNeedNoNode(t *testing.T) {
	bound, failed, leaving := storedPod(t, "bound", "nodeName: a"), storedPod(t, "failed", ""), storedPod(t, "leaving", "")
	failed.Status.Phase = corev1.PodFailed
	leaving.DeletionTimestamp = &metav1.Time{}
	pods := []*corev1.Pod{storedPod(t, "second", ""), bound, failed, leaving, storedPod(t, "first", "")}

	r := newReporter(t)
	reportOnce(t, r, pods...)
	text := reportOnce(t, r, pods...)
	require.Regexp(t, `(?s)^default/first .*\ndefault/second `, text)
	require.Equal(t, 2, strings.Count(text, "default/"))
}

func TestReportEscapesControlCharacters(t *testing.T) {
	for want, spec := range map[string]string{
		"fits 0 of 1 node":    `nodeSelector: {disk: "\e[2J"}`,
		"cannot be scheduled": `topologySpreadConstraints: [{maxSkew: 1, topologyKey: host, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: "\e[2J"}}}]`,
	} {
		r, pod := newReporter(t), storedPod(t, `"web\a"`, spec)
		reportOnce(t, r, pod)
		text := reportOnce(t, r, pod)
		require.Contains(t, text, want)
		require.Contains(t, text, `web\a`)
		require.NotRegexp(t, `[\x00-\x09\x0b-\x1f]`, text)
	}
}

func TestReportStopsWhenTheOutputIsClosed(t *testing.T) {
	r, pod := newReporter(t), storedPod(t, "web", "")
	reportOnce(t, r, pod)
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	r.out = writer
	require.ErrorIs(t, r.report([]*corev1.Pod{pod}), io.ErrClosedPipe)
}
