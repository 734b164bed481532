// Package peers sets podfit's capacity plans beside those of Cluster Autoscaler
// and Karpenter, in one run and by CPU time. Each of podfit's plans is then
// replayed through kube-scheduler's filters.
//
//	go test -run '^$' -bench . -benchtime 1x -seeds 1,2,3
//
// It is a module of its own because the peers take minutes to compile.
package peers
