package fit

import (
	"slices"

	"github.com/podfit/podfit/internal/store"
)

// Withhold says that the Cluster may lack objects of a kind, such as
// "PersistentVolumeClaim", as when the caller may not list them. With false it
// takes that back. Meanwhile the answers that depend on the kind are Unchecked,
// and no pod is refused because such an object seems not to exist.
func (c *Cluster) Withhold(kind string, withheld bool) {
	_ = c.engine().Write(func(s *store.Store) error { // fails only if this function does
		s.Withheld = slices.DeleteFunc(slices.Clone(s.Withheld), func(k string) bool { return k == kind })
		if withheld {
			s.Withheld = append(s.Withheld, kind)
			slices.Sort(s.Withheld)
		}
		return nil
	})
}

// Withheld returns the kinds that [Cluster.Withhold] has named, sorted.
func (s *state) Withheld() (kinds []string) {
	s.engine().Read(func(s *store.Store) { kinds = slices.Clone(s.Withheld) })
	return kinds
}
