package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProgressShowsOnlyForLargeInputAndIsWipedAfter(t *testing.T) {
	var screen strings.Builder
	bar := progress{w: &screen}
	bar.bytes(1e6, 40e6)
	bar.clear()
	require.Empty(t, screen.String())

	bar.bytes(9e6, 40e6)
	bar.bytes(10e6, 40e6)
	bar.bytes(20e6, 40e6)
	bar.clear()
	require.Equal(t, "\rread 9 MB of 40\rread 20 MB of 40\r                \r", screen.String())
	require.False(t, isDevice(&screen))
}
