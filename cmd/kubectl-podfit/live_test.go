package main

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/testing/controlplane"
	"github.com/podfit/podfit/internal/testing/workload"
)

// BenchmarkLive times the plugin beside kubectl get on a real API server with 1,000
// nodes and 30,000 pods. Filling that takes minutes, so run it with -benchtime 3x.
func BenchmarkLive(b *testing.B) {
	dir := install(b)
	p := controlplane.Start(b, "--disable-admission-plugins=Priority")
	config, err := clientcmd.BuildConfigFromFlags("", p.Kubeconfig)
	require.NoError(b, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client := kubernetes.NewForConfigOrDie(config).RESTClient()
	create := func(object kinds.Object) {
		k := kinds.Of(object)
		switch o := object.(type) {
		case *corev1.Service:
			o.Spec.ClusterIP, o.Spec.ClusterIPs = corev1.ClusterIPNone, nil
		case *corev1.Pod:
			o.Spec.ServiceAccountName = "default"
		case *appsv1.ReplicaSet:
			o.Spec.Template = templateFor(o.Spec.Selector)
		case *appsv1.StatefulSet:
			o.Spec.Template = templateFor(o.Spec.Selector)
		}
		object.SetResourceVersion("")
		object.SetUID("")
		object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
		path := k.Path()
		if namespace := object.GetNamespace(); namespace != "" {
			path = strings.TrimSuffix(path, k.Resource) + "namespaces/" + namespace + "/" + k.Resource
		}
		body, err := json.Marshal(object)
		if assert.NoError(b, err) && !b.Failed() && object.GetName() != "kube-system" {
			assert.NoError(b, client.Post().AbsPath(path).Body(body).Do(p.Context).Error(), path)
		}
	}
	queue := make(chan kinds.Object)
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for object := range queue {
				create(object)
			}
		})
	}
	plan := workload.New(workload.Config{Seed: 3, Nodes: 1000})
	for object := range plan.Objects() {
		if _, first := object.(*corev1.Namespace); first {
			create(object.(kinds.Object))
		} else {
			queue <- object.(kinds.Object)
		}
	}
	for _, shape := range workload.Unschedulable() {
		pod := plan.Incoming(shape, 0)
		pod.Name += "-" + string(shape)
		queue <- pod
	}
	close(queue)
	workers.Wait()
	require.False(b, b.Failed())

	sh := newShell(b, dir, p.Kubeconfig)
	var plugin, get time.Duration
	for b.Loop() {
		start := time.Now()
		answers := sh.kubectl("podfit", "explain", "-A")
		middle := time.Now()
		pods := sh.kubectl("get", "pods", "-A", "-o", "json")
		plugin, get = plugin+middle.Sub(start), get+time.Since(middle)
		require.Contains(b, answers, "of 1000 nodes")
		require.GreaterOrEqual(b, strings.Count(pods, `"kind": "Pod"`), 30_000)
	}
	b.ReportMetric(plugin.Seconds()/float64(b.N), "s/podfit")
	b.ReportMetric(get.Seconds()/float64(b.N), "s/get")
}

// templateFor returns a template that the server accepts, as generated controllers have none.
func templateFor(selector *metav1.LabelSelector) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		Labels: selector.MatchLabels,
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}
