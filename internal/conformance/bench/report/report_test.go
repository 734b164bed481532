package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const saved = `nodes: 200
cpu: Some CPU @ 2.80GHz
BenchmarkFilter/nodes=200/shape=plain/impl=podfit-2     	 100	  1000 ns/op	 123456789 answer
BenchmarkFilter/nodes=200/shape=plain/impl=podfit-2     	 100	  9000 ns/op	 123456789 answer
BenchmarkFilter/nodes=200/shape=plain/impl=podfit-2     	 100	   900.5 ns/op	 123456789 answer
BenchmarkFilter/nodes=200/shape=anti-host/impl=podfit-2 	 100	  2000 ns/op	 555555555 answer
PASS
BenchmarkFilter/nodes=200/shape=plain/impl=upstream-2   	   5	250000 ns/op	 123456789 answer
BenchmarkFilter/nodes=200/shape=anti-host/impl=upstream-2	   5	32000000 ns/op	 555555555 answer
BenchmarkFilter/nodes=2000/shape=plain/impl=podfit      	 100	 11000 ns/op	 111111111 answer
BenchmarkFilter/nodes=2000/shape=anti-host/impl=podfit  	 100	  8000 ns/op	 222222222 answer
BenchmarkRank/nodes=200/shape=plain/impl=podfit-2       	 100	    10 ns/op
BenchmarkRank/nodes=200/shape=anti-host/impl=podfit-2   	 100	    10 ns/op
BenchmarkRank/nodes=200/shape=plain/impl=upstream-2     	 100	  2000 ns/op
BenchmarkRank/nodes=200/shape=anti-host/impl=upstream-2 	 100	 80000 ns/op
BenchmarkMemory/nodes=200/impl=podfit-2                 	 100	    61.00 MB
BenchmarkMemory/nodes=200/impl=upstream-2               	 100	   610.0 MB
`

func reportOn(t *testing.T, output string, o options) (string, error) {
	t.Helper()
	o.read, o.nodes, o.count, o.otherCount = filepath.Join(t.TempDir(), "bench.txt"), 5000, 1, 1
	require.NoError(t, os.WriteFile(o.read, []byte(output), 0o600))
	var out strings.Builder
	err := report(o, &out, io.Discard)
	return out.String(), err
}

func TestTable(t *testing.T) {
	table, err := reportOn(t, saved, options{})
	require.NoError(t, err)
	for _, want := range []string{
		"200 nodes and 6,000 pods",
		"cpu: Some CPU @ 2.80GHz",
		"| 1 µs to 2 µs | 250 µs to 32 ms | 2,000x | 250x (plain) |\n",
		"| 1,260x | 200x (plain) |\n",
		"| 6.63x the cost | 11x the cost (plain) |\n",
		"| 61 MB | 610 MB | 10x |  |\n",
		"| anti-host | 2 µs | 32 ms | 16,000x |",
		"Not measured: most-allocated, devices, rank-small, large-rank,",
	} {
		assert.Contains(t, table, want)
	}
}

func TestOnlyASampleNeedsNoAnswer(t *testing.T) {
	unanswered := strings.ReplaceAll(saved, "250000 ns/op\t 123456789 answer", "250000 ns/op")
	_, err := reportOn(t, unanswered, options{})
	require.ErrorContains(t, err, "the answers differ")
	_, err = reportOn(t, strings.ReplaceAll(strings.ReplaceAll(unanswered, "BenchmarkFilter", "BenchmarkRank"), "upstream", "sampling"), options{rows: "^sampling-rank$"})
	require.NoError(t, err)
}

func TestRowsFlagSelects(t *testing.T) {
	table, err := reportOn(t, saved, options{rows: "^memory$"})
	require.NoError(t, err)
	assert.Contains(t, table, "61 MB")
	assert.NotContains(t, table, "Filter")
	assert.NotContains(t, table, "Not measured")
}

func TestBadInputIsAnError(t *testing.T) {
	for want, c := range map[string]struct {
		output string
		options
	}{
		"the answers differ": {output: strings.Replace(saved, "555555555", "555555556", 1)},
		"has a failure":      {output: saved + "--- FAIL: BenchmarkRank\n"},
		"invalid syntax":     {output: strings.Replace(saved, "9000", "9k", 1)},
		"reports no MB":      {output: strings.Replace(saved, " MB", " B", 1)},
		"none of the rows":   {output: "PASS\n"},
		"no row matches":     {saved, options{rows: "nothing"}},
		"-rows: ":            {saved, options{rows: "("}},
		`needs the row`:      {saved, options{rows: "^filter$", svg: filepath.Join(t.TempDir(), "chart.svg")}},
	} {
		_, err := reportOn(t, c.output, c.options)
		assert.ErrorContains(t, err, want)
	}
}

func TestMedian(t *testing.T) {
	assert.InDelta(t, 2, median([]float64{9, 1, 2}), 0)
	assert.InDelta(t, 2.5, median([]float64{9, 1, 3, 2}), 0)
}

func TestAmounts(t *testing.T) {
	for ns, want := range map[float64]string{0.123: "0.123 ns", 8.049: "8.05 ns", 999.4: "999 ns", 999.6: "1 µs", 21.26e6: "21.3 ms", 1234e9: "1,230 s"} {
		assert.Equal(t, want, row{unit: "ns/op"}.amount(ns))
	}
	assert.Equal(t, "1,000,020", count(1000020))
}

func TestChartBarsAreInProportion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	_, err := reportOn(t, saved, options{svg: path})
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var svg struct {
		Texts []string `xml:"text"`
		Rects []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal(data, &svg))
	assert.Subset(t, svg.Texts, []string{"plain", "anti-host", "16,000x", "200x"})
	require.Len(t, svg.Rects, 6) // for each series a key and two bars
	assert.InDelta(t, longest, svg.Rects[2].Width, 0.1)
	assert.InDelta(t, longest/2, svg.Rects[5].Width, 0.1)
}

func TestEachSideOfAClusterGetsAProcess(t *testing.T) {
	chosen, err := choose("^(filter|large-filter|sampling-rank|rank|place|taint-admits)$", 5000)
	require.NoError(t, err)
	const (
		filter = "^BenchmarkFilter$/^nodes=5000$/^shape=.*$/^impl="
		rank   = "^BenchmarkRank$/^nodes=5000$/^shape=.*$/^impl="
		place  = "^BenchmarkPlace$/^nodes=5000$/^impl="
		admits = "^BenchmarkTaint$/^op=Admits$/^impl="
	)
	assert.Equal(t, []job{
		{"", "", 5, []string{admits + "podfit$", admits + "upstream$"}},
		{"nodes=5000", "podfit", 5, []string{filter + "podfit$", rank + "podfit$", place + "podfit$"}},
		{"nodes=5000", "upstream", 5, []string{filter + "upstream$", rank + "upstream$"}},
		{"nodes=5000", "upstream", 1, []string{place + "upstream$"}},
		{"nodes=5000", "sampling", 2, []string{rank + "sampling$"}},
		{"nodes=50000", "podfit", 5, []string{"^BenchmarkFilter$/^nodes=50000$/^shape=.*$/^impl=podfit$"}},
	}, plan(chosen, 5, 2))
}
