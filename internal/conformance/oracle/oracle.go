// Package oracle runs the real kube-scheduler in process, with no API server,
// for differential tests and benchmarks.
package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Upstream logs every malformed object, and the tests feed it many.
func init() { klog.SetLogger(logr.Discard()) }

// Scheduler is a kube-scheduler and the cluster it sees. It comes from New, and
// keeps the objects it is given. Feature gates belong to the process, so all
// Schedulers together are for one goroutine at a time.
type Scheduler struct {
	// Cache holds the nodes and bound pods. Load replaces it.
	Cache cache.Cache
	// Snapshot is what the plugins read.
	Snapshot *cache.Snapshot
	// Framework runs the profile's plugins.
	Framework framework.Framework

	config    Config
	ctx       context.Context
	stop      context.CancelFunc
	stopCache context.CancelFunc
	upstream  *scheduler.Scheduler
	informers informers.SharedInformerFactory
	filled    map[toolscache.Store]bool
	filters   []filter
	nominated nominator
	trials    trials
}

// New builds a scheduler with an empty cluster. Close it when done.
func New(c Config) (*Scheduler, error) {
	s := &Scheduler{config: c, Snapshot: cache.NewEmptySnapshot(), stopCache: func() {}, filled: map[toolscache.Store]bool{}}
	if err := s.setGates(); err != nil {
		return nil, err
	}
	profile, err := upstreamProfile(c)
	if err != nil {
		return nil, err
	}
	options := []scheduler.Option{scheduler.WithProfiles(profile), scheduler.WithNodeInfoSnapshot(s.Snapshot)}
	if !c.Sample {
		options = append(options, scheduler.WithPercentageOfNodesToScore(new(int32(100))))
	}
	if c.Parallelism > 0 {
		options = append(options, scheduler.WithParallelism(c.Parallelism))
	}
	// The informers never start: every lister and volume cache reads their stores directly.
	client := fake.NewSimpleClientset()
	s.informers = informers.NewSharedInformerFactory(client, 0)
	if c.Ordered {
		listByName(s.informers)
	}
	s.ctx, s.stop = context.WithCancel(klog.NewContext(context.Background(), logr.Discard()))
	recorder := func(string) events.EventRecorderLogger { return &events.FakeRecorder{} }
	if s.upstream, err = scheduler.New(s.ctx, client, s.informers, nil, recorder, options...); err != nil {
		s.stop()
		return nil, err
	}
	s.Cache, s.Framework = s.upstream.Cache, s.upstream.Profiles[profile.SchedulerName]
	s.filters = filtersOf(s.Framework)
	s.nominated.reset()
	s.trials.sample = c.Sample
	s.Framework.SetPodNominator(&s.nominated)
	s.trials.watch(s.Framework)
	return s, nil
}

// Close stops the scheduler's goroutines.
func (s *Scheduler) Close() {
	s.stop()
	s.upstream.SchedulingQueue.Close()
}

// Context is the silent context to pass to the Framework.
func (s *Scheduler) Context() context.Context { return s.ctx }

func (s *Scheduler) setGates() error {
	return errors.Join(
		setGate(features.TaintTolerationComparisonOperators, s.config.Profile.ComparisonTolerations),
		setGate(features.InterPodAffinityHostnameFastPath, s.config.HostnameFastPath))
}

// Load replaces the whole cluster, with a fresh Cache and Snapshot.
func (s *Scheduler) Load(objects ...runtime.Object) error {
	s.stopCache()
	var ctx context.Context
	ctx, s.stopCache = context.WithCancel(s.ctx)
	s.Cache = cache.New(ctx, nil, false, false)
	s.upstream.Cache = s.Cache
	*s.Snapshot = *cache.NewEmptySnapshot()
	for store := range s.filled {
		if err := store.Replace(nil, ""); err != nil {
			return err
		}
	}
	clear(s.filled)
	s.nominated.reset()
	// An image has the size that the first node to report it gives.
	nodeName := func(object runtime.Object) string {
		if node, ok := object.(*corev1.Node); ok {
			return node.Name
		}
		return "\xff"
	}
	if s.config.Ordered {
		objects = slices.Clone(objects)
		slices.SortStableFunc(objects, func(a, b runtime.Object) int { return strings.Compare(nodeName(a), nodeName(b)) })
	}
	return s.Add(objects...)
}

