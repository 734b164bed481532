package bench

import (
	"flag"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"path"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/conformance/oracle"
	"github.com/podfit/podfit/internal/testing/testkit"
	"github.com/podfit/podfit/internal/testing/workload"
)

var (
	seed     = flag.Uint64("seed", 1, "seed of the generated clusters")
	nodes    = flag.Int("nodes", 5000, "size of the main cluster; the large one has ten times as many nodes")
	poolSize = flag.Int("pods", 1024, "number of distinct pods that a benchmark cycles through, at least 64")
)

// An impl is one side of a comparison.
type impl struct {
	name     string
	upstream *oracle.Config // nil for podfit
	packs    bool           // whether podfit scores by MostAllocated
}

var (
	ours     = impl{name: "podfit"}
	theirs   = impl{name: "upstream", upstream: &oracle.Config{}}
	fastPath = impl{name: "fastpath", upstream: &oracle.Config{HostnameFastPath: true}}
	sampling = impl{name: "sampling", upstream: &oracle.Config{Sample: true}}
)

// An engine is an impl with a cluster. After each change it is ready for a query.
type engine interface {
	load(iter.Seq[apiruntime.Object]) error
	add(apiruntime.Object) error
	change(from, to apiruntime.Object) error
	remove(apiruntime.Object) error
	close()

	// The timed queries.
	filter(*corev1.Pod) error
	best(*corev1.Pod) (node string, err error) // "" if no node is feasible
	fits(pod *corev1.Pod, node string) (bool, error)

	// Their answers in full.
	feasible(*corev1.Pod) ([]string, error)
	scores(*corev1.Pod) (map[string]int64, error)
}

func (i impl) start(tb testing.TB) engine {
	if i.upstream == nil {
		return &podfit{packs: i.packs}
	}
	s, err := oracle.New(*i.upstream)
	must(tb, err)
	return &upstream{Scheduler: s, sampled: i.upstream.Sample}
}

// A source makes a cluster's objects.
type source interface {
	Objects() iter.Seq[apiruntime.Object]
	Landing(i int) string
}

// A site is a cluster that has yet to be built, and the side that is to hold it.
type site struct {
	name   string
	impl   impl
	source func() source
}

func generated(size int, mix workload.Mix, i impl) site {
	name := fmt.Sprintf("nodes=%d", size)
	if mix != workload.Usual {
		name += "/mix=" + string(mix)
	}
	return site{name, i, func() source { return workload.New(workload.Config{Seed: *seed, Nodes: size, Mix: mix}) }}
}

// usual returns the usual cluster of one size for each of the impls.
func usual(size int, impls ...impl) []site {
	var sites []site
	for _, i := range impls {
		sites = append(sites, generated(size, workload.Usual, i))
	}
	return sites
}

// allSizes returns the small, main and large clusters, the main one for the extra
// impls too. Upstream would need most of 16 GB for the large one.
func allSizes(extra ...impl) []site {
	sites := usual(*nodes, append([]impl{ours, theirs}, extra...)...)
	if *nodes != workload.MinNodes {
		sites = slices.Concat(usual(workload.MinNodes, ours, theirs), sites)
	}
	return append(sites, usual(10**nodes, ours)...)
}

// run runs the benchmark named after the site, the keys and the impl.
func (s site) run(b *testing.B, keys string, f func(*testing.B, *loaded)) {
	b.Run(s.label(keys), func(b *testing.B) { f(b, s.load(b)) })
}

func (s site) label(keys string) string { return path.Join(s.name, keys, "impl="+s.impl.name) }

// loaded is a site that has been built. Benchmarks leave it as they found it.
type loaded struct {
	engine
	source
	label string
	bytes int64 // of heap that the engine holds

	inputsOf string // the benchmark that inputs were made for
	inputs   any
}

func (l *loaded) workload() *workload.Cluster { return l.source.(*workload.Cluster) }

var resident *loaded

func evict() {
	if resident != nil {
		resident.close()
		resident = nil
	}
}

func (s site) load(tb testing.TB) *loaded {
	if resident != nil && resident.label == s.label("") {
		return resident
	}
	evict()
	l := &loaded{source: s.source(), label: s.label("")}
	before := testkit.LiveHeap()
	l.engine = s.impl.start(tb)
	must(tb, l.load(l.Objects()))
	if w, ok := l.source.(*workload.Cluster); ok { // what queries build on first use counts too
		_, err := l.best(w.Incoming(workload.Everything, 0))
		must(tb, err)
	}
	touch(256 << 20)
	l.bytes = testkit.LiveHeap() - before
	resident = l
	return l
}

// touch leaves garbage whose pages are mapped, for a collection to free. A side
// that allocates would otherwise pay for page faults that a long-lived process has behind it.
func touch(bytes int64) {
	pages := make([]byte, bytes)
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
}

// inputs returns a pool of inputs, which the runs of one benchmark share.
func inputs[T any](tb testing.TB, l *loaded, input func(i int) T) []T {
	if l.inputsOf != tb.Name() {
		l.inputsOf, l.inputs = tb.Name(), series(max(64, *poolSize), input)
	}
	return l.inputs.([]T)
}

func series[T any](n int, item func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// must is cheap enough to call between timed calls, which require.NoError is not.
func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

// A stopwatch times parts of a loop. B.StopTimer stops the world and empties the
// allocator's caches, which takes longer than a query and slows the next one.
type stopwatch struct {
	total time.Duration
	ops   int
}

// Time since an earlier instant takes one reading of the clock; time.Now takes two.
var origin = time.Now()

// time runs f, which does ops operations.
func (s *stopwatch) time(tb testing.TB, ops int, f func() error) {
	start := time.Since(origin)
	err := f()
	s.total += time.Since(origin) - start
	s.ops += ops
	must(tb, err)
}

func (s *stopwatch) report(b *testing.B) { b.ReportMetric(float64(s.total)/float64(s.ops), "ns/op") }

// Digests by the name of the benchmark, and by its name without the impl.
var ownDigests, sharedDigests = map[string]uint32{}, map[string]uint32{}

// agree reports a digest of the answers, and fails if another impl gave other
// answers. It asks for them once. Call the result after the loop, which resets metrics.
func agree(b *testing.B, answers func() string) (report func()) {
	digest, known := ownDigests[b.Name()]
	if !known {
		// Nine digits survive being printed as a metric.
		digest = 1e8 + crc32.ChecksumIEEE([]byte(answers()))%9e8
		ownDigests[b.Name()] = digest
	}
	if other, ok := sharedDigests[path.Dir(b.Name())]; ok && other != digest {
		b.Fatal("the answers differ from another impl's")
	}
	sharedDigests[path.Dir(b.Name())] = digest
	return func() { b.ReportMetric(float64(digest), "answer") }
}
