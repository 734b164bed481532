package plugins

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
	"github.com/podfit/podfit/score"
)

// A Plugin is fit.Plugin. It is immutable.
type Plugin struct {
	Name   string
	Weight int32
	Kinds  []reflect.Type
	Set    func(View, runtime.Object) error
	Delete func(View, runtime.Object)
	Start  func(v View, pod *corev1.Pod, minor int, args []byte) (Cycle, error)
}

// A View is fit.State. It is a plain value.
type View struct {
	Store    *store.Store
	Writable bool
}

// A Cycle is fit.Cycle.
type Cycle struct {
	Rejection, Unchecked string
	Filter               func(*corev1.Node) (string, error)
	Score                func(*corev1.Node) int64
	Reserve              func(*corev1.Node) error
	Describe             func(*corev1.Node) (string, bool)
	Stock                func(*corev1.Node, corev1.ResourceName) (allocatable, used int64)
	PostFilter           func() string
}

// A List is the plugins of one cluster. Nil has none. It is immutable.
type List []*Plugin

// Check returns an error for a plugin that cannot be used beside the others.
func (l List) Check() error {
	for i, p := range l {
		switch {
		case p.Name == "":
			return errors.New("a plugin has no name")
		case config.IsBuiltin(p.Name) && p.Name != config.DynamicResources:
			return fmt.Errorf("the plugin %q has the name of one of upstream's", p.Name)
		case l[:i].Has(p.Name):
			return fmt.Errorf("two plugins are named %q", p.Name)
		case p.Weight < 0:
			return fmt.Errorf("the weight %d of the plugin %q is negative", p.Weight, p.Name)
		case slices.Contains(p.Kinds, nil):
			return fmt.Errorf("the plugin %q lists a nil kind", p.Name)
		}
	}
	return nil
}

// Has reports whether a plugin has the name.
func (l List) Has(name string) bool {
	return slices.ContainsFunc(l, func(p *Plugin) bool { return p.Name == name })
}

// OnlyDevices reports whether the plugin for devices is the only one.
func (l List) OnlyDevices() bool { return len(l) == 1 && l.Has(config.DynamicResources) }

// Read reports whether any plugin lists the type of an object.
func (l List) Read(object runtime.Object) bool {
	return slices.ContainsFunc(l, func(p *Plugin) bool { return p.reads(object) })
}

func (p *Plugin) reads(object runtime.Object) bool {
	return slices.Contains(p.Kinds, reflect.TypeOf(object))
}

// heedWithheld keeps a cycle from being sure while a kind that its plugin reads is
// withheld, and from refusing a pod for want of an object that may well exist.
func (p *Plugin) heedWithheld(c *Cycle, q *rule.Query) {
	if c.Filter == nil && c.Rejection == "" {
		return
	}
	const taints = "DeviceTaintRule"
	for _, kind := range q.Store.Withheld {
		listed := slices.ContainsFunc(p.Kinds, func(t reflect.Type) bool { return t.Kind() == reflect.Pointer && t.Elem().Name() == kind })
		if !listed || kind == taints && q.Profile.Gates.Minor() < 37 { // which does not read them
			continue
		}
		c.Unchecked = "not every " + kind + " could be read"
		if kind != "Pod" && kind != "Node" && kind != taints { // these only take room away
			c.Rejection, c.Filter = "", nil
		}
	}
}

func (p *Plugin) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("plugin %s: %w", p.Name, err)
}

func (p *Plugin) check(given int64) error {
	if given < 0 || given > score.Max {
		return p.wrap(fmt.Errorf("the score %d is outside 0 to %d", given, score.Max))
	}
	return nil
}
