// Kubectl-podfit is the kubectl plugin. It says why a pod is Pending, whether
// manifests will run, and what a drain or another change would do.
//
//	kubectl podfit explain
//	kubectl podfit explain -f deployment.yaml --fail
//	kubectl podfit drain node-1
//
// It only lists and gets. rbac.yaml has the ClusterRole that it needs.
package main

import (
	"cmp"
	"context"
	"flag"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // as kubectl does
	"k8s.io/klog/v2"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/dra"
	"github.com/podfit/podfit/internal/cli"
)

var version = "unreleased" // set by GoReleaser

func main() {
	klog.SetLogger(klog.Logger{}) // client-go would log the errors that it also returns
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// A plugin is one run of the program.
type plugin struct {
	*cli.Command
	config *genericclioptions.ConfigFlags
	ok     bool
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	p := &plugin{Command: cli.New("podfit", stdin, stdout, stderr), config: genericclioptions.NewConfigFlags(true), ok: true}
	p.Live, p.With = &server{config: p.config}, []fit.Option{fit.WithPlugins(dra.Plugin())}
	root := &cobra.Command{
		Use:         "kubectl-podfit",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl podfit"},
		Short:       "Say where pods may run, and why not elsewhere",
		Long: `Says where pods may run, and why not elsewhere, as the scheduler would decide it.
It reads the live cluster, unless the files after -f hold nodes, and changes nothing.`,
		Example: `  kubectl podfit explain                          # the Pending pods of the namespace
  kubectl podfit explain deploy/web
  kubectl podfit explain -f manifests/ --fail     # will these run if I apply them?
  kubectl podfit drain node-1
  kubectl podfit dump >cluster.json`,
		Version:       version,
		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
	}
	root.SetArgs(append([]string{}, args...)) // nil would stand for os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	p.config.AddFlags(root.PersistentFlags())
	for _, q := range append([]cli.Question{cli.Explain, cli.Dump}, cli.Questions...) {
		root.AddCommand(p.subcommand(q))
	}
	p.completeFlags(root)
	err := root.ExecuteContext(ctx)
	return p.Exit(p.ok, err)
}

// longNames spell the one-letter flags as kubectl does.
var longNames = map[string]string{"f": "filename", "o": "output", "l": "selector"}

func (p *plugin) subcommand(q cli.Question) *cobra.Command {
	c := &cobra.Command{
		Use:               strings.TrimSpace(q.Name + " " + q.Args),
		Short:             strings.ToUpper(q.Summary[:1]) + q.Summary[1:],
		ValidArgsFunction: p.completeArgs(q),
		RunE: func(c *cobra.Command, args []string) (err error) {
			p.Namespace = *p.config.Namespace
			p.ok, err = p.Ask(c.Context(), q, args)
			return err
		},
	}
	p.FlagSet(q).VisitAll(func(f *flag.Flag) {
		added := pflag.PFlagFromGoFlag(f)
		added.Name, added.Hidden = cmp.Or(longNames[f.Name], f.Name), f.Name == "pod" // here a pod is an argument
		c.Flags().AddFlag(added)
	})
	if q.Name == cli.Explain.Name {
		c.Flags().BoolVarP(&p.AllNamespaces, "all-namespaces", "A", false, "explain the Pending pods of every namespace")
	}
	_ = c.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	return c
}
