package store

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/cow"
)

// Lists is a Kind of which a namespace has a few objects, which are read
// together. Make one with NewLists. It is immutable.
type Lists[O NamedObject] struct {
	*Records[O]
	byNamespace *Table[cow.Map[string, []O]]
}

// A NamedObject is a pointer to one of the API's types.
type NamedObject interface {
	Object
	metav1.Object
}

// NewLists declares the kind O, given how to copy what is kept of an object. The
// copy must have the object's name.
func NewLists[O NamedObject](scope Scope, keep func(O) O) *Lists[O] {
	l := &Lists[O]{byNamespace: NewTable((*cow.Map[string, []O]).Fork)}
	l.Records = NewRecords(scope, func(object O, _ bool) (O, error) { return keep(object), nil }, l.index)
	return l
}

func (l *Lists[O]) index(s *Store, _ int, key Key, old, now *O) {
	list := slices.Clone(l.In(s, key.Namespace)) // forks and readers share the old one
	at, _ := slices.BinarySearchFunc(list, key.Name, func(o O, name string) int { return strings.Compare(o.GetName(), name) })
	if old != nil {
		list = slices.Delete(list, at, at+1)
	}
	if now != nil {
		list = slices.Insert(list, at, *now)
	}
	if len(list) == 0 {
		l.byNamespace.Edit(s).Put(key.Namespace, nil)
	} else {
		l.byNamespace.Edit(s).Put(key.Namespace, &list)
	}
}

// In returns the objects of a namespace, or for "" those that have none, sorted by
// name. Neither the list nor the objects ever change.
func (l *Lists[O]) In(s *Store, namespace string) []O {
	if list := l.byNamespace.In(s).Get(namespace); list != nil {
		return *list
	}
	return nil
}
