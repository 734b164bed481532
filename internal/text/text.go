// Package text has the small pieces of wording that reports share.
package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Escape spells out control characters and other unprintables as Go does, so
// that a user's text cannot drive a terminal. So too the character that stands for lost bytes.
func Escape(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsPrint(r) && r != utf8.RuneError {
			b.WriteRune(r)
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some returns "a, b, c and 7 more", given at least the first few of total items.
func Some(items []string, total int) string {
	const few = 3
	shown := items[:min(len(items), few)]
	if total == few+1 && len(items) == total {
		shown = items
	}
	if more := total - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

// And is like Some for a whole list, but ends a short one with "and": "a, b and c".
func And(items []string) string {
	if n := len(items); n > 1 && n <= 4 {
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
	return Some(items, len(items))
}

// Size returns a quantity as the API writes it, or if it is a long binary one
// such as 94584848Ki, rounded down as in 90.2Gi.
func Size(q resource.Quantity) string {
	const shortDigits = 4
	exact := q.String()
	if q.Format != resource.BinarySI || q.Sign() < 0 || len(strings.TrimRight(exact, "KMGTPEi")) <= shortDigits {
		return exact
	}
	size, unit := float64(q.Value())/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%g%ci", math.Floor(size*10)/10, "KMGTPE"[unit])
}

// Near reports whether two different words are likely one slip apart: by case,
// or in all but short words by one letter added, dropped, changed or swapped.
// A different digit is no slip, as names often count up.
func Near(a, b string) bool {
	if a == b || len(a) > len(b)+1 || len(b) > len(a)+1 {
		return false
	}
	if strings.EqualFold(a, b) {
		return true
	}
	if max(len(a), len(b)) < 3 {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0] {
		a, b = a[:1], b[:1]
	}
	return len(a) <= 1 && len(b) <= 1 && strings.Trim(a+b, "0123456789") != ""
}
