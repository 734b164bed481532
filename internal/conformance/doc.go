// Package conformance compares podfit with the real kube-scheduler. It is a
// module of its own, so that the library never depends on k8s.io/kubernetes.
//
// The -rapid.checks flag sets how many clusters each property draws, and
// -rapid.seed which ones; -update records new answers for fit's tests to replay.
package conformance
