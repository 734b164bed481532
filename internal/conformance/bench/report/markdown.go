package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// markdown returns the table of rows with goals, the table of the others, and
// the cases of each row that has several.
func markdown(outcomes []outcome) string {
	var goals, others, details strings.Builder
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
		if o.goal == (goal{}) {
			others.WriteString(tableLine(cells...))
		} else {
			goals.WriteString(tableLine(append(cells, o.goalText(), o.verdict())...))
		}
	}
	const head, rule = "| Work | Against | podfit | Peer | Ratio | Worst |", "|---|---|--:|--:|--:|--:|"
	return section("\n## Goals\n\n"+head+" Goal | Met |\n"+rule+"---|---|\n", goals.String()) +
		section("\n## Without a goal\n\n"+head+"\n"+rule+"\n", others.String()) +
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

func (o outcome) verdict() string {
	switch {
	case o.goal.text != "":
		return ""
	case o.met():
		return "yes"
	default:
		return "**no**"
	}
}

func (o outcome) goalText() string {
	g := o.goal
	bound := func(ratio float64) string {
		if o.cost {
			return "at most " + figure(ratio) + "x"
		}
		return figure(ratio) + "x"
	}
	switch {
	case g.limit != 0:
		return "at most " + o.amount(g.limit)
	case g.mean != 0 && g.worst != 0:
		return bound(g.mean) + " mean, " + bound(g.worst) + " worst"
	case g.mean != 0:
		return bound(g.mean) + " mean"
	case g.worst != 0:
		return bound(g.worst)
	default:
		return g.text
	}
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
