package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
)

// A NodeGroup is a kind of node that can be added. It is plain data, and needs a
// Template.
type NodeGroup struct {
	// Template is a new node, once it is ready. Each copy gets its own name and
	// hostname label, and the rest as it is, taints and cordon included.
	Template *corev1.Node
	// DaemonSets get a pod on each copy, if they select it and the pod fits.
	DaemonSets []*appsv1.DaemonSet
	// Max is the most nodes to add; 0 stands for MaxCount.
	Max int
}

// A Growth is the outcome of a scale-up. It is plain data that encodes to JSON,
// and the zero value has no pods and fits.
type Growth struct {
	// Plan has the given pods, on old nodes and new. Its Why is for the cluster
	// with one node more than were added.
	Plan
	Nodes   []string  `json:"nodes"`             // those added
	Refused []Refusal `json:"refused,omitempty"` // one for each pod left pending
}

// A Refusal is a pod that one more node would not help. It is plain data.
type Refusal struct {
	Pod string `json:"pod"`
	// Failed are the rules that keep it off a new node. If there are none, it is
	// the group's Max that does.
	Failed fit.Rules `json:"failed,omitempty"`
}

// ScaleUp asks how many nodes of a group some pending pods need. It places the
// pods, highest priority first, and adds a node whenever one fits nowhere and
// would then fit.
//
// It leaves in the Simulation the new nodes, their DaemonSet pods and the pods
// that it placed.
func ScaleUp(sim *fit.Simulation, group NodeGroup, pods []*corev1.Pod) (Growth, error) {
	return Planner{}.ScaleUp(context.Background(), sim, group, pods)
}

// ScaleUp is [ScaleUp] with the Planner's options.
func (p Planner) ScaleUp(ctx context.Context, sim *fit.Simulation, group NodeGroup, pods []*corev1.Pod) (Growth, error) {
	return atomically(sim, func() (Growth, error) {
		g, err := newGrower(p.scheduler(ctx, sim), group)
		if err != nil {
			return Growth{}, err
		}
		queue, err := candidates(sim, pods)
		if err != nil {
			return Growth{}, err
		}
		byPriority(queue)
		left, err := g.settle(queue, g.choose)
		if err != nil {
			return Growth{}, err
		}
		refused, err := g.refusals(left)
		return Growth{g.plan, g.nodes, refused}, err
	})
}

type grower struct {
	scheduler
	template *corev1.Node // a copy
	prefix   string
	daemons  []daemon
	max      int
	nodes    []string
	number   int // of the last node that was kept
}

func newGrower(s scheduler, group NodeGroup) (*grower, error) {
	if group.Template == nil {
		return nil, errors.New("the node group has no template")
	}
	if err := checkCount("the node group's Max", group.Max); err != nil {
		return nil, err
	}
	const longest = 48 // so that a hostname label stays valid
	name := group.Template.Name
	g := &grower{
		scheduler: s, template: group.Template.DeepCopy(), max: cmp.Or(group.Max, MaxCount),
		prefix: cmp.Or(strings.TrimRight(name[:min(len(name), longest)], ".-"), "node") + "-new-",
	}
	for _, set := range group.DaemonSets {
		w, err := readWorkload(set)
		if err != nil {
			return nil, err
		}
		d, err := newDaemon(s.sim, w)
		if err != nil {
			return nil, w.wrap(err)
		}
		g.daemons = append(g.daemons, d)
	}
	return g, nil
}

// addNode adds a copy of the template under a free name, with its DaemonSet pods.
func (g *grower) addNode() (name string, number int, err error) {
	for number = g.number; name == "" || hasNode(g.sim, name) || len(g.sim.Pods(name)) > 0; {
		number++
		name = fmt.Sprint(g.prefix, number)
	}
	g.template.Name = name
	metav1.SetMetaDataLabel(&g.template.ObjectMeta, corev1.LabelHostname, name)
	err = g.sim.Set(g.template)
	daemons := Planner{}.scheduler(g.ctx, g.sim) // whose pods are no part of the Plan
	for _, d := range g.daemons {
		if err == nil && d.wants(g.template) {
			_, err = daemons.placeDaemon(d.workload, name)
			err = d.wrap(err)
		}
	}
	return name, number, err
}

func (g *grower) choose(c *candidate) (string, error) {
	node, err := g.best(c)
	if err != nil || node != "" || len(g.nodes) == g.max {
		return node, err
	}
	before := g.sim.Checkpoint()
	defer g.sim.Release(before)
	added, number, err := g.addNode()
	if err != nil {
		return "", err
	}
	if node, err = g.best(c); node == "" {
		return "", errors.Join(err, g.sim.Rollback(before))
	}
	g.nodes, g.number = append(g.nodes, added), number
	return node, nil
}

// refusals judges pods on a node that is added for the purpose, which also finds
// a faulty template that no pod needed.
func (g *grower) refusals(left []*candidate) ([]Refusal, error) {
	before := g.sim.Checkpoint()
	defer g.sim.Release(before)
	node, _, err := g.addNode()
	if err == nil && len(left) > 0 {
		err = g.plan.leave(g.sim, left[0], len(left))
	}
	var refused []Refusal
	for i := 0; i < len(left) && err == nil; i++ {
		var verdict fit.Verdict
		verdict, err = g.sim.Check(left[i].pod, node)
		refused = append(refused, Refusal{left[i].name, verdict.Failed})
	}
	return refused, errors.Join(err, g.sim.Rollback(before))
}
