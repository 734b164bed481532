package conformance

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/testing/answer"
)

const recordingsPath = "../../fit/testdata/recorded.json.gz"

var update = flag.Bool("update", false, "draw new clusters and record the scheduler's answers in "+recordingsPath)

func TestRecordingsAreTheSchedulersAnswers(t *testing.T) {
	if *update {
		record(t)
	}
	recordings, err := answer.ReadRecordings(recordingsPath)
	require.NoError(t, err)
	events := census{}
	for i, r := range recordings {
		require.Equal(t, replay(t, r), r.Answers, "recording %d is out of date; run with -update", i)
		events.countRecording(r)
	}
	require.NotEmpty(t, events)
	for event, count := range events {
		require.Positive(t, count, "in no recording: %s", event)
	}
}

func (c census) countRecording(r answer.Recording) {
	c.countOptions(r.Profile)
	for _, a := range r.Answers {
		c.countRules(a)
		c.countRarities(a)
	}
}

func replay(t *testing.T, r answer.Recording) []answer.Answer {
	objects, err := r.Objects()
	require.NoError(t, err)
	answers, err := scenario{r.Profile, objects, r.Pods}.answers()
	require.NoError(t, err)
	return answers
}

// record keeps the first clusters drawn, and later ones only if they show something new.
func record(t *testing.T) {
	const first, drawn = 60, 600
	var recordings []answer.Recording
	events := census{}
	for seed := range drawn {
		r := encode(t, scenarios(10).Example(seed))
		r.Answers = replay(t, r)
		missing := events.missing()
		events.countRecording(r)
		if seed < first || events.missing() < missing {
			recordings = append(recordings, r)
		}
	}
	var packed bytes.Buffer
	text, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(t, err)
	require.NoError(t, json.NewEncoder(text).Encode(recordings))
	require.NoError(t, text.Close())
	require.NoError(t, os.WriteFile(recordingsPath, packed.Bytes(), 0o644))
}

// encode takes the scenario through JSON and back, since that turns empty maps
// into nil ones and the scheduler must be asked about what will be replayed.
func encode(t *testing.T, s scenario) answer.Recording {
	objects := make([]runtime.Object, len(s.objects))
	for i, object := range s.objects {
		objects[i] = withKind(t, object)
	}
	cluster, err := json.Marshal(objects)
	require.NoError(t, err)
	text, err := json.Marshal(answer.Recording{Profile: s.profile, Cluster: cluster, Pods: s.pods})
	require.NoError(t, err)
	var r answer.Recording
	// The root module replays it with a k8s.io/api that lacks this field.
	require.NoError(t, json.Unmarshal(bytes.ReplaceAll(text, []byte(`"bindMountOptions":`), []byte(`"unknown":`)), &r))
	return r
}
