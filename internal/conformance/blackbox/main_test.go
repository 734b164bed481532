package blackbox_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/conformance/blackbox"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/testing/cycle"
)

var (
	program = flag.String("scheduler", "", "a build of ./serve against another release, to ask in place of this one")
	update  = flag.Bool("update", false, "record the scheduler's answers anew")
)

// run puts a request to the scheduler under test.
var run = blackbox.Run

// underTest is its release.
var underTest release.Gates

// counts holds how many comparisons of each kind the tests have made.
var counts = map[string]int{}

func TestMain(m *testing.M) {
	err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "100"),
		flag.Set("rapid.shrinktime", "1s"), flag.Set("rapid.nofailfile", "true"))
	if flag.Parse(); err == nil && *program != "" {
		run, err = start(*program)
	}
	if err != nil {
		log.Fatal(err)
	}
	hello, err := run(cycle.Request{})
	if err == nil {
		underTest, err = release.Parse(hello.Release)
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%s: %9d %s\n", underTest, counts[what], what)
	}
}

// start runs the program until this process ends, which closes its input.
func start(path string) (func(cycle.Request) (cycle.Response, error), error) {
	cmd := exec.Command(path)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	requests, responses := json.NewEncoder(in), json.NewDecoder(out)
	return func(request cycle.Request) (response cycle.Response, err error) {
		if err = requests.Encode(request); err == nil {
			err = responses.Decode(&response)
		}
		return response, err
	}, errors.Join(inErr, outErr, cmd.Start())
}

func ask(t require.TestingT, request cycle.Request) cycle.Recording {
	response, err := run(request)
	require.NoError(t, err)
	return cycle.Recording{Request: request, Response: response}
}
