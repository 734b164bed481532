// Package bench times podfit beside kube-scheduler. It has benchmarks only; the
// report command below it runs them and prints the ratios.
//
// Names are key=value pairs ending in impl, so that benchstat -col /impl compares
// the sides. Anchor the size, or 5000 selects 50000 too:
//
//	go test ./bench -run '^$' -bench 'Rank/nodes=5000$/shape=plain/impl=podfit'
//
// # Fair timing
//
// Both sides get the same objects, and go through the same states. Each query is
// about another pod, and the pod before it has just been bound. podfit's time
// includes compiling the pod; upstream's uses every core. Binding is not timed,
// but a profile shows it, as it shows loading: focus on the methods of type podfit.
//
// A cluster is built when a benchmark first needs it, and stays until another
// is needed. Only one is ever in memory, so no side pays for the other's heap.
// A short run seldom meets a collection, which spares upstream more than podfit.
//
// Each side reports a digest of its answers as the metric "answer". Digests that
// differ fail the benchmark if both sides run in one process, and the report if
// they do not. TestAnswersAgree shows where they differ.
package bench
