package index

import "github.com/podfit/podfit/internal/match"

// A namespaceEntry lasts as long as the Namespace object or any of its pods.
type namespaceEntry struct {
	labels *match.Labels // nil while the object is unknown
	pods   int
}

// Namespace returns the labels of a namespace, or nil if it is unknown.
func (x *Index) Namespace(name string) *match.Labels {
	if entry := x.namespaces.Get(name); entry != nil {
		return entry.labels
	}
	return nil
}

// PutNamespace keeps the labels of a namespace, or with nil forgets them.
func (x *Index) PutNamespace(name string, labels *match.Labels) {
	id, _ := x.namespaces.Intern(name)
	if labels != nil {
		x.namespaceLabels.Set(id, *labels, name)
	} else if x.namespaces.At(id).labels != nil {
		x.namespaceLabels.Delete(id)
	}
	x.namespaces.Edit(id).labels = labels
	x.releaseNamespace(id)
}

func (x *Index) releaseNamespace(id int) {
	if entry := x.namespaces.At(id); entry.labels == nil && entry.pods == 0 {
		x.namespaces.Delete(id)
	}
}
