package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
)

// A group is a NodeGroup that is ready to make nodes.
type group struct {
	template *corev1.Node // a copy
	model    string       // the name that it came with
	daemons  []daemon     // those that select it
	static   []*corev1.Pod
	cost     float64
	size     int
	max      int

	namer *namer
	names []string // of its new nodes, in order
	probe string   // a node that is only asked about
}

// A namer gives out names that the cluster does not know.
type namer struct {
	sim    *fit.Simulation
	prefix string
	last   int
	node   corev1.Node // scratch
}

func (n *namer) next() string {
	for {
		n.last++
		n.node.Name = n.prefix + strconv.Itoa(n.last)
		if !n.sim.Has(&n.node) && len(n.sim.Pods(n.node.Name)) == 0 {
			return n.node.Name
		}
	}
}

func readGroups(sim *fit.Simulation, list []NodeGroup) ([]*group, error) {
	if len(list) == 0 {
		return nil, errors.New("there is no node group")
	}
	groups, namers := make([]*group, len(list)), map[string]*namer{}
	for i := range list {
		g, err := readGroup(sim, &list[i])
		if err != nil {
			if len(list) > 1 {
				err = fmt.Errorf("node group %d: %w", i, err)
			}
			return nil, err
		}
		const longest = 48 // so that a hostname label stays valid
		name := g.template.Name
		prefix := cmp.Or(strings.TrimRight(name[:min(len(name), longest)], ".-"), "node") + "-new-"
		if namers[prefix] == nil {
			namers[prefix] = &namer{sim: sim, prefix: prefix}
		}
		g.namer, groups[i] = namers[prefix], g
	}
	return groups, nil
}

func readGroup(sim *fit.Simulation, source *NodeGroup) (*group, error) {
	if source.Template == nil {
		return nil, errors.New("the node group has no template")
	}
	if !(source.Cost >= 0) || math.IsInf(source.Cost, 1) {
		return nil, fmt.Errorf("the node group's Cost: %v is not a price", source.Cost)
	}
	err := cmp.Or(checkCount("the node group's Max", source.Max), checkCount("the node group's Size", source.Size),
		checkCount("the node group's Limit", source.Limit), checkPods(source.StaticPods))
	if err != nil {
		return nil, err
	}
	g := &group{
		template: source.Template.DeepCopy(), model: source.Template.Name, static: source.StaticPods,
		cost: cmp.Or(source.Cost, 1), size: source.Size, max: cmp.Or(source.Max, MaxCount),
	}
	g.template.Status.Images, g.template.Status.VolumesAttached = nil, nil // a new node has neither
	metav1.SetMetaDataAnnotation(&g.template.ObjectMeta, fit.CopyOf, g.template.Name)
	if source.Limit > 0 {
		g.max = min(g.max, max(0, source.Limit-source.Size))
	}
	if g.static == nil {
		g.static = staticPods(sim, g.template.Name)
	}
	for _, set := range source.DaemonSets {
		w, err := readWorkload(set)
		if err != nil {
			return nil, err
		}
		d, err := newDaemon(sim, w)
		if err != nil {
			return nil, w.wrap(err)
		}
		g.daemons = append(g.daemons, d)
	}
	return g, nil
}

func staticPods(sim *fit.Simulation, node string) (pods []*corev1.Pod) {
	for _, name := range sim.Pods(node) {
		if pod, ok := sim.Pod(name.Namespace, name.Name); ok && isStatic(pod) && !isLeaving(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// name returns the name of the group's ith new node.
func (g *group) name(i int) string {
	for len(g.names) <= i {
		g.names = append(g.names, g.namer.next())
	}
	return g.names[i]
}

// addBare adds a copy of the template, without pods.
func (g *group) addBare(sim *fit.Simulation, name string) error {
	g.template.Name = name
	metav1.SetMetaDataLabel(&g.template.ObjectMeta, corev1.LabelHostname, name)
	return cmp.Or(sim.Set(g.template), registerDrivers(sim, g.model, name))
}

// add adds a copy of the template, with its static and DaemonSet pods.
func (g *group) add(ctx context.Context, sim *fit.Simulation, name string) error {
	if err := g.addBare(sim, name); err != nil {
		return err
	}
	for _, static := range g.static {
		pod := *static
		pod.Name = cmp.Or(strings.TrimSuffix(pod.Name, "-"+pod.Spec.NodeName), "static") + "-" + name // as a kubelet names it
		pod.Spec.NodeName, pod.OwnerReferences = name, nil
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: name}
		if err := sim.Set(&pod); err != nil {
			return err
		}
	}
	daemons := Planner{}.scheduler(ctx, sim) // whose pods are no part of the Plan
	for _, d := range g.daemons {
		if d.wants(g.template) {
			if _, err := daemons.placeDaemon(d.workload, name); err != nil {
				return d.wrap(err)
			}
		}
	}
	return nil
}
