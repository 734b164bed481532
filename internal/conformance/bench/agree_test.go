package bench

import (
	"flag"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"

	"github.com/podfit/podfit/internal/testing/workload"
)

var testNodes = flag.Int("agree-nodes", workload.MinNodes, "size of the clusters in TestAnswersAgree")

// A question is a series of pods, and whether they should fit.
type question struct {
	name string
	pod  incoming
	fits bool
}

// TestAnswersAgree compares the sides on everything that is timed, over more pods
// than the benchmarks' digests cover, and checks that each shape is what it claims.
func TestAnswersAgree(t *testing.T) {
	defer evict()
	var shapes []question
	for _, shape := range slices.Concat(workload.Shapes(), workload.LongLists(), workload.Unschedulable()) {
		shapes = append(shapes, question{string(shape), ofShape(shape), !slices.Contains(workload.Unschedulable(), shape)})
	}
	for _, mix := range append(workload.Variants(), workload.Usual) {
		compareSides(t, generated(*testNodes, mix, ours), shapes)
	}
	inUse := slices.Clone(shapes[:len(workload.Shapes())])
	for _, shape := range workload.Claims() {
		inUse = append(inUse, question{string(shape), ofShape(shape), true})
	}
	compareSides(t, generated(*testNodes, workload.InUse, ours), inUse)
	for _, p := range workload.PerfCases(*testNodes) {
		s, pod := perfSite(*testNodes, p, ours)
		compareSides(t, s, []question{{"measured", pod, true}})
	}
}

func compareSides(t *testing.T, s site, questions []question) {
	const pods = window + 4
	ask := func(t *testing.T, i impl) map[string][]any {
		s.impl = i
		l := s.load(t)
		answers := map[string][]any{}
		for _, question := range questions {
			w := &walk{tb: t, e: l, turns: series(pods, func(i int) turn { return question.pod(l, i) })}
			for _, q := range []query{filter, rank, check} {
				answers[question.name+"/"+q.name] = q.answers(w, pods)
			}
			anyFits := slices.ContainsFunc(answers[question.name+"/"+filter.name], func(a any) bool { return len(a.([]string)) > 0 })
			assert.Equal(t, question.fits, anyFits, "whether %s fits, by %s", question.name, i.name)
		}
		return answers
	}
	t.Run(s.name, func(t *testing.T) {
		want, got := ask(t, theirs), ask(t, ours)
		for name := range want {
			if diff := cmp.Diff(want[name], got[name]); diff != "" {
				t.Errorf("%s (-upstream +podfit):\n%s", name, diff)
			}
		}
	})
}
