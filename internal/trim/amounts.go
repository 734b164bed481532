package trim

import (
	"encoding/binary"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// To encode a list of resources costs more than all the rest of a pod. Most lists have only
// these, and are written as numbers: a byte that says which are there, and each in thousandths.
var usual = [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// binarySuffix is added to the bit of a resource whose amount is spelt like 4Gi.
const binarySuffix = len(usual)

// TakeAmounts moves the usual lists of resources from the containers of a trimmed spec to the
// end of b. It reports whether those were all of its lists.
func TakeAmounts(b []byte, spec *corev1.PodSpec) (_ []byte, all bool) {
	all = len(spec.Overhead) == 0 && spec.Resources == nil
	eachList(spec, func(list *corev1.ResourceList) {
		start, taken := len(b), false
		if b, taken = appendList(b, *list); taken {
			*list = nil
		} else {
			b, all = append(b[:start], 0), false
		}
	})
	return b, all
}

func appendList(b []byte, list corev1.ResourceList) (_ []byte, whole bool) {
	head, left := len(b), len(list)
	b = append(b, 0)
	for i := 0; i < len(usual) && left > 0; i++ {
		q, ok := list[usual[i]]
		if !ok {
			continue
		}
		if math.Abs(q.AsApproximateFloat64()) > math.MaxInt64/2000 {
			return b, false
		}
		thousandths := q.MilliValue()
		if q.Cmp(*resource.NewMilliQuantity(thousandths, q.Format)) != 0 {
			return b, false
		}
		if b[head] |= 1 << i; q.Format == resource.BinarySI && thousandths != 0 && thousandths%(1024*1000) == 0 {
			b[head] |= 1 << (binarySuffix + i)
		}
		b, left = binary.AppendVarint(b, thousandths), left-1
	}
	return b, left == 0
}

// RestoreAmounts undoes TakeAmounts, given what that appended.
func RestoreAmounts(b []byte, spec *corev1.PodSpec) {
	eachList(spec, func(list *corev1.ResourceList) {
		head := b[0]
		if b = b[1:]; head != 0 {
			*list = corev1.ResourceList{}
		}
		for i, name := range usual {
			if head>>i&1 == 0 {
				continue
			}
			thousandths, n := binary.Varint(b)
			format := resource.DecimalSI
			if b = b[n:]; head>>(binarySuffix+i)&1 != 0 {
				format = resource.BinarySI
			}
			(*list)[name] = resource.MustParse(resource.NewMilliQuantity(thousandths, format).String()) // as the API would give it
		}
	})
}

func eachList(spec *corev1.PodSpec, visit func(*corev1.ResourceList)) {
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			visit(&containers[i].Resources.Requests)
			visit(&containers[i].Resources.Limits)
		}
	}
}
