package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const benchPackage = "github.com/podfit/podfit/internal/conformance/bench"

// A job is one process. It holds one side's copy of one cluster, which it builds once.
type job struct {
	cluster, impl string
	runs          int
	patterns      []string
}

var clusterKeys = regexp.MustCompile(`nodes=\d+(/(mix|case)=[^/]+)?`)

// plan groups the rows' benchmarks into jobs. The sides of one cluster run one
// after the other, under much the same load on the machine. Each run starts
// with a collection, which takes a second of upstream's heap, so not all get as many.
func plan(rows []row, runs, otherRuns int) []job {
	var names []string
	needed := map[string]int{}
	for _, r := range rows {
		for _, name := range []string{r.ours, r.theirs} {
			n := runs
			switch {
			case r.dearPeer && name == r.theirs:
				n = 1
			case r.weight == minor:
				n = otherRuns
			}
			if needed[name] == 0 {
				names = append(names, name)
			}
			needed[name] = max(needed[name], n)
		}
	}
	var jobs []job
	for _, name := range names {
		j := job{cluster: clusterKeys.FindString(name), runs: needed[name]}
		if j.cluster != "" { // the matchers need no cluster, and their sides share a process
			_, j.impl, _ = strings.Cut(name, "/impl=")
		}
		i := slices.IndexFunc(jobs, func(k job) bool { return k.cluster == j.cluster && k.impl == j.impl && k.runs == j.runs })
		if i < 0 {
			i = len(jobs)
			jobs = append(jobs, j)
		}
		jobs[i].patterns = append(jobs[i].patterns, pattern(name))
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return strings.Compare(a.cluster, b.cluster) })
	return jobs
}

// pattern turns a row's name into an exact argument for -bench.
func pattern(name string) string {
	return "^Benchmark" + strings.NewReplacer("/", "$/^", `\*`, ".*").Replace(regexp.QuoteMeta(name)) + "$"
}

// measure runs the jobs and writes what they print to output.
func measure(jobs []job, o options, output, progress io.Writer) error {
	dir, err := os.MkdirTemp("", "podfit-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a leftover temporary file spoils no result
	binary := filepath.Join(dir, "bench.exe")
	run := func(stdout io.Writer, name string, args ...string) error {
		cmd := exec.Command(name, args...)
		cmd.Stdout, cmd.Stderr = stdout, progress
		return cmd.Run()
	}
	if err := run(progress, "go", "test", "-c", "-o", binary, benchPackage); err != nil {
		return fmt.Errorf("building the benchmarks: %w", err)
	}
	if _, err := fmt.Fprintf(output, "nodes: %d\nseed: %d\ncores: %d\ngo: %s\n", o.nodes, o.seed, runtime.GOMAXPROCS(0), runtime.Version()); err != nil {
		return err
	}
	for _, j := range jobs {
		benchtime := o.peerBenchtime
		if j.impl == "podfit" {
			benchtime = o.benchtime
		}
		err := run(io.MultiWriter(output, progress), binary, "-test.run=^$", "-test.bench="+strings.Join(j.patterns, "|"),
			fmt.Sprint("-test.count=", j.runs), "-test.benchtime="+benchtime, fmt.Sprint("-nodes=", o.nodes), fmt.Sprint("-seed=", o.seed))
		if err != nil {
			return fmt.Errorf("running the benchmarks: %w", err)
		}
	}
	return nil
}
