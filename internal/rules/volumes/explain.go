package volumes

import (
	"fmt"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

var found = [...]string{
	noClaim:          "no such claim",
	noEphemeralClaim: "no such claim yet",
	lost:             "that it has lost its volume",
	terminating:      "that it is being deleted",
	notOwner:         "that it belongs to another pod",
	unbound:          "that it is not bound to a volume",
	noClass:          "that it is not bound to a volume",
	noVolume:         "that its volume is missing",
	volumeGone:       "that its volume is missing",
	wrongNode:        "no match for the volume's node affinity",
}

func explain(s *rule.Survey, demands []demand) {
	for _, d := range demands {
		s.RecordRejected(s.Candidates, func(nodes bitset.Set) { d.filter(s.Query, nodes) }, func() rule.Finding {
			field, claim := fmt.Sprintf("spec.volumes[%d]", d.mount.position), d.mount.claim
			f := rule.Finding{
				Failure: rule.Failure{Field: field, Reason: d.reason(&s.Pod.Meta), Claim: claim, Volume: d.volume, Needs: "the claim " + claim},
				Cure: s.Offer(rule.Change{Kind: rule.DoWithout, Field: field, Action: "do without the claim " + claim, Apply: func(p *rule.Pod) {
					v := parts.Edit(&p.Parts, podVolumes{})
					v.mounts = rule.WithoutAny(v.mounts, d.mount)
				}}),
			}
			describe(s, d, &f)
			return f
		})
	}
}

func describe(s *rule.Survey, d demand, f *rule.Finding) {
	onLabel := func(r match.Requirement) {
		f.Needs, f.Detail = fmt.Sprintf("%s for the volume of claim %s", rule.Wanted(r), d.mount.claim), s.LabelDetail(r)
	}
	switch {
	case d.cause == inUse:
		var pods rule.Blockers
		selectUsers(s.Query, d.mount)
		pods.AddSelected(s.Query, "")
		anywhere := pods.By(func(int) int { return 0 })
		f.Needs, f.Resolvable = "the ReadWriteOncePod claim "+d.mount.claim, true
		f.Detail = func(slot int, f *rule.Failure) { f.Found = "it used by " + f.SetPods(anywhere(slot)) }
	case d.cause == wrongZone:
		onLabel(d.zone.label)
	case d.cause == wrongNode && len(d.nodes.Terms) == 1 && len(d.nodes.Terms[0].Labels.Requirements()) == 1:
		onLabel(d.nodes.Terms[0].Labels.Requirements()[0])
	case d.cause == wrongNode:
		var terms []string
		for _, t := range d.nodes.Terms {
			terms = append(terms, t.Labels.String())
		}
		f.Needs = fmt.Sprintf("one of %q for the volume of claim %s", terms, d.mount.claim)
		fallthrough
	default:
		f.Found = found[d.cause]
	}
}
