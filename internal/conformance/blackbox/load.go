package blackbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	policyinformers "k8s.io/client-go/informers/policy/v1"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
)

// decode leaves out the kinds that this release does not have.
func decode(texts []json.RawMessage) ([]runtime.Object, error) {
	var objects []runtime.Object
	for _, text := range texts {
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(text, nil, nil)
		if err == nil {
			objects = append(objects, object)
		} else if !runtime.IsNotRegisteredError(err) {
			return nil, err
		}
	}
	return objects, nil
}

// Load gives the scheduler its cluster, once. Nodes go straight to its cache, in
// the order given, since that decides the sizes of images. So do bound pods.
func (s *Scheduler) Load(objects ...runtime.Object) error {
	for _, object := range objects {
		var err error
		switch o := object.(type) {
		case *corev1.Node:
			s.Cache.AddNode(logr.Discard(), o)
		case *corev1.Pod:
			switch {
			case o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed:
			case o.Spec.NodeName != "":
				err = s.Cache.AddPod(logr.Discard(), o)
			default:
				pending := *o
				pending.Spec.SchedulerName = cmp.Or(o.Spec.SchedulerName, corev1.DefaultSchedulerName)
				err = s.client.Tracker().Add(&pending)
			}
		default:
			err = s.client.Tracker().Add(o)
		}
		if err != nil {
			return err
		}
	}
	s.informers.Start(s.ctx.Done())
	// Upstream's own waits look every 100 ms. Given a context that is done, they look once.
	done, cancel := context.WithCancel(s.ctx)
	cancel()
	err := wait.PollUntilContextTimeout(s.ctx, 200*time.Microsecond, time.Minute, true, func(context.Context) (bool, error) {
		listed := slices.Collect(maps.Values(s.informers.WaitForCacheSync(done.Done())))
		return !slices.Contains(listed, false) && s.WaitForHandlersSync(done) == nil && s.handlers.synced(), nil
	})
	return errors.Join(err, s.Cache.UpdateSnapshot(logr.Discard(), s.snapshot()))
}

func (s *Scheduler) snapshot() *cache.Snapshot {
	return s.Profiles[s.config.Profiles[0].SchedulerName].SnapshotSharedLister().(*cache.Snapshot)
}

// handlers are those that plugins add to informers and the scheduler does not wait for.
type handlers []toolscache.ResourceEventHandlerRegistration

func (h handlers) synced() bool {
	return !slices.ContainsFunc(h, func(r toolscache.ResourceEventHandlerRegistration) bool { return !r.HasSynced() })
}

// watch puts its own informers in a factory, for the kinds of which a plugin
// keeps a cache or takes the first that will do.
func (h *handlers) watch(factory informers.SharedInformerFactory) {
	type namespaced func(kubernetes.Interface, string, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer
	volumes := func(c kubernetes.Interface, _ string, d time.Duration, i toolscache.Indexers) toolscache.SharedIndexInformer {
		return coreinformers.NewPersistentVolumeInformer(c, d, i)
	}
	for kind, create := range map[runtime.Object]namespaced{
		&corev1.PersistentVolume{}:      volumes,
		&corev1.PersistentVolumeClaim{}: coreinformers.NewPersistentVolumeClaimInformer,
		&storagev1.CSIStorageCapacity{}: storageinformers.NewCSIStorageCapacityInformer,
		&policyv1.PodDisruptionBudget{}: policyinformers.NewPodDisruptionBudgetInformer,
	} {
		factory.InformerFor(kind, func(client kubernetes.Interface, _ time.Duration) toolscache.SharedIndexInformer {
			return informer{create(client, "", 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}), h}
		})
	}
}

// An informer notes its handlers, and lists by name where upstream's lists as a map does.
type informer struct {
	toolscache.SharedIndexInformer
	handlers *handlers
}

func (i informer) AddEventHandler(h toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	registration, err := i.SharedIndexInformer.AddEventHandler(h)
	*i.handlers = append(*i.handlers, registration)
	return registration, err
}

func (i informer) GetIndexer() toolscache.Indexer { return sorted{i.SharedIndexInformer.GetIndexer()} }

type sorted struct{ toolscache.Indexer }

func (s sorted) List() []any { return byName(s.Indexer.List()) }

func (s sorted) ByIndex(index, value string) ([]any, error) {
	objects, err := s.Indexer.ByIndex(index, value)
	return byName(objects), err
}

func byName(objects []any) []any {
	key := func(object any) string { return toolscache.MetaObjectToName(object.(metav1.Object)).String() }
	return slices.SortedFunc(slices.Values(objects), func(a, b any) int { return cmp.Compare(key(a), key(b)) })
}
