// Package kubelet compares fit's answer for a manifest that names its node with
// the kubelet's own admission code. It has only tests.
package kubelet
