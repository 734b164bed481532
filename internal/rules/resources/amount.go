// Package resources holds the rule of resource fit and the two resource
// scores: what a pod requests, and what each node has left.
package resources

import (
	"errors"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/match"
)

// Upstream wraps around in silence where these are returned.
var (
	errTooLarge = errors.New("is beyond the range of a 64-bit integer")
	errNegative = errors.New("is negative")
)

const billion = 1_000_000_000

// An exact is a quantity that sums without rounding, as upstream rounds only
// the total. The zero value is an absent one.
type exact struct {
	whole uint64 // saturates just past math.MaxInt64
	nanos uint32
	set   bool
}

func exactOf(q *resource.Quantity) (exact, error) {
	if q.Sign() < 0 {
		return exact{}, errNegative
	}
	if n, ok := q.AsInt64(); ok {
		return exact{whole: uint64(n), set: true}, nil
	}
	// Take the finest scale that fits.
	switch size := q.AsApproximateFloat64(); {
	case q.IsZero():
		return exact{set: true}, nil
	case size < 9e9:
		n := uint64(q.ScaledValue(resource.Nano))
		return exact{n / billion, uint32(n % billion), true}, nil
	case size < 9e15:
		n := uint64(q.MilliValue())
		return exact{n / 1000, uint32(n%1000) * 1e6, true}, nil
	case size < 9e18 || size < 1e19 && q.CmpInt64(math.MaxInt64) <= 0:
		return exact{whole: uint64(q.Value()), set: true}, nil
	}
	return exact{}, errTooLarge
}

func (a exact) plus(b exact) exact {
	const past = 1 << 63
	sum := exact{a.whole + b.whole, a.nanos + b.nanos, a.set || b.set}
	if sum.nanos >= billion {
		sum.whole, sum.nanos = sum.whole+1, sum.nanos-billion
	}
	if a.whole|b.whole|sum.whole >= past {
		sum.whole = past
	}
	return sum
}

func (a exact) max(b exact) exact {
	if !a.set || b.whole > a.whole || b.whole == a.whole && b.nanos > a.nanos {
		return b
	}
	return a
}

// or returns a, or b if a is absent.
func (a exact) or(b exact) exact {
	if a.set {
		return a
	}
	return b
}

// round rounds up to the unit that the scheduler counts the resource in.
func (a exact) round(name corev1.ResourceName) (int64, error) {
	n := a.whole + uint64(min(a.nanos, 1))
	if name == corev1.ResourceCPU {
		n = min(a.whole, math.MaxInt64/1000+1)*1000 + uint64(a.nanos+999_999)/1e6
	}
	if n > math.MaxInt64 {
		return 0, errTooLarge
	}
	return int64(n), nil
}

// An Amount is so much of a resource, in millicores for cpu and otherwise in
// whole units. It is a plain value.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// Quantity returns the amount as the API writes it.
func (a Amount) Quantity() resource.Quantity {
	switch {
	case a.Name == corev1.ResourceCPU:
		return *resource.NewMilliQuantity(a.Value, resource.DecimalSI)
	case a.Name == corev1.ResourceMemory, a.Name == corev1.ResourceEphemeralStorage, isHugePages(a.Name):
		return *resource.NewQuantity(a.Value, resource.BinarySI)
	}
	return *resource.NewQuantity(a.Value, resource.DecimalSI)
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func isNative(name corev1.ResourceName) bool {
	return strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// IsExtended reports whether a resource is a third party's, such as a GPU.
func IsExtended(name corev1.ResourceName) bool {
	const quota = corev1.DefaultResourceRequestsPrefix // the name must stay valid behind this
	slash := strings.IndexByte(string(name), '/')
	return slash >= 0 && slash+len(quota) <= 253 && !isNative(name) &&
		!strings.HasPrefix(string(name), quota) && match.ValidKey(string(name))
}

// isOther reports whether the scheduler counts a resource besides cpu, memory
// and pods.
func isOther(name corev1.ResourceName) bool {
	return name == corev1.ResourceEphemeralStorage || isHugePages(name) || isNative(name) ||
		strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) || IsExtended(name)
}
