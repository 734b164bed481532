package cli

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/podfit/podfit/fit"
)

// Options are the values of the flags. The zero value has the defaults.
type Options struct {
	Files    []string
	Format   string
	Fail     bool
	All      bool
	Pod      string
	Selector string
	Release  string
	By       string
	Prices   map[string]float64
	Limit    int
	Accept   fit.Rules

	Force, DeleteEmptyDirData, DisableEviction bool

	// These are the plugin's alone.
	Namespace     string
	AllNamespaces bool
}

// commonFlags are those of every question.
const commonFlags = "f o fail all release"

// FlagSet returns the flags of some questions, bound to o.
func (o *Options) FlagSet(questions ...Question) *flag.FlagSet {
	var all flag.FlagSet
	all.Func("f", "read a `file` or directory of YAML or JSON, or - for standard input; may be repeated", func(path string) error {
		o.Files = append(o.Files, path)
		return nil
	})
	all.StringVar(&o.Format, "o", "text", "the output `format`: text, or json for one object a line")
	all.BoolVar(&o.Fail, "fail", false, "exit with 1 unless all is sure to be well")
	all.BoolVar(&o.All, "all", false, "leave nothing out: list every node, score and pod")
	all.StringVar(&o.Release, "release", "", "answer for this `version` of Kubernetes, not the server's or the newest kubelet's")
	all.StringVar(&o.Pod, "pod", "", "ask only about the pod of this `namespace/name`, running or not")
	all.StringVar(&o.Selector, "l", "", "a label `selector` that picks the pods or the nodes, in place of their names")
	all.StringVar(&o.By, "by", groupKeys, "the label `keys` that tell node groups apart, separated by commas")
	all.Func("price", "the `name=price` of a node or an instance type, in place of its cores; may be repeated", o.addPrice)
	all.IntVar(&o.Limit, "limit", 0, "the most `nodes` that a group may have in all; 0 is no limit")
	all.TextVar(&o.Accept, "accept", o.Accept, "the `rules` that may go unchecked, as answers name them")
	all.BoolVar(&o.Force, "force", false, "delete pods that no controller would recreate, as kubectl drain does with it")
	all.BoolVar(&o.DeleteEmptyDirData, "delete-emptydir-data", false, "evict pods that have an emptyDir, as kubectl drain does with it")
	all.BoolVar(&o.DisableEviction, "disable-eviction", false, "pass over disruption budgets, as kubectl drain does with it")

	names := strings.Fields(commonFlags)
	for _, q := range questions {
		names = append(names, strings.Fields(q.Flags)...)
	}
	slices.Sort(names)
	set := flag.NewFlagSet("", flag.ContinueOnError)
	for _, name := range slices.Compact(names) {
		f := all.Lookup(name)
		set.Var(f.Value, f.Name, f.Usage)
	}
	return set
}

func (o *Options) check() error {
	if format := cmp.Or(o.Format, "text"); format != "text" && format != "json" {
		return fmt.Errorf("-o %q: the formats are text and json", format)
	}
	return nil
}
