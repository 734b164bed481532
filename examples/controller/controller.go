package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/podfit/podfit/fit"
)

// A controller keeps a Cluster current. The informers write to it while the
// reporter reads, which needs no lock here.
type controller struct {
	cluster fit.Cluster
}

// run reports on Pending pods every interval, until ctx is done.
func (c *controller) run(ctx context.Context, client kubernetes.Interface, interval time.Duration, out io.Writer) error {
	// Informers retry for ever, which would hide a wrong address or credential.
	if _, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil && ctx.Err() == nil {
		return fmt.Errorf("listing nodes: %w", err)
	}

	factory := informers.NewSharedInformerFactory(client, 0)
	synced, err := c.watch(factory)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer factory.Shutdown() // waits for the informers, so cancel has to run first
	defer cancel()
	factory.Start(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil
	}

	lister := factory.Core().V1().Pods().Lister()
	r := reporter{cluster: &c.cluster, out: out}
	for {
		pods, err := lister.List(labels.Everything())
		if err != nil {
			return err
		}
		if err := r.report(pods); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
	}
}

// watch subscribes to every kind that a Cluster takes. The functions it returns
// say when the first listings have reached the Cluster, and not just the caches.
func (c *controller) watch(factory informers.SharedInformerFactory) ([]cache.InformerSynced, error) {
	core, apps := factory.Core().V1(), factory.Apps().V1()
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{
		core.Nodes().Informer(),
		core.Pods().Informer(),
		core.Namespaces().Informer(),
		core.Services().Informer(),
		core.ReplicationControllers().Informer(),
		core.PersistentVolumes().Informer(),
		core.PersistentVolumeClaims().Informer(),
		apps.ReplicaSets().Informer(),
		apps.StatefulSets().Informer(),
	} {
		registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    c.set,
			UpdateFunc: func(_, object any) { c.set(object) },
			DeleteFunc: c.delete,
		})
		if err != nil {
			return nil, err
		}
		synced = append(synced, registration.HasSynced)
	}
	return synced, nil
}

func (c *controller) set(object any) { apply(c.cluster.Set, object) }

func (c *controller) delete(object any) {
	// A deletion that the watch missed comes as a tombstone around the last known state.
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	apply(c.cluster.Delete, object)
}

func apply(change func(runtime.Object) error, object any) {
	typed, _ := object.(runtime.Object) // the Cluster refuses nil
	if err := change(typed); err != nil {
		slog.Error("skipping an event", "err", err)
	}
}
