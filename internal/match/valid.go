package match

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Classes of bytes in label keys and values.
const (
	lowerOrDigit = 1 << iota
	alphanumeric
	inName
)

var classes = func() (table [256]uint8) {
	for c := range table {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			table[c] = lowerOrDigit | alphanumeric | inName
		case 'A' <= c && c <= 'Z':
			table[c] = alphanumeric | inName
		case c == '-', c == '_', c == '.':
			table[c] = inName
		}
	}
	return table
}()

// ValidKey reports whether the API server accepts s as a label key.
func ValidKey(s string) bool {
	slash := strings.IndexByte(s, '/')
	return (slash < 0 || validSubdomain(s[:slash])) && validName(s[slash+1:])
}

// ValidValue reports whether the API server accepts s as a label value.
func ValidValue(s string) bool {
	return s == "" || validName(s)
}

func validName(s string) bool {
	if s == "" || len(s) > validation.LabelValueMaxLength {
		return false
	}
	common := uint8(inName)
	for i := range len(s) {
		common &= classes[s[i]]
	}
	return common != 0 && classes[s[0]]&classes[s[len(s)-1]]&alphanumeric != 0
}

func validSubdomain(s string) bool {
	if s == "" || len(s) > validation.DNS1123SubdomainMaxLength {
		return false
	}
	for i := range len(s) {
		c := s[i]
		if classes[c]&lowerOrDigit != 0 {
			continue
		}
		if i == 0 || i == len(s)-1 {
			return false
		}
		joins := c == '.' && classes[s[i-1]]&classes[s[i+1]]&lowerOrDigit != 0
		if c != '-' && !joins {
			return false
		}
	}
	return true
}