// Add adds objects that the cluster does not hold yet, and updates the Snapshot.
// Pods need UIDs; finished ones are left out, and pending ones unless they are nominated.
func (s *Scheduler) Add(objects ...runtime.Object) error {
	if err := s.setGates(); err != nil {
		return err
	}
	for _, object := range objects {
		if err := s.add(object); err != nil {
			return err
		}
	}
	return s.Cache.UpdateSnapshot(logr.Discard(), s.Snapshot)
}

// Remove removes a bound pod, and updates the Snapshot.
func (s *Scheduler) Remove(pod *corev1.Pod) error {
	if err := s.setGates(); err != nil {
		return err
	}
	if err := s.Cache.RemovePod(logr.Discard(), pod); err != nil {
		return err
	}
	return s.Cache.UpdateSnapshot(logr.Discard(), s.Snapshot)
}

func (s *Scheduler) add(object runtime.Object) error {
	var informer toolscache.SharedIndexInformer
	switch o := object.(type) {
	case *corev1.Node:
		s.Cache.AddNode(logr.Discard(), o)
		return nil
	case *corev1.Pod:
		if o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
			return nil
		}
		if o.Spec.NodeName == "" {
			s.nominate(o)
			return nil
		}
		return s.Cache.AddPod(logr.Discard(), o)
	case *corev1.Namespace:
		informer = s.informers.Core().V1().Namespaces().Informer()
	case *corev1.Service:
		informer = s.informers.Core().V1().Services().Informer()
	case *corev1.ReplicationController:
		informer = s.informers.Core().V1().ReplicationControllers().Informer()
	case *corev1.PersistentVolume:
		informer = s.informers.Core().V1().PersistentVolumes().Informer()
	case *corev1.PersistentVolumeClaim:
		informer = s.informers.Core().V1().PersistentVolumeClaims().Informer()
	case *appsv1.ReplicaSet:
		informer = s.informers.Apps().V1().ReplicaSets().Informer()
	case *appsv1.StatefulSet:
		informer = s.informers.Apps().V1().StatefulSets().Informer()
	case *storagev1.StorageClass:
		informer = s.informers.Storage().V1().StorageClasses().Informer()
	case *storagev1.CSINode:
		informer = s.informers.Storage().V1().CSINodes().Informer()
	case *storagev1.CSIDriver:
		informer = s.informers.Storage().V1().CSIDrivers().Informer()
	case *storagev1.CSIStorageCapacity:
		informer = s.informers.Storage().V1().CSIStorageCapacities().Informer()
	case *storagev1.VolumeAttachment:
		informer = s.informers.Storage().V1().VolumeAttachments().Informer()
	case *policyv1.PodDisruptionBudget:
		informer = s.informers.Policy().V1().PodDisruptionBudgets().Informer()
	default:
		return fmt.Errorf("the scheduler does not read a %T", object)
	}
	s.filled[informer.GetStore()] = true
	return informer.GetStore().Add(object)
}

// SchedulePod runs upstream's scheduling algorithm on the Snapshot and binds nothing.
// When no node fits, the error is a *framework.FitError.
func (s *Scheduler) SchedulePod(pod *corev1.Pod) (scheduler.ScheduleResult, error) {
	return s.schedulePod(framework.NewCycleState(), pod)
}

func (s *Scheduler) schedulePod(state fwk.CycleState, pod *corev1.Pod) (scheduler.ScheduleResult, error) {
	queued := &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}}
	return s.upstream.SchedulePod(s.ctx, s.Framework, state, queued)
}
