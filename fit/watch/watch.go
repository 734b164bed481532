// Package watch keeps a [fit.Cluster] current from client-go's informers, or from
// controller-runtime's cache.
//
// It watches every kind that podfit reads, with those of fit/dra if the Cluster has
// that plugin, which needs the verbs list and watch. Other plugins' kinds are for
// the caller to feed. A kind that the server lacks or forbids is withheld: see [Feed.Missing].
// An object that the Cluster refuses is left out, and logged as client-go logs
// its own errors.
package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/kinds"
)

const poll = 50 * time.Millisecond

// A Feed carries the events of informers to a Cluster. It comes from Informers or
// Cache, and is safe for concurrent use.
type Feed struct {
	cluster *fit.Cluster
	synced  map[*kinds.Kind]cache.InformerSynced

	mu      sync.Mutex
	missing map[*kinds.Kind]error
	failure error // the last of any other sort
}

// An Informer is what a Feed needs of client-go's and controller-runtime's.
type Informer interface {
	AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error)
}

// Informers feeds a cluster from an informers.SharedInformerFactory. Call it
// before the factory's Start, since it sets the informers' watch error handlers.
// A kind that is missing is taken up as soon as the server allows it.
func Informers[I interface {
	Informer() cache.SharedIndexInformer
}](cluster *fit.Cluster, factory interface {
	ForResource(schema.GroupVersionResource) (I, error)
}) (*Feed, error) {
	return newFeed(cluster, func(f *Feed, k *kinds.Kind) error {
		generic, err := factory.ForResource(k.GroupVersion().WithResource(k.Resource))
		if err != nil {
			return err
		}
		synced, err := f.subscribe(k, generic.Informer())
		if err != nil {
			return err
		}
		// This fails for an informer that its owner has started, and so has seen to.
		_ = generic.Informer().SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
			f.failed(ctx, k, r, synced, err)
		})
		return nil
	})
}

func newFeed(cluster *fit.Cluster, connect func(*Feed, *kinds.Kind) error) (*Feed, error) {
	if cluster == nil {
		return nil, errors.New("the cluster is nil")
	}
	f := &Feed{cluster: cluster, synced: map[*kinds.Kind]cache.InformerSynced{}, missing: map[*kinds.Kind]error{}}
	trial := cluster.Simulate()
	for _, k := range kinds.All {
		if errors.Is(trial.Delete(k.New()), fit.ErrUnsupportedKind) {
			continue
		}
		if err := connect(f, k); err != nil {
			return nil, fmt.Errorf("watching %s: %w", k.Resource, err)
		}
	}
	return f, nil
}

// subscribe returns a function that says when the first listing has reached the
// Cluster, and not just the informer.
func (f *Feed) subscribe(k *kinds.Kind, informer Informer) (cache.InformerSynced, error) {
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { apply(f.cluster.Set, object) },
		UpdateFunc: func(_, object any) { apply(f.cluster.Set, object) },
		DeleteFunc: func(object any) {
			// A deletion that the watch missed comes as a tombstone around the last known state.
			if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
				object = tombstone.Obj
			}
			apply(f.cluster.Delete, object)
		},
	})
	if err != nil {
		return nil, err
	}
	f.synced[k] = registration.HasSynced
	return registration.HasSynced, nil
}

func apply(change func(runtime.Object) error, object any) {
	typed, _ := object.(runtime.Object) // the Cluster refuses nil
	if err := change(typed); err != nil {
		utilruntime.HandleError(fmt.Errorf("podfit skips an event: %w", err))
	}
}

// failed handles an informer's failure to list or to watch, which it will retry.
func (f *Feed) failed(ctx context.Context, k *kinds.Kind, r *cache.Reflector, synced cache.InformerSynced, err error) {
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		f.mu.Lock()
		f.failure = err
		f.mu.Unlock()
		cache.DefaultWatchErrorHandler(ctx, r, err)
	} else if version, had := r.LastSyncResourceVersion(), synced(); f.setMissing(k, err) {
		go func() { // informers tell nobody when they recover
			if wait.PollUntilContextCancel(ctx, 10*poll, false, func(context.Context) (bool, error) {
				return synced() && (!had || r.LastSyncResourceVersion() != version), nil
			}) == nil {
				f.setMissing(k, nil)
			}
		}()
	}
}

// setMissing notes why a kind is missing, or with nil that it is not. It reports
// whether that is news.
func (f *Feed) setMissing(k *kinds.Kind, why error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if (f.missing[k] != nil) == (why != nil) {
		return false
	}
	if delete(f.missing, k); why != nil {
		f.missing[k] = fmt.Errorf("cannot read %s: %w", k.Resource, why)
		utilruntime.HandleError(fmt.Errorf("podfit %w", f.missing[k]))
	}
	f.cluster.Withhold(k.Kind, why != nil)
	return true
}

// Wait returns once the Cluster has the first listing of each kind that is not
// missing. It fails if nodes or pods are missing, or if ctx ends. Use it in place
// of a factory's WaitForCacheSync, which waits for ever for a missing kind.
func (f *Feed) Wait(ctx context.Context) error {
	err := wait.PollUntilContextCancel(ctx, poll, true, func(context.Context) (bool, error) {
		f.mu.Lock()
		missing := maps.Clone(f.missing)
		f.mu.Unlock()
		filled := true
		for _, k := range kinds.All {
			if missing[k] != nil && k.Essential() {
				return false, missing[k]
			}
			filled = filled && (missing[k] != nil || f.synced[k] == nil || f.synced[k]())
		}
		return filled, nil
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	if wait.Interrupted(err) && f.failure != nil {
		return fmt.Errorf("%w; the last failure: %w", err, f.failure)
	}
	return err
}

// Missing returns an error for each kind that the server now lacks or forbids, in
// order of their text. Such a kind is withheld from the Cluster, so the answers
// that need it are Unchecked.
func (f *Feed) Missing() []error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.missing), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
}

// Transform is a cache.TransformFunc that clears, in place, what podfit does not
// read: environments, arguments, most annotations and much of the status. Give it
// to informers.WithTransform or cache.Options.DefaultTransform, unless a plugin or
// other code needs those fields from the same cache. Other kinds pass unchanged.
func Transform(object any) (any, error) {
	typed, _ := object.(runtime.Object)
	if k := kinds.Of(typed); k != nil {
		k.Trim(typed)
	}
	return object, nil
}
