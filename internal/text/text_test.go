package text_test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/text"
)

func FuzzEscape(f *testing.F) {
	for _, s := range []string{"", `plain "é" \`, "\x1b[2J\n", "\xff\xc3", "\u202e\ufffd\u009b"} {
		f.Add(s)
	}
	printable := func(s string) bool {
		return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
	}
	f.Fuzz(func(t *testing.T, s string) {
		require.True(t, printable(text.Escape(s)))
		require.Equal(t, printable(s), text.Escape(s) == s)
	})
}

func TestWording(t *testing.T) {
	require.Equal(t, `a\x1b\n\xffé`, text.Escape("a\x1b\n\xffé"))
	require.Equal(t, []string{"0 nodes", "1 node", "2 nodes"}, []string{text.Count(0, "node"), text.Count(1, "node"), text.Count(2, "node")})
	items := strings.Fields("a b c d e")
	require.Equal(t, "a, b", text.Some(items[:2], 2))
	require.Equal(t, "a, b, c, d", text.Some(items[:4], 4))
	require.Equal(t, "a, b, c and 1 more", text.Some(items[:3], 4))
	require.Equal(t, "a, b, c and 2 more", text.Some(items, 5))
}

func TestNear(t *testing.T) {
	for pair, want := range map[string]bool{
		"zone zone": false, "zone ZONE": true, "zone zones": true, "zone zne": true, "zone zome": true, "zone znoe": true, "a A": true,
		"zone zoning": false, "zone cane": false, "ab ac": false, "pool1 pool2": false, "pool pool2": false, "n12 n21": false, "pool1 poola": true,
	} {
		a, b, _ := strings.Cut(pair, " ")
		require.Equal(t, want, text.Near(a, b), pair)
		require.Equal(t, want, text.Near(b, a), pair)
	}
}

func TestSize(t *testing.T) {
	for exact, want := range map[string]string{
		"8Gi": "8Gi", "1536Mi": "1536Mi", "16740m": "16740m", "94584848Ki": "90.2Gi", "1048575Ki": "1023.9Mi", "10241Mi": "10Gi",
	} {
		require.Equal(t, want, text.Size(resource.MustParse(exact)))
	}
	require.Equal(t, "7.9Ei", text.Size(*resource.NewQuantity(math.MaxInt64-1<<20, resource.BinarySI)))
}
