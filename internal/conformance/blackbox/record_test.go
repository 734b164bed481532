package blackbox_test

import (
	"encoding/json"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/cycle"
	"github.com/podfit/podfit/internal/testing/gen"
)

// A series is so many requests that are drawn in one way.
type series struct {
	count int
	draw  func(*rapid.T) trial
}

// recorded says what the tests of each directory replay.
var recorded = map[string][]series{
	"../../../fit/testdata/releases": {
		{40, func(t *rapid.T) trial { return trial{config: draw(t, gen.FaultyConfig())} }},
		{10, func(t *rapid.T) trial { return drawCase(t, 16) }},
		{20, func(t *rapid.T) trial { return drawConfigured(t, 12) }},
	},
	"../../../fit/dra/testdata": {
		{12, func(t *rapid.T) trial { return drawDevices(t, 16) }},
	},
}

func TestRecordingsAreTheSchedulersAnswers(t *testing.T) {
	release := underTest.String()
	for dir, all := range recorded {
		if *update {
			require.NoError(t, answer.WriteRelease(dir, record(t, release, all)))
		}
		recordings, err := answer.ReadRelease(dir, release)
		require.NoError(t, err)
		for i, r := range recordings {
			now := ask(t, r.Request).Response
			require.Equal(t, r.Response.Refusal == "", now.Refusal == "", "recording %d in %s is out of date", i, dir)
			require.JSONEq(t, steady(t, r.Response), steady(t, now), "recording %d in %s is out of date", i, dir)
		}
	}
}

// record draws other requests for each release, as all are replayed.
func record(t *testing.T, release string, all []series) (recordings []cycle.Recording) {
	for _, s := range all {
		for range s.count {
			seed := int(crc32.ChecksumIEEE([]byte(release))>>1) + len(recordings)
			recordings = append(recordings, ask(t, encode(t, rapid.Custom(s.draw).Example(seed))))
		}
	}
	return recordings
}

// steady leaves out the words of errors, which name whatever was met first.
func steady(t *testing.T, r cycle.Response) string {
	for i, o := range r.Outcomes {
		if o.Error != "" {
			r.Outcomes[i].Error = "an error"
		}
	}
	text, err := json.Marshal([]any{r.Profiles, r.Outcomes})
	require.NoError(t, err)
	return string(text)
}
