//go:build !amd64 || purego

package bitset

// AtLeast returns the word that has a bit for each value that is not below floor.
func AtLeast(values *[64]int64, floor int64) uint64 { return atLeastGo(values, floor) }
