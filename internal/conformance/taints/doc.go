// Package taints compares package taint with the taint eviction controller and
// with the kubectl taint command, both run in process. It has only tests.
package taints
