package admit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/match"
)

// An amountCheck judges one entry of a resource list.
type amountCheck func(corev1.ResourceName, resource.Quantity) *field.Error

// quantities rounds the amounts up to thousandths and checks them. It replaces
// *list with a copy if rounding changes any.
func quantities(list *corev1.ResourceList, check amountCheck) (changed bool, err *field.Error) {
	err = eachEntry(*list, func(name corev1.ResourceName, amount resource.Quantity) *field.Error {
		if exact := amount.RoundUp(resource.Milli); !exact {
			put(list, &changed, name, amount)
		}
		return check(name, amount)
	})
	return changed, err
}

// containerResources rounds and checks r, and requests what is only limited.
// It may set the fields of r, but does not write through them.
func containerResources(r *corev1.ResourceRequirements) (changed bool, err *field.Error) {
	var seen kinds
	rounded, err := quantities(&r.Limits, seen.checkContainerAmount)
	if err != nil {
		return false, under(err, "limits")
	}
	paired := 0
	owned, err := quantities(&r.Requests, func(name corev1.ResourceName, request resource.Quantity) *field.Error {
		err := seen.checkContainerAmount(name, request)
		if limit, ok := r.Limits[name]; ok && err == nil {
			paired++
			return checkWithinLimit(name, request, limit)
		}
		return err
	})
	if err != nil {
		return false, under(err, "requests")
	}
	if paired < len(r.Limits) {
		fill(&r.Requests, &owned, r.Limits, func(corev1.ResourceName) bool { return true })
	}
	return rounded || owned, seen.check()
}

// fill gives *list the wanted entries of from that it lacks.
func fill(list *corev1.ResourceList, owned *bool, from corev1.ResourceList, wanted func(corev1.ResourceName) bool) {
	for name, amount := range from {
		if _, ok := (*list)[name]; !ok && wanted(name) {
			put(list, owned, name, amount)
		}
	}
}

func overhead(spec *corev1.PodSpec) *field.Error {
	var seen kinds
	_, err := quantities(&spec.Overhead, seen.checkContainerAmount)
	if err == nil {
		err = seen.check()
	}
	return under(err, "overhead")
}

// kinds notes what a set of requests and limits holds.
type kinds struct{ compute, hugePages bool }

func (k *kinds) check() *field.Error {
	if k.hugePages && !k.compute {
		return forbidden("", "huge pages need cpu or memory beside them")
	}
	return nil
}

func (k *kinds) checkContainerAmount(name corev1.ResourceName, amount resource.Quantity) *field.Error {
	if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
		k.compute = true
		return checkSign(amount)
	}
	if err := checkContainerResourceName(name); err != nil {
		return err
	}
	if hugePages(name) {
		k.hugePages = true
		if !wholePages(name, amount) {
			return badAmount(amount, "must be a whole number of pages")
		}
	}
	return checkAmount(name, amount)
}

func checkContainerResourceName(name corev1.ResourceName) *field.Error {
	if err := checkKey(string(name)); err != nil {
		return err
	}
	switch {
	case strings.Contains(string(name), "/"):
		if !native(name) && !extended(name) {
			return invalid("", string(name), "is not a valid name for an extended resource")
		}
	case name != corev1.ResourceEphemeralStorage && !hugePages(name):
		return invalid("", string(name), "must be cpu, memory, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME")
	}
	return nil
}

func checkAmount(name corev1.ResourceName, amount resource.Quantity) *field.Error {
	if countable(name) && amount.MilliValue()%1000 != 0 {
		return badAmount(amount, "must be a whole number")
	}
	return checkSign(amount)
}

func checkSign(amount resource.Quantity) *field.Error {
	if amount.Sign() < 0 {
		return badAmount(amount, "must not be negative")
	}
	return nil
}

func checkWithinLimit(name corev1.ResourceName, request, limit resource.Quantity) *field.Error {
	switch order := request.Cmp(limit); {
	case order > 0:
		return badAmount(request, "must not be above the limit of "+limit.String())
	case order < 0 && (!native(name) || hugePages(name)):
		return badAmount(request, "must equal the limit of "+limit.String())
	}
	return nil
}

func badAmount(amount resource.Quantity, why string) *field.Error {
	return invalid("", amount.String(), why)
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func wholePages(name corev1.ResourceName, amount resource.Quantity) bool {
	size, err := resource.ParseQuantity(string(name[len(corev1.ResourceHugePagesPrefix):]))
	return err == nil && size.Value() > 0 && size.MilliValue()%1000 == 0 && amount.Value()%size.Value() == 0
}

func native(name corev1.ResourceName) bool {
	return !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// extended reports whether name is a vendor's resource. It must stay a valid
// key behind the prefix that quotas give it.
func extended(name corev1.ResourceName) bool {
	const quota = corev1.DefaultResourceRequestsPrefix
	s := string(name)
	return !native(name) && !strings.HasPrefix(s, quota) && match.ValidKey(s) &&
		len(quota)+strings.IndexByte(s, '/') <= validation.DNS1123SubdomainMaxLength
}

func countable(name corev1.ResourceName) bool {
	return name == corev1.ResourcePods || extended(name)
}
