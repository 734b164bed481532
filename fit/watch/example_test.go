package watch_test

import (
	"context"
	"fmt"
	"log"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/watch"
)

func ExampleInformers() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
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
	// Output: [a b]
}
