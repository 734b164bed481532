package answer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/testing/cycle"
)

func pathOf(dir, release string) string { return filepath.Join(dir, release+".json.gz") }

// WriteRelease replaces a directory's recordings of one release.
func WriteRelease(dir string, recordings []cycle.Recording) error {
	var packed bytes.Buffer
	text, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	if err := errors.Join(json.NewEncoder(text).Encode(recordings), text.Close()); err != nil {
		return err
	}
	return os.WriteFile(pathOf(dir, recordings[0].Response.Release), packed.Bytes(), 0o644)
}

// ReadRelease returns a directory's recordings of one release.
func ReadRelease(dir, release string) (recordings []cycle.Recording, err error) {
	err = readPacked(pathOf(dir, release), &recordings)
	return recordings, err
}

// ReplayReleases holds podfit to a directory's recordings of every release.
func ReplayReleases(t *testing.T, dir string, options ...fit.Option) {
	for minor := release.Oldest; minor <= release.Newest; minor++ {
		name := release.Of(minor).String()
		t.Run(name, func(t *testing.T) {
			recordings, err := ReadRelease(dir, name)
			require.NoError(t, err)
			require.NotEmpty(t, recordings)
			for i, r := range recordings {
				require.Equal(t, name, r.Response.Release)
				if len(r.Request.Pods) == 0 {
					require.NoError(t, VerifyLoading(r), "recording %d", i)
				} else {
					require.NoError(t, VerifyCycles(r, options...), "recording %d", i)
				}
			}
		})
	}
}
