package main

import (
	"context"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/watch"
)

// control keeps a Cluster current, and reports on Pending pods every interval,
// until ctx is done. The informers write while the reporter reads, with no lock here.
func control(ctx context.Context, cluster *fit.Cluster, client kubernetes.Interface, interval time.Duration, out io.Writer) error {
	// Informers retry for ever, which would hide a wrong address or credential.
	if _, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil && ctx.Err() == nil {
		return fmt.Errorf("listing nodes: %w", err)
	}

	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(watch.Transform))
	feed, err := watch.Informers(cluster, factory)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer factory.Shutdown() // waits for the informers, so cancel has to run first
	defer cancel()
	factory.Start(ctx.Done())
	if err := feed.Wait(ctx); err != nil && ctx.Err() == nil {
		return err
	}

	r := reporter{cluster: cluster, out: out}
	for ctx.Err() == nil {
		pods, err := factory.Core().V1().Pods().Lister().List(labels.Everything())
		if err == nil {
			err = r.report(pods)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
	return nil
}
