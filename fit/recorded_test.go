package fit_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
)

// The recordings are kube-scheduler's answers about generated clusters under
// generated options. "go test -update" in internal/conformance makes new ones.
func TestRecordedSchedulerAnswers(t *testing.T) {
	recordings, err := answer.ReadRecordings("testdata/recorded.json.gz")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	var result fit.Result
	for i, recording := range recordings {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			objects, err := recording.Objects()
			require.NoError(t, err)
			cluster, err := answer.Load(recording.Profile, objects)
			require.NoError(t, err)
			for j, want := range recording.Answers {
				require.NoError(t, want.Verify(cluster, recording.Pods[j], &result), "pod %d", j)
			}
		})
	}
}
