package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/volumes"
	"github.com/podfit/podfit/internal/text"
)

// The findings of the rules about what a pod would hold: ports, resources and volumes.

func (x *explainer) explainPorts() {
	held := x.pod.self.ports
	for i, port := range held {
		if slices.Contains(held[:i], port) {
			continue // a sidecar and a container may both list it
		}
		x.test(x.considered, func(nodes bitset.Set) { x.state.ports.Filter(&x.Query, held[i:i+1], nodes) }, func() finding {
			const field = "spec.containers[*].ports"
			var holders blockers
			for _, rivals := range x.state.ports.Rivals(port) {
				x.SelectSet(rivals)
				holders.addSelected(x, "")
			}
			onNode := holders.by(func(slot int) int { return slot })
			return finding{
				Failure{
					Rule: HostPorts, Field: field, Reason: "node(s) didn't have free ports for the requested pod ports",
					Needs: "the host port " + port.String(), HostPort: port.String(), Resolvable: true,
				},
				x.lift(HostPorts, field, "give up the host port "+port.String(), func(p *Pod) {
					p.self.ports = withoutAny(p.self.ports, port)
				}),
				func(slot int, f *Failure) { f.Found = "it held by " + f.setPods(onNode(slot)) },
			}
		})
	}
}

func (x *explainer) explainResources() {
	for amount := range x.pod.request.Wanted.Amounts {
		amount = x.enforced(amount)
		x.test(x.considered, func(nodes bitset.Set) { x.filterResource(amount, nodes) }, func() finding {
			stocks := x.state.resources.Snapshot(amount.Name, &x.own)
			f := finding{
				Failure: Failure{Rule: Resources, Reason: "Too many pods", Needs: "room for one more pod"},
				detail:  func(slot int, f *Failure) { f.setShortfall(amount, stocks.Stock(slot)) },
			}
			if amount.Name != corev1.ResourcePods {
				quantity := amount.Quantity()
				f.Reason, f.Needs = "Insufficient "+string(amount.Name), quantity.String()+" of "+string(amount.Name)
				f.Field = "spec.containers[*].resources.requests[" + string(amount.Name) + "]"
				f.lift = x.lift(Resources, f.Field, "request less than "+f.Needs, func(p *Pod) {
					p.request.Wanted = p.request.Wanted.Without(amount.Name)
				})
			}
			return f
		})
	}
}

func (f *Failure) setShortfall(request resources.Amount, stock resources.Stock) {
	quantity := func(n int64) resource.Quantity { return resources.Amount{Name: request.Name, Value: n}.Quantity() }
	s := &Shortfall{request.Name, request.Quantity(), quantity(stock.Allocatable), quantity(stock.Used), request.Quantity()}
	s.Short.Sub(quantity(stock.Allocatable - stock.Used))
	f.Resource, f.Resolvable = s, request.Name == corev1.ResourcePods || request.Value <= stock.Allocatable

	switch free := quantity(max(0, stock.Allocatable-stock.Used)); {
	case !stock.Offered:
		f.Found = fmt.Sprintf("no %s in status.allocatable", request.Name)
	case request.Name == corev1.ResourcePods:
		f.Found = fmt.Sprintf("%d of %d pods", stock.Used, stock.Allocatable)
	default:
		f.Found = fmt.Sprintf("%s free of %s", text.Size(free), text.Size(s.Allocatable))
	}
}

var volumeFaults = [...]string{
	volumes.NoClaim:          "no such claim",
	volumes.NoEphemeralClaim: "no such claim yet",
	volumes.Lost:             "that it has lost its volume",
	volumes.Terminating:      "that it is being deleted",
	volumes.NotOwner:         "that it belongs to another pod",
	volumes.Unbound:          "that it is not bound to a volume",
	volumes.NoClass:          "that it is not bound to a volume",
	volumes.NoVolume:         "that its volume is missing",
	volumes.VolumeGone:       "that its volume is missing",
	volumes.WrongNode:        "no match for the volume's node affinity",
}

func (x *explainer) explainVolumes(rule Rules) {
	for _, d := range x.demands(rule) {
		x.test(x.considered, func(nodes bitset.Set) { d.Filter(&x.Query, nodes) }, func() finding {
			field := fmt.Sprintf("spec.volumes[%d]", d.Mount.Position)
			f := finding{
				Failure: Failure{
					Rule: rule, Field: field, Reason: d.Reason(x.Pod), Claim: d.Mount.Claim, Volume: d.Volume,
					Needs: "the claim " + d.Mount.Claim,
				},
				lift: x.lift(rule, field, "do without the claim "+d.Mount.Claim, func(p *Pod) {
					p.self.mounts = withoutAny(p.self.mounts, d.Mount)
				}),
			}
			x.describeDemand(d, &f)
			return f
		})
	}
}

func (x *explainer) describeDemand(d volumes.Demand, f *finding) {
	onLabel := func(r match.Requirement) {
		f.Needs, f.detail = fmt.Sprintf("%s for the volume of claim %s", wanted(r), d.Mount.Claim), x.labelDetail(r)
	}
	switch {
	case d.Cause == volumes.InUse:
		var users blockers
		x.state.volumes.SelectUsers(&x.Query, d.Mount)
		users.addSelected(x, "")
		anywhere := users.by(func(int) int { return 0 })
		f.Needs, f.Resolvable = "the ReadWriteOncePod claim "+d.Mount.Claim, true
		f.detail = func(slot int, f *Failure) { f.Found = "it used by " + f.setPods(anywhere(slot)) }
	case d.Cause == volumes.WrongZone:
		onLabel(d.Zone.Label)
	case d.Cause == volumes.WrongNode && len(d.Nodes.Terms) == 1 && len(d.Nodes.Terms[0].Labels.Requirements()) == 1:
		onLabel(d.Nodes.Terms[0].Labels.Requirements()[0])
	case d.Cause == volumes.WrongNode:
		var terms []string
		for _, t := range d.Nodes.Terms {
			terms = append(terms, t.Labels.String())
		}
		f.Needs = fmt.Sprintf("one of %q for the volume of claim %s", terms, d.Mount.Claim)
		fallthrough
	default:
		f.Found = volumeFaults[d.Cause]
	}
}
