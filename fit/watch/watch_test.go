package watch_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/watch"
	"github.com/podfit/podfit/internal/kinds"
)

// A factory stands in for client-go's, which would bring the whole clientset
// into this module. Its informers are client-go's own.
type factory struct {
	sync.Mutex
	objects   map[string][]runtime.Object // by resource
	refusals  map[string]error
	watches   map[string]*apiwatch.RaceFreeFakeWatcher
	informers []cache.SharedIndexInformer
}

func newFactory(objects ...runtime.Object) *factory {
	f := &factory{objects: map[string][]runtime.Object{}, refusals: map[string]error{}, watches: map[string]*apiwatch.RaceFreeFakeWatcher{}}
	for _, object := range objects {
		resource := kinds.Of(object).Resource
		f.objects[resource] = append(f.objects[resource], object)
	}
	return f
}

type generic struct{ informer cache.SharedIndexInformer }

func (g generic) Informer() cache.SharedIndexInformer { return g.informer }

// lister is a ListWatch that cannot stream its list.
type lister struct{ *cache.ListWatch }

func (lister) IsWatchListSemanticsUnSupported() bool { return true }

func (f *factory) ForResource(asked schema.GroupVersionResource) (generic, error) {
	name := asked.Resource
	informer := cache.NewSharedIndexInformer(lister{&cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			f.Lock()
			defer f.Unlock()
			var list metav1.List
			for _, object := range f.objects[name] {
				list.Items = append(list.Items, runtime.RawExtension{Object: object})
			}
			return &list, f.refusals[name]
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (apiwatch.Interface, error) {
			f.Lock()
			defer f.Unlock()
			f.watches[name] = apiwatch.NewRaceFreeFake()
			return f.watches[name], nil
		},
	}}, nil, 0, nil)
	f.informers = append(f.informers, informer)
	return generic{informer}, nil
}

func (f *factory) GetInformer(_ context.Context, object runtime.Object, _ ...string) (cache.SharedIndexInformer, error) {
	g, err := f.ForResource(schema.GroupVersionResource{Resource: kinds.Of(object).Resource})
	return g.informer, err
}

func (f *factory) Start(stop <-chan struct{}) {
	for _, informer := range f.informers {
		go informer.Run(stop)
	}
}

func (f *factory) edit(change func()) {
	f.Lock()
	defer f.Unlock()
	change()
}

func start(t *testing.T, f *factory) (*fit.Cluster, *watch.Feed) {
	cluster := new(fit.Cluster)
	feed, err := watch.Informers(cluster, f)
	require.NoError(t, err)
	f.Start(t.Context().Done())
	return cluster, feed
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 5*time.Millisecond)
}

func node(name string) *corev1.Node {
	n := &corev1.Node{Name: name}
	n.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("9")}
	return n
}

// askAboutAClaim returns how many nodes take a pod with an unknown claim, and whether that is sure.
func askAboutAClaim(t *testing.T, cluster *fit.Cluster) (nodes int, sure bool) {
	pod, err := fit.Compile(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c"}}, Volumes: []corev1.Volume{{
		Name: "v", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
	}}}})
	require.NoError(t, err)
	var result fit.Result
	require.NoError(t, cluster.Filter(pod, &result))
	return result.Len(), result.Unchecked() == 0
}

var forbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))

func TestEventsAndTombstonesReachTheCluster(t *testing.T) {
	f := newFactory(node("a"), node("b"), node(""))
	cluster, feed := start(t, f)
	require.NoError(t, feed.Wait(t.Context()))
	require.Equal(t, []string{"a", "b"}, cluster.Nodes(), "and the nameless one stops nothing")
	require.Empty(t, feed.Missing())

	var events *apiwatch.RaceFreeFakeWatcher
	eventually(t, func() bool { f.edit(func() { events = f.watches["nodes"] }); return events != nil })
	cordoned := node("b")
	cordoned.Spec.Unschedulable = true
	events.Delete(node("a"))
	events.Modify(cordoned)
	eventually(t, func() bool { b, _ := cluster.Node("b"); return b.Spec.Unschedulable })
	require.Equal(t, []string{"b"}, cluster.Nodes())

	// b goes while the watch is down.
	f.edit(func() { f.objects["nodes"] = nil })
	events.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
	eventually(t, func() bool { return len(cluster.Nodes()) == 0 })
}

