package ports

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// Rule keeps a pod off nodes where another holds one of its host ports.
var Rule = rule.Rule{
	Name: "HostPorts", Plugin: "NodePorts", Mirrors: "nodeports.Fits", Data: &data,
	Kubelet: true,
	Filter:  func(q *rule.Query, nodes bitset.Set) { filter(q, heldBy(&q.Pod.Spec), nodes) }, Explain: explain,
	Reach: func(q *rule.Query) rule.Reach { return rule.ReachesIf(len(heldBy(&q.Pod.Spec)) > 0, rule.SameNode) }, Trial: newTrial,
}

const reason = "node(s) didn't have free ports for the requested pod ports"

var data = rule.Data{
	Optional: true,
	Compile: func(p *rule.Pod, pod *corev1.Pod) error {
		if list := portsOf(&pod.Spec); list != nil {
			parts.Add(&p.Parts, &held{list})
		}
		return nil
	},
	Hold: func(s *store.Store, id int, spec *store.Spec, holds bool) {
		for _, p := range heldBy(spec) {
			table := holders.Edit(s)
			table.Put(p, id, holds)
			p.ip = anyIP
			table.Put(p, id, holds)
		}
	},
}

// held is what is compiled of a pod.
type held struct{ ports []port }

func heldBy(spec *store.Spec) []port {
	if h := parts.Get[held](spec.Parts); h != nil {
		return h.ports
	}
	return nil
}

// Names returns the pod's host ports, each under a name of its own.
func Names(q *rule.Query) (names []string) {
	for _, p := range heldBy(&q.Pod.Spec) {
		names = append(names, p.String())
	}
	return names
}

func filter(q *rule.Query, ports []port, nodes bitset.Set) {
	if len(ports) == 0 {
		return
	}
	defer q.Release(q.Mark())
	taken := q.Borrow(nil)
	addTaken(q, ports, nodes, taken)
	nodes.AndNot(taken)
}

// addTaken adds to taken at least those of among on which one of the ports is held.
func addTaken(q *rule.Query, ports []port, among, taken bitset.Set) {
	for _, p := range ports {
		for _, pods := range rivals(q.Store, p) {
			q.SelectSetOn(pods, among)
			q.AddHosts(taken)
		}
	}
}

func explain(s *rule.Survey) {
	const field = "spec.containers[*].ports"
	ports := heldBy(&s.Pod.Spec)
	for i, p := range ports {
		if slices.Contains(ports[:i], p) {
			continue // a sidecar and a container may both list it
		}
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { filter(s.Query, ports[i:i+1], nodes) }, func() rule.Finding {
			var blockers rule.Blockers
			for _, pods := range rivals(s.Store, p) {
				s.SelectSet(pods)
				blockers.AddSelected(s.Query, "")
			}
			onNode := blockers.By(func(slot int) int { return slot })
			return rule.Finding{
				Field: field, Reason: reason,
				Needs: "the host port " + p.String(), HostPort: p.String(), Resolvable: true,
				Cure: s.Offer(rule.Change{Kind: rule.DoWithout, Field: field, Action: "give up the host port " + p.String(), Apply: func(pod *rule.Pod) {
					h := parts.Edit(&pod.Parts, held{})
					h.ports = rule.WithoutAny(h.ports, p)
				}}),
				Cause: func(n rule.Subject) string {
					return "the host port " + p.String() + " is taken on " + n.Node + " by " + new(rule.Failure).SetPods(onNode(n.Slot)) + n.Likewise()
				},
				Detail: func(slot int, f *rule.Failure) { f.Found = "it held by " + f.SetPods(onNode(slot)) },
			}
		})
	}
}
