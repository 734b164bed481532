package oracle

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
)

// listByName gives an order to the kinds of which upstream takes the first that
// will do. Its own stores list them as a map does.
func listByName(factory informers.SharedInformerFactory) {
	for _, kind := range []runtime.Object{&corev1.PersistentVolume{}, &storagev1.CSIStorageCapacity{}, &policyv1.PodDisruptionBudget{}} {
		factory.InformerFor(kind, func(kubernetes.Interface, time.Duration) toolscache.SharedIndexInformer {
			indexers := toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
			return orderedInformer{toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, kind, 0, indexers)}
		})
	}
}

type orderedInformer struct{ toolscache.SharedIndexInformer }

func (i orderedInformer) GetIndexer() toolscache.Indexer {
	return orderedIndexer{i.SharedIndexInformer.GetIndexer()}
}

type orderedIndexer struct{ toolscache.Indexer }

func (i orderedIndexer) List() []any { return byName(i.Indexer.List()) }

func (i orderedIndexer) ByIndex(index, value string) ([]any, error) {
	objects, err := i.Indexer.ByIndex(index, value)
	return byName(objects), err
}

func byName(objects []any) []any {
	slices.SortFunc(objects, func(a, b any) int {
		x, y := a.(metav1.Object), b.(metav1.Object)
		return cmp.Or(cmp.Compare(x.GetNamespace(), y.GetNamespace()), cmp.Compare(x.GetName(), y.GetName()))
	})
	return objects
}
