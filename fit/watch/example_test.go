package watch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/watch"
)

func ExampleInformers() {
	ctx, stop := context.WithCancel(context.Background())
	// In a program: informers.NewSharedInformerFactory(client, 0)
	factory := newFactory(node("a"), node("b"))

	var cluster fit.Cluster
	feed, err := watch.Informers(&cluster, factory)
	if err != nil {
		log.Fatal(err)
	}
	factory.Start(ctx.Done())
	if err := feed.Wait(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cluster.Nodes())
	stop()
	// Output: [a b]
}