func TestAForbiddenKindIsWithheldUntilItIsAllowed(t *testing.T) {
	f := newFactory(node("a"))
	f.refusals["persistentvolumeclaims"], f.refusals["services"] = forbidden, apierrors.NewNotFound(schema.GroupResource{}, "")
	cluster, feed := start(t, f)
	require.NoError(t, feed.Wait(t.Context()))
	require.Len(t, feed.Missing(), 2)
	require.ErrorContains(t, feed.Missing()[0], "persistentvolumeclaims")
	nodes, sure := askAboutAClaim(t, cluster)
	require.True(t, nodes == 1 && !sure)

	f.edit(func() { clear(f.refusals) })
	eventually(t, func() bool { return len(feed.Missing()) == 0 })
	nodes, sure = askAboutAClaim(t, cluster)
	require.True(t, nodes == 0 && sure)
}

func TestDevicesAreWatchedOnlyForAClusterThatTakesThem(t *testing.T) {
	slice := &resourcev1.ResourceSlice{Name: "gpus"}
	plain := newFactory(slice)
	plain.refusals["resourceslices"] = forbidden
	_, feed := start(t, plain)
	require.NoError(t, feed.Wait(t.Context()))
	require.Empty(t, feed.Missing())

	var seen string
	cluster, err := fit.NewCluster(fit.WithPlugins(fit.Plugin{
		Name: "DynamicResources", Kinds: []runtime.Object{slice},
		Set: func(_ fit.State, o runtime.Object) error { seen = o.(metav1.Object).GetName(); return nil },
	}))
	require.NoError(t, err)
	f := newFactory(slice)
	feed, err = watch.Informers(cluster, f)
	require.NoError(t, err)
	f.Start(t.Context().Done())
	require.NoError(t, feed.Wait(t.Context()))
	require.Equal(t, "gpus", seen)
}

func TestWaitSaysWhyItGivesUp(t *testing.T) {
	f := newFactory()
	f.refusals["pods"] = forbidden
	_, feed := start(t, f)
	require.ErrorIs(t, feed.Wait(t.Context()), forbidden)

	f = newFactory()
	down := errors.New("connection refused")
	f.refusals["nodes"] = down
	_, feed = start(t, f)
	eventually(t, func() bool {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		return errors.Is(feed.Wait(ctx), down)
	})

	_, err := watch.Informers(nil, f)
	require.Error(t, err)
}

func TestCacheAsksOnlyForWhatMayBeListed(t *testing.T) {
	refusing := func(resource string) *rest.Config {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if path.Base(r.URL.Path) == resource {
				w.WriteHeader(http.StatusForbidden)
			}
		}))
		t.Cleanup(server.Close)
		return &rest.Config{Host: server.URL}
	}
	f, cluster := newFactory(node("a")), new(fit.Cluster)
	f.refusals["persistentvolumeclaims"] = forbidden
	feed, err := watch.Cache(t.Context(), cluster, f, refusing("persistentvolumeclaims"))
	require.NoError(t, err)
	f.Start(t.Context().Done())
	for _, informer := range f.informers {
		eventually(t, informer.HasSynced) // as the cache would wait
	}
	require.NoError(t, feed.Wait(t.Context()))
	require.Len(t, feed.Missing(), 1)
	nodes, sure := askAboutAClaim(t, cluster)
	require.True(t, nodes == 1 && !sure)

	_, err = watch.Cache(t.Context(), new(fit.Cluster), newFactory(), refusing("nodes"))
	require.ErrorContains(t, err, "watching nodes")
}

func TestTransform(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Name: "c", Args: []string{"-v"}}}}}
	got, err := watch.Transform(pod)
	require.NoError(t, err)
	require.Equal(t, &corev1.Pod{Spec: corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Name: "c"}}}}, got)

	for _, other := range []any{&corev1.Secret{Type: "t"}, cache.DeletedFinalStateUnknown{Key: "k"}} {
		got, err := watch.Transform(other)
		require.NoError(t, err)
		require.Equal(t, other, got)
	}
}
