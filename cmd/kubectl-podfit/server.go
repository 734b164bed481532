package main

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podfit/podfit/internal/kinds"
)

// pageSize is kubectl's.
const pageSize = 500

// A server is the live cluster. It connects on first use, so that questions about
// files need no kubeconfig. It is safe for concurrent use.
type server struct {
	config *genericclioptions.ConfigFlags

	once   sync.Once
	client *rest.RESTClient
	err    error
}

func (s *server) connect() (*rest.RESTClient, error) {
	s.once.Do(func() {
		var config *rest.Config
		if config, s.err = s.config.ToRESTConfig(); s.err != nil {
			return
		}
		config.QPS, config.WarningHandler, config.UserAgent = -1, rest.NoWarnings{}, "kubectl-podfit/"+version
		config.ContentConfig = rest.ContentConfig{
			AcceptContentTypes:   runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON,
			NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
		}
		s.client, s.err = rest.UnversionedRESTClientFor(config)
	})
	return s.client, s.err
}

// Namespace returns that of -n, or else of the context.
func (s *server) Namespace() (string, error) {
	namespace, _, err := s.config.ToRawKubeConfigLoader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return metav1.NamespaceDefault, nil
	}
	return namespace, err
}

// Version returns the API server's.
func (s *server) Version(ctx context.Context) (string, error) {
	client, err := s.connect()
	if err != nil {
		return "", err
	}
	info, err := discovery.NewDiscoveryClient(client).ServerVersionWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot reach the cluster: %w", err)
	}
	if info.EmulationMinor != "" && info.EmulationMinor != info.Minor {
		return info.EmulationMajor + "." + info.EmulationMinor, nil
	}
	return info.GitVersion, nil
}

// List calls visit with each page of a kind.
func (s *server) List(ctx context.Context, k *kinds.Kind, visit func([]runtime.Object) error) error {
	return s.list(ctx, k, "", visit)
}

func (s *server) list(ctx context.Context, k *kinds.Kind, namespace string, visit func([]runtime.Object) error) error {
	client, err := s.connect()
	if err != nil {
		return err
	}
	for token := ""; ; {
		request := client.Get().AbsPath(k.Path()).Param("limit", fmt.Sprint(pageSize))
		if token != "" {
			request.Param("continue", token)
		}
		if namespace != "" {
			request.Param("fieldSelector", "metadata.namespace="+namespace)
		}
		page, err := request.Do(ctx).Get()
		if apierrors.IsResourceExpired(err) {
			return fmt.Errorf("the server dropped the listing before its end; try again: %w", err)
		} else if err != nil {
			return err
		}
		objects, err := meta.ExtractListWithAlloc(page)
		if err != nil {
			return err
		}
		if err := visit(objects); err != nil {
			return err
		}
		list, err := meta.ListAccessor(page)
		if err != nil || list.GetContinue() == "" {
			return err
		}
		token = list.GetContinue()
	}
}
