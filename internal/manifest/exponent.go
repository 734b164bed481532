package manifest

import "bytes"

// maxExponentDigits bounds the exponent of a quantity. Arithmetic on one such as
// 1e-999999999 takes hours, beginning with its parsing.
const maxExponentDigits = 3

// spoilExponents returns text with every longer exponent made too long to parse.
// That leaves JSON and plain strings valid, and makes only a quantity fail.
func spoilExponents(text []byte) (_ []byte, changed bool) {
	const digits = "0123456789"
	var out []byte
	copied := 0
	for i := 1; i < len(text); i++ {
		if text[i-1]|0x20 != 'e' || text[i] > '9' { // the cheap test that most text fails
			continue
		}
		exponent := bytes.TrimLeft(text[i:], "+-")
		rest := bytes.TrimLeft(exponent, digits)
		if len(exponent)-len(rest) <= maxExponentDigits || len(rest) == 0 {
			continue
		}
		// Hashes and UIDs are not worth a second decoding.
		before := bytes.TrimRight(text[:i-1], digits+".+-")
		if letter(rest[0]) || rest[0] == '-' || len(before) == 0 || letter(before[len(before)-1]) {
			continue
		}
		copied, out = len(text)-len(rest), append(append(out, text[copied:i]...), digits[1:]+digits+digits...)
	}
	if out == nil {
		return text, false
	}
	return append(out, text[copied:]...), true
}

func letter(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z'
}
