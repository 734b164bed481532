package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// markdown returns the table of the major rows, the table of the others, and
// the cases of each row that has several.
func markdown(outcomes []outcome) string {
	var main, others, details strings.Builder
	for _, o := range outcomes {
		worst, ours, theirs := "", o.amount(o.worst.ours), o.amount(o.worst.theirs)
		if len(o.cases) > 1 {
			worst = fmt.Sprintf("%s (%s)", o.times(o.worst.ratio), o.worst.name)
			ours = o.span(func(c comparison) float64 { return c.ours })
			theirs = o.span(func(c comparison) float64 { return c.theirs })
			fmt.Fprintf(&details, "\n### %s, against %s\n\n| Case | podfit | Peer | Ratio |\n|---|--:|--:|--:|\n", o.work, o.against)
			for _, c := range o.cases {
				details.WriteString(tableLine(c.name, o.amount(c.ours), o.amount(c.theirs), o.times(c.ratio)))
			}
		}
		cells := []string{o.work, o.against, ours, theirs, o.times(o.mean), worst}
		if o.weight == minor {
			others.WriteString(tableLine(cells...))
		} else {
			main.WriteString(tableLine(cells...))
		}
	}
	const head = "| Work | Against | podfit | Peer | Ratio | Worst |\n|---|---|--:|--:|--:|--:|\n"
	return section("\n## Main figures\n\n"+head, main.String()) +
		section("\n## Other cases\n\n"+head, others.String()) +
		section("\n## Case by case\n", details.String())
}

func section(heading, body string) string {
	if body == "" {
		return ""
	}
	return heading + body
}

func tableLine(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func (o outcome) span(value func(comparison) float64) string {
	least, most := math.Inf(1), 0.0
	for _, c := range o.cases {
		least, most = min(least, value(c)), max(most, value(c))
	}
	return strings.Join(slices.Compact([]string{o.amount(least), o.amount(most)}), " to ")
}

func (r row) times(ratio float64) string {
	if r.cost {
		return figure(ratio) + "x the cost"
	}
	return figure(ratio) + "x"
}

func (r row) amount(value float64) string {
	if r.unit != "ns/op" {
		return figure(value) + " " + r.unit
	}
	for _, unit := range []string{"ns", "µs", "ms"} {
		if value < 999.5 {
			return figure(value) + " " + unit
		}
		value /= 1000
	}
	return figure(value) + " s"
}

// figure rounds to three significant digits.
func figure(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64) // it was just formatted
	if rounded >= 1000 && !math.IsInf(rounded, 1) {
		return count(int(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// count separates thousands.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}
