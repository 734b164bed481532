package admit

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/match"
)

// Upstream's validators use regular expressions, so they are asked only for the
// text of an error.

func checkKey(key string) *field.Error {
	if match.ValidKey(key) {
		return nil
	}
	return malformed(key, validation.IsQualifiedName)
}

func checkValue(value string) *field.Error {
	if match.ValidValue(value) {
		return nil
	}
	return malformed(value, validation.IsValidLabelValue)
}

func checkNamespace(name string) *field.Error {
	if len(name) <= validation.DNS1123LabelMaxLength && !strings.Contains(name, ".") && subdomain(name) {
		return nil
	}
	return malformed(name, validation.IsDNS1123Label)
}

func checkNodeName(name string) *field.Error {
	if subdomain(name) {
		return nil
	}
	return malformed(name, validation.IsDNS1123Subdomain)
}

// subdomain reports whether name is a DNS subdomain, as the prefix of a key must be.
func subdomain(name string) bool {
	return match.ValidKey(name + "/x")
}

func malformed(text string, reasons func(string) []string) *field.Error {
	return invalid("", text, strings.Join(reasons(text), "; "))
}

func checkLabels(labels map[string]string) *field.Error {
	return eachEntry(labels, func(key, value string) *field.Error {
		if err := checkKey(key); err != nil {
			return err
		}
		return checkValue(value)
	})
}

func checkStrings(name string, list []string, check func(string) *field.Error) *field.Error {
	return each(name, list, func(s *string) *field.Error { return check(*s) })
}
