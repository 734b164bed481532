package bitset

// atLeastGo is AtLeast in plain Go. atleast_amd64.s has its vector form.
func atLeastGo(values *[64]int64, floor int64) (word uint64) {
	for i, value := range values {
		if value >= floor {
			word |= 1 << i
		}
	}
	return word
}
