package main

import (
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// results is the output of go test -bench.
type results struct {
	config  map[string]string               // from lines such as "cpu: ..."
	names   []string                        // in order of appearance, without "Benchmark" and the count of cores
	samples map[string]map[string][]float64 // by name and unit
}

var (
	configLine = regexp.MustCompile(`^([a-z]+): (.*)$`)
	resultLine = regexp.MustCompile(`^Benchmark(\S+?)(?:-\d+)?\s+\d+((?:\s+\S+ \S+)+)$`)
)

func parse(output string) (results, error) {
	r := results{config: map[string]string{}, samples: map[string]map[string][]float64{}}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "--- FAIL") {
			return results{}, fmt.Errorf("the output has a failure: %q", line)
		}
		if m := configLine.FindStringSubmatch(line); m != nil {
			r.config[m[1]] = m[2]
		}
		m := resultLine.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		name := m[1]
		if r.samples[name] == nil {
			r.samples[name] = map[string][]float64{}
			r.names = append(r.names, name)
		}
		for pair := range slices.Chunk(strings.Fields(m[2]), 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil {
				return results{}, fmt.Errorf("benchmark %s: %w", name, err)
			}
			r.samples[name][pair[1]] = append(r.samples[name][pair[1]], value)
		}
	}
	return r, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// A comparison is one case of a row.
type comparison struct {
	name                string
	ours, theirs, ratio float64
}

// An outcome is a row with its figures. It has no cases if the row was not run.
type outcome struct {
	row
	cases []comparison
	mean  float64 // geometric
	worst comparison
}

func (r results) evaluate(row row) (outcome, error) {
	if row.unit == "" {
		row.unit = "ns/op"
	}
	o := outcome{row: row}
	pattern := regexp.MustCompile("^" + strings.Replace(regexp.QuoteMeta(row.ours), `\*`, "([^/]+)", 1) + "$")
	logs := 0.0
	for _, ours := range r.names {
		m := pattern.FindStringSubmatch(ours)
		if m == nil {
			continue
		}
		c := comparison{name: strings.Join(m[1:], "")}
		theirs := strings.Replace(row.theirs, "*", c.name, 1)
		if r.samples[theirs] == nil {
			continue
		}
		a, b := r.samples[ours][row.unit], r.samples[theirs][row.unit]
		if len(a) == 0 || len(b) == 0 {
			return o, fmt.Errorf("benchmark %s or %s reports no %s", ours, theirs, row.unit)
		}
		if err := r.checkAnswers(ours, theirs); err != nil {
			return o, fmt.Errorf("benchmarks %s and %s: %w", ours, theirs, err)
		}
		c.ours, c.theirs = median(a), median(b)
		c.ratio = c.theirs / c.ours
		if row.cost {
			c.ratio = c.ours / c.theirs
		}
		if len(o.cases) == 0 || !o.reaches(c.ratio, o.worst.ratio) {
			o.worst = c
		}
		o.cases = append(o.cases, c)
		logs += math.Log(c.ratio)
	}
	o.mean = math.Exp(logs / float64(len(o.cases)))
	return o, nil
}

// checkAnswers compares the digests of two impls of one benchmark. One that samples the
// nodes may have none, as its answer is then a matter of chance.
func (r results) checkAnswers(ours, theirs string) error {
	if path.Dir(ours) != path.Dir(theirs) || path.Base(theirs) == "impl=sampling" && r.samples[theirs]["answer"] == nil {
		return nil
	}
	a, b := slices.Compact(slices.Clone(r.samples[ours]["answer"])), slices.Compact(slices.Clone(r.samples[theirs]["answer"]))
	if !slices.Equal(a, b) {
		return errors.New("the answers differ")
	}
	return nil
}

// reaches reports whether a ratio is as good as a bound.
func (r row) reaches(ratio, bound float64) bool {
	if r.cost {
		return ratio <= bound
	}
	return ratio >= bound
}
