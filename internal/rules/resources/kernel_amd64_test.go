//go:build !purego

package resources

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		vectorKernel = scoreNodesAVX2
	}
}
