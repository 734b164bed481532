package volumes

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/store"
)

// Zones keeps a pod in the zones and regions that its volumes' labels list.
var Zones = rule.Rule{
	Name: "VolumeZone", Plugin: "VolumeZone", Mirrors: "volumezone.VolumeZone.Filter",
	Data: &data, Kinds: []*store.Kind{&Claims.Kind, &Volumes.Kind, &Classes.Kind},
	Reject: check(hasVolume).reject, Filter: filterZones, Explain: explainZones, Reach: rule.Reaches(rule.Nowhere), Without: withoutClaims,
}

// A zone is a zone or region label of a volume, and the nodes that it admits.
type zone struct {
	label match.Requirement
	nodes nodeaffinity.Required
}

var zoneKeys = [...]struct{ key, fallback string }{
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
	{key: corev1.LabelTopologyZone},
	{key: corev1.LabelTopologyRegion},
}

func zonesOf(labels map[string]string) (zones []zone) {
	for _, k := range zoneKeys {
		if labels[k.key] == "" {
			continue
		}
		values := strings.Split(labels[k.key], "__")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		if !slices.Contains(values, "") {
			zones = append(zones, newZone(k.key, k.fallback, values))
		}
	}
	return zones
}

// unzoned matches the nodes that have no zone label, and so take any volume.
var unzoned = func() nodeaffinity.Term {
	var b match.Builder
	for _, k := range zoneKeys {
		b.Add(match.Requirement{Key: k.key, Absent: true})
	}
	return nodeaffinity.Term{Labels: b.Selector()}
}()

func newZone(key, fallback string, values []string) zone {
	var b match.Builder
	b.Add(match.Requirement{Key: key, Values: values})
	terms := []nodeaffinity.Term{{Labels: b.Selector()}, unzoned}
	if fallback != "" {
		b.Add(match.Requirement{Key: key, Absent: true})
		b.Add(match.Requirement{Key: fallback, Values: values})
		terms = append(terms, nodeaffinity.Term{Labels: b.Selector()})
	}
	return zone{terms[0].Labels.Requirements()[0], nodeaffinity.Required{Terms: terms}}
}

func hasVolume(u *use) fault {
	switch {
	case u.ephemeral || u.waits || u.volume != nil:
		return sound
	case u.found == nil:
		return noClaim
	case u.found.volume != "":
		return noVolume
	case u.className == "":
		return noClassName
	case u.class == nil:
		return noClass
	}
	return notWaiting
}

// zones leaves out those of an ephemeral volume, as upstream does.
func (u *use) zones() []zone {
	if u.ephemeral || u.volume == nil {
		return nil
	}
	return u.volume.zones
}

func filterZones(q *rule.Query, nodes bitset.Set) {
	uses := usesOf(q)
	if !check(hasVolume).passes(uses) {
		clear(nodes)
		return
	}
	for i := range uses {
		for _, z := range uses[i].zones() {
			z.nodes.Filter(&q.Query, nodes)
		}
	}
}

func explainZones(s *rule.Survey) {
	check(hasVolume).explain(s)
	for _, u := range usesOf(s.Query) {
		for _, z := range u.zones() {
			s.RecordRejected(s.Candidates, func(nodes bitset.Set) { z.nodes.Filter(&s.Query.Query, nodes) }, func() rule.Finding {
				f := u.finding("node(s) had no available volume zone")
				f.Needs = fmt.Sprintf("%s for the volume of claim %s", rule.Wanted(z.label), u.claim)
				s.DetailLabel(&f, z.label)
				f.Equip = rule.EquipWithLabel(z.label)
				return f
			})
		}
	}
}
