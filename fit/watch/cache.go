package watch

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/kinds"
)

// Cache feeds a cluster from a controller-runtime cache:
//
//	feed, err := watch.Cache(ctx, cluster, mgr.GetCache(), mgr.GetConfig())
//
// Such a cache never starts if one of its kinds is forbidden. So Cache first tries
// to list each kind with config, and one that is missing then stays missing. The
// type parameters are inferred; they spare podfit a dependency on controller-runtime.
func Cache[Object, Option any, I Informer](ctx context.Context, cluster *fit.Cluster, from interface {
	GetInformer(context.Context, Object, ...Option) (I, error)
}, config *rest.Config) (*Feed, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentConfig = -1, rest.ContentConfig{NegotiatedSerializer: serializer.NewCodecFactory(runtime.NewScheme())}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return newFeed(cluster, func(f *Feed, k *kinds.Kind) error {
		err := client.Get().AbsPath(k.Path()).Param("limit", "1").Do(ctx).Error()
		if !k.Essential() && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)) {
			f.setMissing(k, err)
			return nil
		} else if err != nil {
			return err
		}
		object, ok := k.New().(Object)
		if !ok {
			return fmt.Errorf("%T does not take Kubernetes objects", from)
		}
		informer, err := from.GetInformer(ctx, object)
		if err == nil {
			_, err = f.subscribe(k, informer)
		}
		return err
	})
}
