// Package gen holds the rapid generators that all property tests share.
//
// They draw from few names, keys and values, so that matches and misses are both
// common, and now and then produce what the API server would refuse. Objects have
// UIDs, as stored ones do, and every draw is a fresh value that the caller may edit.
package gen

import (
	"math/bits"
	"testing"

	"pgregory.net/rapid"
)

// Every choice is made of fair coins, because rapid's integers favour the ends of
// their range and the mix of rules would drift with them. All tails is the
// simplest choice, which is what a failure shrinks towards.
var coin = rapid.Bool()

// chance is true that many times in a hundred. It takes two coins on average.
func chance(t *rapid.T, percent float64) bool {
	for p := percent / 100; p > 0; {
		if p >= 1 {
			return true
		}
		p *= 2
		switch heads := coin.Draw(t, ""); {
		case heads && p >= 1:
			return true
		case !heads && p <= 1:
			return false
		case !heads:
			p--
		}
	}
	return false
}

// below draws from 0 to n-1, nearly evenly.
func below(t *rapid.T, n int) int {
	width, u := bits.Len(uint(n-1)), 0
	if n&(n-1) != 0 {
		width += 2
	}
	for range width {
		u <<= 1
		if coin.Draw(t, "") {
			u++
		}
	}
	return u * n >> width
}

func pick[T any](t *rapid.T, from ...T) T { return from[below(t, len(from))] }

// some draws up to limit items, going on to the next with the given chance.
func some[T any](t *rapid.T, percent float64, limit int, item func(*rapid.T) T) []T {
	var items []T
	for len(items) < limit && chance(t, percent) {
		items = append(items, item(t))
	}
	return items
}

// several is some, but never empty.
func several[T any](t *rapid.T, percent float64, limit int, item func(*rapid.T) T) []T {
	return append([]T{item(t)}, some(t, percent, limit-1, item)...)
}

func oneOf[T any](from ...T) func(*rapid.T) T {
	return func(t *rapid.T) T { return pick(t, from...) }
}

// Fuzz makes a native fuzz target of a property that draws from this package.
// Each bit of the input is one coin, where rapid.MakeFuzz alone would spend eight
// bytes on it, and a short input goes on with tails instead of being skipped.
func Fuzz(f *testing.F, property func(*rapid.T)) {
	const seeds, seedBytes, spareCoins, wordBytes = 8, 2048, 1 << 14, 8
	for seed := range seeds {
		f.Add(rapid.Custom(func(t *rapid.T) []byte {
			input := make([]byte, seedBytes)
			for i := range input {
				input[i] = byte(below(t, 256))
			}
			return input
		}).Example(seed))
	}
	target := rapid.MakeFuzz(property)
	f.Fuzz(func(t *testing.T, input []byte) {
		coins := len(input) * 8
		words := make([]byte, (coins+spareCoins)*wordBytes)
		for i := range coins {
			words[i*wordBytes] = input[i/8] >> (i % 8) & 1
		}
		target(t, words)
	})
}
