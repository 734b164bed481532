package release

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheZeroValueIsTheNewest(t *testing.T) {
	require.Equal(t, Gates{}, Of(Newest))
	require.Equal(t, "1.37", Gates{}.String())
}

func TestVersionsAreReadAsClustersWriteThem(t *testing.T) {
	for text, want := range map[string]struct {
		nearest   string
		supported bool
	}{
		"1.34":               {"1.34", true},
		"v1.35.2-eks-1a2b3c": {"1.35", true},
		"v1.36.1+k3s1":       {"1.36", true},
		"1.35.3-gke.1200000": {"1.35", true},
		"v1.34.0-rc.1":       {"1.34", true},
		"1.36+":              {"1.36", true},
		" v1.37.9\n":         {"1.37", true}, //nolint:gocritic // the spaces are the case
		"v1.33.13":           {"1.34", false},
		"1.4":                {"1.34", false},
		"0.36":               {"1.34", false},
		"v1.38.0-alpha.1":    {"1.37", false},
		"2.35":               {"1.37", false},
	} {
		g, supported, err := Nearest(text)
		require.NoError(t, err, text)
		require.Equal(t, want.nearest, g.String(), text)
		require.Equal(t, want.supported, supported, text)

		parsed, err := Parse(text)
		if want.supported {
			require.NoError(t, err, text)
			require.Equal(t, g, parsed, text)
		} else {
			require.ErrorContains(t, err, "is outside 1.34 to 1.37; the nearest is "+want.nearest)
		}
	}
}

func TestOtherTextIsRefused(t *testing.T) {
	for _, text := range []string{"", "35", "latest", "1.x", "1.99999999999999999999999"} {
		_, err := Parse(text)
		require.ErrorContains(t, err, "is not a version of Kubernetes", text)
	}
}
