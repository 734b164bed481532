package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podfit/podfit/internal/testing/controlplane"
)

// A controlPlane is an API server and a scheduler, with a client.
type controlPlane struct {
	t          *testing.T
	ctx        context.Context
	kubeconfig string
	client     *kubernetes.Clientset
	await      func(what string, done func() bool)
}

func startControlPlane(t *testing.T) *controlPlane {
	p := controlplane.Start(t)
	p.StartScheduler()
	config, err := clientcmd.BuildConfigFromFlags("", p.Kubeconfig)
	require.NoError(t, err)
	config.QPS, config.Timeout = -1, patience
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	return &controlPlane{t, p.Context, p.Kubeconfig, client, p.Await}
}
