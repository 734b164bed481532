package main

import (
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/watch"
	"github.com/podfit/podfit/internal/testing/controlplane"
)

// Package watch imports neither the clientset nor controller-runtime, so it meets
// them here, as a user who may read only nodes and pods.
func TestWatchOnRealCaches(t *testing.T) {
	p := controlplane.Start(t, "--authorization-mode=RBAC")
	ctx := p.Context
	config, err := clientcmd.BuildConfigFromFlags("", p.Kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	admin := kubernetes.NewForConfigOrDie(config)
	allow := func(name, resources string) {
		role := decode[rbacv1.ClusterRole](t, `{metadata: {name: `+name+`}, rules: [{apiGroups: ["*"], verbs: [list, watch], resources: [`+resources+`]}]}`)
		_, err := admin.RbacV1().ClusterRoles().Create(ctx, role, metav1.CreateOptions{})
		require.NoError(t, err)
		binding := decode[rbacv1.ClusterRoleBinding](t, `{metadata: {name: `+name+`}, roleRef: {kind: ClusterRole, name: `+name+`}, subjects: [{kind: User, name: tool}]}`)
		_, err = admin.RbacV1().ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	allow("little", "nodes, pods")
	_, err = admin.CoreV1().Nodes().Create(ctx, newNode(t, "a", "", ""), metav1.CreateOptions{})
	require.NoError(t, err)
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = "tool"
	tool := kubernetes.NewForConfigOrDie(config)
	p.Await("the role holds", func() bool {
		_, err := tool.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		return err == nil
	})

	var fromFactory, fromCache fit.Cluster
	factory := informers.NewSharedInformerFactory(tool, 0)
	first, err := watch.Informers(&fromFactory, factory)
	require.NoError(t, err)
	factory.Start(ctx.Done())

	shared, err := cache.New(config, cache.Options{DefaultTransform: watch.Transform})
	require.NoError(t, err)
	second, err := watch.Cache(ctx, &fromCache, shared, config)
	require.NoError(t, err)
	background(t, func() error { return shared.Start(ctx) })

	stateful, err := fit.Compile(storedPod(t, "db", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"))
	require.NoError(t, err)
	var result fit.Result
	for cluster, feed := range map[*fit.Cluster]*watch.Feed{&fromFactory: first, &fromCache: second} {
		require.NoError(t, feed.Wait(ctx))
		require.NotEmpty(t, feed.Missing())
		require.NoError(t, cluster.Filter(stateful, &result))
		require.Equal(t, 1, result.Len())
		require.True(t, result.Unchecked().Has(fit.VolumeBinding))
	}

	require.NoError(t, admin.CoreV1().Nodes().Delete(ctx, "a", metav1.DeleteOptions{}))
	p.Await("both lose the node", func() bool { return len(fromFactory.Nodes())+len(fromCache.Nodes()) == 0 })
	allow("all", `"*"`)
	p.Await("the informers recover", func() bool { return len(first.Missing()) == 0 })
}
