// Command report runs podfit's benchmarks beside kube-scheduler's and prints the
// table of ratios, as Markdown. Run it in internal/conformance:
//
//	go run ./bench/report -save bench.txt -svg speed.svg
//	go run ./bench/report -rows '^(filter|rank)$' -seed 7
//	go run ./bench/report -read bench.txt
//
// It fails if the two sides' answers differ.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/podfit/podfit/internal/testing/workload"
)

type options struct {
	rows, read, save, svg    string
	benchtime, peerBenchtime string
	nodes, count, otherCount int
	seed                     uint64
	list                     bool
}

func main() {
	var o options
	flag.StringVar(&o.rows, "rows", "", "report the rows whose names match this `regexp`; \".\" adds Filter on the variants to the default")
	flag.BoolVar(&o.list, "list", false, "list the rows and their benchmarks")
	flag.StringVar(&o.read, "read", "", "report on the benchmark output in this `file`, and run nothing")
	flag.StringVar(&o.save, "save", "", "save the benchmark output to this `file`")
	flag.StringVar(&o.svg, "svg", "", "draw the chart of the filter and rank rows to this `file`")
	flag.StringVar(&o.benchtime, "benchtime", "100ms", "length of each run of podfit on a cluster, as for go test")
	flag.StringVar(&o.peerBenchtime, "peer-benchtime", "250ms", "the same for upstream, and for the matchers")
	flag.IntVar(&o.nodes, "nodes", 5000, "size of the main cluster")
	flag.IntVar(&o.count, "count", 3, "runs to take the median of, for the main rows")
	flag.IntVar(&o.otherCount, "other-count", 1, "the same for the other rows, and for upstream's side of the slowest rows")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the generated clusters")
	flag.Parse()
	if err := report(o, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "report:", err)
		os.Exit(1)
	}
}

func report(o options, out, progress io.Writer) error {
	if o.nodes < workload.MinNodes || o.count < 1 || o.otherCount < 1 {
		return fmt.Errorf("-nodes must be at least %d, and -count and -other-count at least 1", workload.MinNodes)
	}
	chosen, err := choose(o.rows, o.nodes)
	if err != nil {
		return err
	}
	if o.list {
		var list strings.Builder
		for _, r := range chosen {
			fmt.Fprintf(&list, "%-30s %s  %s\n", r.id, r.ours, r.theirs)
		}
		_, err := io.WriteString(out, list.String())
		return err
	}
	output, err := benchmarkOutput(o, slices.DeleteFunc(chosen, o.skips), progress)
	if err != nil {
		return err
	}
	r, err := parse(output)
	if err != nil {
		return err
	}
	if saved, err := strconv.Atoi(r.config["nodes"]); err == nil {
		o.nodes = saved
	}
	outcomes, missing, err := r.outcomes(o)
	if err != nil {
		return err
	}
	text := introduction(o.nodes, r.config) + markdown(outcomes) + section("\nNot measured: ", strings.Join(missing, ", "))
	if _, err := fmt.Fprintln(out, strings.TrimSpace(text)); err != nil || o.svg == "" {
		return err
	}
	svg, err := chart(outcomes, o.nodes)
	if err != nil {
		return err
	}
	return os.WriteFile(o.svg, []byte(svg), 0o644)
}

func (o options) skips(r row) bool { return r.extra && o.rows == "" }

func choose(pattern string, nodes int) ([]row, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-rows: %w", err)
	}
	chosen := slices.DeleteFunc(rows(nodes), func(r row) bool { return !wanted.MatchString(r.id) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no row matches %q; -list shows them", pattern)
	}
	return chosen, nil
}

func benchmarkOutput(o options, chosen []row, progress io.Writer) (string, error) {
	if o.read != "" {
		output, err := os.ReadFile(o.read)
		return string(output), err
	}
	var output strings.Builder
	err := measure(plan(chosen, o.count, o.otherCount), o, &output, progress)
	if o.save != "" && output.Len() > 0 { // what ran before a failure is worth keeping too
		err = errors.Join(err, os.WriteFile(o.save, []byte(output.String()), 0o644))
	}
	return output.String(), err
}

// outcomes evaluates the chosen rows, and names those that the results lack.
func (r results) outcomes(o options) (outcomes []outcome, missing []string, err error) {
	chosen, err := choose(o.rows, o.nodes)
	if err != nil {
		return nil, nil, err
	}
	for _, row := range chosen {
		switch outcome, err := r.evaluate(row); {
		case err != nil:
			return nil, nil, err
		case len(outcome.cases) > 0:
			outcomes = append(outcomes, outcome)
		case !o.skips(row):
			missing = append(missing, row.id)
		}
	}
	if len(outcomes) == 0 {
		return nil, nil, errors.New("the output has both sides of none of the rows")
	}
	return outcomes, missing, nil
}

func introduction(nodes int, config map[string]string) string {
	var facts []string
	for _, key := range []string{"cpu", "cores", "goos", "goarch", "go", "seed"} {
		if value, ok := config[key]; ok {
			facts = append(facts, key+": "+value)
		}
	}
	return fmt.Sprintf("%s nodes and %s pods, unless a row says otherwise. Figures are medians over the runs; "+
		"a row's ratio is the geometric mean of its cases.\n", count(nodes), count(nodes*workload.PodsPerNode)) +
		section("\n", strings.Join(facts, "; ")) + "\n"
}
