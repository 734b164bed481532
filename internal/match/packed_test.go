package match

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPackingKeepsKeysAndValuesApart(t *testing.T) {
	splits := []map[string]string{{"abc": ""}, {"ab": "c"}, {"a": "bc"}, {"": "abc"}, {"": ""}}
	for i, wanted := range splits {
		for j, labels := range splits {
			require.Equal(t, i == j, FromMap(wanted).Pack().MatchesLabels(NewLabels(labels).Pack()), "%v on %v", wanted, labels)
		}
	}
}

func TestPackedLabelsOfAnyNumber(t *testing.T) {
	labels := map[string]string{}
	for n := range 130 {
		packed := NewLabels(labels).Pack()
		require.True(t, FromMap(labels).Pack().MatchesLabels(packed))
		labels[fmt.Sprint("key", n)] = "value"
		require.False(t, FromMap(labels).Pack().MatchesLabels(packed))
	}
}
