// Package rules compares the public single rules, of packages affinity, topology
// and score, with kube-scheduler's plugins. It has tests only.
package rules
