package main

import (
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/testing/workload"
)

// The background is left clear, and each colour has contrast on white and on near-black.
const (
	textColour = "#737d88"

	width, left, longest = 640, 110, 460
	top, barHeight, gap  = 62, 12, 10
)

var bars = []struct{ id, legend, colour string }{
	{"filter", "Filter", "#3d86e0"},
	{"rank", "Filter and score", "#d9822b"},
}

// chart draws how many times faster Filter and Rank are, shape by shape.
func chart(outcomes []outcome, nodes int) (string, error) {
	var series [][]comparison
	most := 0.0
	for _, bar := range bars {
		i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.id == bar.id })
		if i < 0 {
			return "", fmt.Errorf("the chart needs the row %q", bar.id)
		}
		cases := outcomes[i].cases
		if len(series) > 0 && !slices.EqualFunc(cases, series[0], func(a, b comparison) bool { return a.name == b.name }) {
			return "", errors.New("the chart's rows have different shapes")
		}
		series = append(series, cases)
		for _, c := range cases {
			most = max(most, c.ratio)
		}
	}

	var svg strings.Builder
	text := func(x float64, y int, attributes, content string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%d\"%s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	rect := func(x, y int, length float64, colour string) {
		fmt.Fprintf(&svg, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"%s\"/>\n", x, y, length, barHeight-1, colour)
	}
	group := len(bars)*barHeight + gap
	height := top + len(series[0])*group
	title := fmt.Sprintf("Times faster than kube-scheduler, on %s nodes and %s pods", count(nodes), count(nodes*workload.PodsPerNode))
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="%s">`+"\n<title>%s</title>\n", width, height, textColour, title)
	text(12, 18, ` font-size="14" font-weight="600"`, title)
	for s, bar := range bars {
		rect(left+80*s, 33, barHeight-1, bar.colour)
		text(float64(left+80*s+16), 43, "", bar.legend)
		for i, c := range series[s] {
			y, length := top+i*group+s*barHeight, longest*c.ratio/most
			rect(left, y, length, bar.colour)
			text(left+length+5, y+barHeight-2, ` font-size="11"`, figure(c.ratio)+"x")
		}
	}
	for i, c := range series[0] {
		text(left-8, top+i*group+barHeight+4, ` text-anchor="end"`, c.name)
	}
	svg.WriteString("</svg>\n")
	return svg.String(), nil
}
