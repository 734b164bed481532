package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/pool"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// The errors that package fit exports.
var (
	ErrUnsupportedKind = errors.New("unsupported kind")
	ErrUnknownNode     = errors.New("unknown node")
	ErrStaleCheckpoint = errors.New("stale checkpoint")
)

// A State is a store with its configuration, its lock and the memory of its
// queries. The zero value is empty, with the default profile. It is safe for
// concurrent use.
type State struct {
	mu       sync.RWMutex
	config   atomic.Pointer[Config] // nil for the default
	store    store.Store
	replicas int // nameless pods placed so far

	labels    match.Labels // scratch for Place
	queries   pool.Pool[rule.Query]
	peakWords int // the most slots that queries may have grown for
}

// ForkInto makes an unused State an independent copy of s.
func (s *State) ForkInto(fork *State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fork.config.Store(s.config.Load())
	fork.store, fork.replicas = s.store.Fork(), s.replicas
}

// Read calls read under the read lock.
func (s *State) Read(read func(*store.Store)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	read(&s.store)
}

// Write calls write under the write lock.
func (s *State) Write(write func(*store.Store) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := write(&s.store)
	// Whenever the slots have halved, the scratch memory grown for them goes too.
	words := s.store.Words()
	if words < s.peakWords/2 {
		s.queries.Drop()
		s.peakWords = 0
	}
	s.peakWords = max(s.peakWords, words)
	return err
}

// Set is fit.Cluster.Set.
func (s *State) Set(object runtime.Object) error {
	o, err := s.identify(object)
	if err != nil {
		return err
	}
	put, err := o.kind.Read(object, o.manifest)
	if err == nil {
		err = s.Write(func(st *store.Store) error { return put(st, o.key) })
	}
	return o.wrap(err)
}

// Delete is fit.Cluster.Delete.
func (s *State) Delete(object runtime.Object) error {
	o, err := s.identify(object)
	if err != nil {
		return err
	}
	return s.Write(func(st *store.Store) error {
		o.kind.Delete(st, o.key, o.uid)
		return nil
	})
}

// Has is fit.Cluster.Has.
func (s *State) Has(object runtime.Object) (has bool) {
	if o, err := s.identify(object); err == nil {
		s.Read(func(st *store.Store) { has = o.kind.Has(st, o.key) })
	}
	return has
}

// An identity says which object one is.
type identity struct {
	kind     *store.Kind
	key      store.Key
	uid      types.UID
	manifest bool
}

func (s *State) identify(object runtime.Object) (identity, error) {
	if object == nil {
		return identity{}, errors.New("the object is nil")
	}
	var kind *store.Kind
	value, c := reflect.ValueOf(object), s.Config()
	if i := slices.IndexFunc(Kinds, func(k *store.Kind) bool { return k.Type == value.Type() }); i >= 0 {
		kind = Kinds[i]
	}
	if len(c.Plugins) > 0 && (kind == &podKind || kind == &nodeKind || c.Plugins.Read(object)) {
		kind = withPlugins(c.Plugins, kind, object)
	}
	meta, named := object.(metav1.Object)
	switch {
	case kind == nil || !named || value.Kind() != reflect.Pointer:
		return identity{}, fmt.Errorf("%w: %T", ErrUnsupportedKind, object)
	case value.IsNil():
		return identity{}, fmt.Errorf("the %s is nil", kind.Name())
	}
	o := identityOf(kind, meta, c.Origin)
	if o.key.Name == "" {
		return o, o.wrap(errors.New("metadata.name is empty"))
	}
	return o, nil
}

func identityOf(kind *store.Kind, object metav1.Object, origin Origin) identity {
	o := identity{kind, store.Key{Name: object.GetName()}, object.GetUID(), origin.IsManifest(object)}
	if kind.Scope == store.Namespaced {
		if o.key.Namespace = object.GetNamespace(); o.key.Namespace == "" && o.manifest {
			o.key.Namespace = metav1.NamespaceDefault
		}
	}
	return o
}

// wrap names the object in an error, unless that is nil.
func (o *identity) wrap(err error) error {
	if err == nil {
		return nil
	}
	name := o.key.Name
	if o.key.Namespace != "" {
		name = o.key.String()
	}
	return fmt.Errorf("%s %q: %w", o.kind.Name(), name, err)
}

// sameUID takes an empty UID to match any.
func sameUID(a, b types.UID) bool { return a == b || a == "" || b == "" }

// resize tells the rules if the number of slots has changed.
func resize(s *store.Store, wordsBefore int) {
	for i := 0; i < len(data) && s.Words() != wordsBefore; i++ {
		if data[i].Resize != nil {
			data[i].Resize(s)
		}
	}
}
