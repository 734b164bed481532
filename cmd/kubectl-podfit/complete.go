package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/cli"
	"github.com/podfit/podfit/internal/kinds"
)

// Completion is a convenience: where it fails, it offers nothing.

func (p *plugin) completeFlags(root *cobra.Command) {
	_ = root.RegisterFlagCompletionFunc("namespace", func(c *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(p.names(c.Context(), kinds.Named("Namespace"), "", ""), typed)
	})
	_ = root.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := p.config.ToRawKubeConfigLoader().RawConfig()
		return offer(slices.Sorted(maps.Keys(config.Contexts)), typed)
	})
}

func (p *plugin) completeArgs(q cli.Question) cobra.CompletionFunc {
	return func(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case strings.HasPrefix(q.Args, "NODE...") || strings.HasPrefix(q.Args, "NODE") && len(args) == 0:
			return offer(p.names(c.Context(), kinds.Named("Node"), "", ""), typed)
		case !strings.Contains(q.Args, "POD"):
			return offer(nil, typed)
		}
		k, prefix := kinds.Named("Pod"), ""
		if kind, _, found := strings.Cut(typed, "/"); found {
			k, prefix = cli.WorkloadKind(kind), kind+"/"
		}
		namespace, _ := p.Live.Namespace()
		return offer(p.names(c.Context(), k, namespace, prefix), typed)
	}
}

func (p *plugin) names(ctx context.Context, k *kinds.Kind, namespace, prefix string) (names []string) {
	if k == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = (&server{config: p.config}).list(ctx, k, namespace, func(page []runtime.Object) error {
		for _, object := range page {
			names = append(names, prefix+object.(metav1.Object).GetName())
		}
		return nil
	})
	return names
}

func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}
