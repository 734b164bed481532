package volumes

import "github.com/podfit/podfit/internal/store"

// Require stores a CSIDriver with preventPodSchedulingIfMissing, which this module's
// k8s.io/api cannot say.
func Require(s *store.Store, name string) {
	Drivers.Put(s, store.Key{Name: name}, driver{required: true})
}
