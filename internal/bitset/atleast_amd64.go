//go:build !purego

package bitset

import "golang.org/x/sys/cpu"

// AtLeast returns the word that has a bit for each value that is not below floor.
func AtLeast(values *[64]int64, floor int64) uint64 {
	if cpu.X86.HasAVX2 {
		return atLeastAVX2(values, floor)
	}
	return atLeastGo(values, floor)
}

//go:noescape
func atLeastAVX2(values *[64]int64, floor int64) uint64
