// Controller watches a Kubernetes cluster and prints why each pod that stays
// Pending has no node: once, and again whenever the reasons change.
//
//	controller [-kubeconfig FILE] [-context NAME] [-interval 5s]
//
// It finds the cluster as kubectl does, and changes nothing in it. It needs to
// list and watch nodes and pods. Without leave for another of the kinds in
// cmd/kubectl-podfit/rbac.yaml, the answers that need that kind are unchecked.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/podfit/podfit/fit"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("controller", flag.ExitOnError)
	kubeconfig := flags.String("kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, ~/.kube/config or the pod's service account)")
	contextName := flags.String("context", "", "the `name` of a context in the kubeconfig (default the current one)")
	interval := flags.Duration("interval", 5*time.Second, "how often to look; a pod is explained once it has waited this long")
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if *interval <= 0 {
		return fmt.Errorf("-interval is %v, and must be positive", *interval)
	}
	client, err := newClient(*kubeconfig, *contextName)
	if err != nil {
		return err
	}
	return control(ctx, new(fit.Cluster), client, *interval, out)
}

func newClient(kubeconfig, contextName string) (*kubernetes.Clientset, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: contextName}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return kubernetes.NewForConfig(config)
}
