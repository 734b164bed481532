package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/internal/text"
)

// The findings of the rules about other pods: spread and inter-pod affinity.

const (
	maxBlockers       = 10
	wellFormedPodTerm = "a well-formed pod affinity term"
	spreadReason      = "node(s) didn't match pod topology spread constraints"
)

// blockers are bound pods with their nodes, at one time.
type blockers []placedBlocker

type placedBlocker struct {
	Blocker
	slot int
}

func (b *blockers) addSelected(x *explainer, field string) {
	*b = slices.Grow(*b, x.SelectedAtMost())
	for id := range x.Selected() {
		namespace, name := x.PodName(id)
		*b = append(*b, placedBlocker{Blocker{namespace, name, x.Terminating(id), field}, x.Host(id)})
	}
}

// by returns a look-up of the sorted pods that share a place with a node. It
// sorts on first use.
func (b blockers) by(place func(slot int) int) func(slot int) []Blocker {
	byPlace := sync.OnceValue(func() map[int][]Blocker {
		places := map[int][]Blocker{}
		for _, p := range b {
			places[place(p.slot)] = append(places[place(p.slot)], p.Blocker)
		}
		for at, list := range places {
			slices.SortFunc(list, func(a, b Blocker) int {
				return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.Field, b.Field))
			})
			places[at] = slices.CompactFunc(list, func(a, b Blocker) bool { return a.Namespace == b.Namespace && a.Name == b.Name })
		}
		return places
	})
	return func(slot int) []Blocker { return byPlace()[place(slot)] }
}

// setPods lists the pods, and returns them in words.
func (f *Failure) setPods(pods []Blocker) string {
	f.Pods = slices.Clone(pods[:min(len(pods), maxBlockers)])
	f.MorePods = len(pods) - len(f.Pods)
	names := make([]string, len(f.Pods))
	for i, p := range f.Pods {
		if names[i] = p.Namespace + "/" + p.Name; p.Terminating {
			names[i] += " (terminating)"
		}
	}
	return text.Some(names, len(pods))
}

// setDomain notes the domain of a node that has the key, and returns it in words.
func (f *Failure) setDomain(values labelValues, slot int) string {
	f.Domain = &Domain{values.key, *values.get(slot)}
	return values.describe(slot)
}

// blockersDetail describes the pods in each node's domain.
func (x *explainer) blockersDetail(pods blockers, key string) func(int, *Failure) {
	values := x.labelValues(key)
	inDomain := pods.by(func(slot int) int { return int(values.of[slot]) })
	return func(slot int, f *Failure) { f.Found = f.setPods(inDomain(slot)) + " in " + f.setDomain(values, slot) }
}

// testKey files the nodes that lack a topology key, and borrows the set of the others.
func (x *explainer) testKey(key string, f Failure, l *lift) bitset.Set {
	f.Needs = "the topology key " + key
	x.testLabel(x.considered, match.Requirement{Key: key, Mode: match.AllBut}, f, func() *lift { return l })
	keyed := x.Borrow(x.considered)
	x.Key(key).Objects().Narrow(keyed)
	return keyed
}

func (x *explainer) explainSpread() {
	hard := x.constraints(&x.pod.hard, &x.profile.defaultHard)
	countable := hard.Keyed(&x.Query)
	for i, c := range hard.List {
		mark := x.Mark()
		f := Failure{Rule: Spread, Field: fmt.Sprintf("defaultConstraints[%d]", c.Position), Reason: spreadReason + " (missing required label)"}
		var l *lift
		if x.pod.spreads > 0 {
			f.Field = spread.Path(c.Position)
			l = x.lift(Spread, f.Field, "remove the spread constraint over "+c.Key+", or make it ScheduleAnyway", func(p *Pod) {
				p.hard.List, p.spreads = without(p.hard.List, i), p.spreads-1
			})
		}
		keyed := x.testKey(c.Key, f, l)

		eligible := c.Count(&x.Query, countable, x.inclusion())
		var skew spread.Skew
		x.test(keyed, func(nodes bitset.Set) { skew = c.KeepWithinSkew(&x.Query, eligible, nodes) }, func() finding {
			f.Reason, f.Resolvable = spreadReason, true
			f.Needs = fmt.Sprintf("a skew of at most %d over %s among pods with %s", c.MaxSkew, c.Key, c.Selector)
			return finding{f, l, x.skewDetail(c, skew, eligible)}
		})
		x.Release(mark)
	}
}

func (x *explainer) skewDetail(c spread.Constraint, skew spread.Skew, eligible bitset.Set) func(int, *Failure) {
	values := x.labelValues(c.Key)
	counts := make([]int64, len(values.values)+1)
	for slot := range eligible.Common(x.Counts.Nodes) {
		counts[values.of[slot]] += x.Counts.At(slot)
	}
	least := fmt.Sprintf("0, as there are fewer domains than minDomains (%d)", c.MinDomains)
	if !skew.TooFewDomains {
		least = fmt.Sprint(skew.Minimum, " in ", x.emptiest(values, eligible, func(domain int32) bool { return counts[domain] == skew.Minimum }))
	}
	return func(slot int, f *Failure) {
		count := counts[values.of[slot]]
		f.Skew = &Skew{count, skew.Minimum, count + skew.Self - skew.Minimum, int64(c.MaxSkew)}
		f.Found = fmt.Sprintf("a skew of %d: %s in %s, against %s",
			f.Skew.Skew, text.Count(int(count), "pod"), f.setDomain(values, slot), least)
	}
}

// emptiest names a domain that holds the minimum down, and says so if the pod
// could never go there.
func (x *explainer) emptiest(values labelValues, eligible bitset.Set, isLeast func(domain int32) bool) string {
	var domain int32
	var matches, tolerated bool
	for slot := range eligible.All() {
		d := values.of[slot]
		if d != domain && isLeast(d) && (domain == 0 || values.values[d-1] < values.values[domain-1]) {
			domain, matches, tolerated = d, false, false
		}
		if d == domain {
			matches, tolerated = matches || x.included.Affinity.Has(slot), tolerated || x.included.Taints.Has(slot)
		}
	}
	if domain == 0 {
		return "the emptiest domain"
	}
	name := cmp.Or(values.values[domain-1], `""`)
	switch {
	case !matches:
		return name + " (the pod cannot go there, but nodeAffinityPolicy is Ignore)"
	case !tolerated:
		return name + " (tainted, but it counts unless nodeTaintsPolicy is Honor)"
	}
	return name
}

// podsOf puts the pods that a term selects in words.
func podsOf(t *match.Term) string {
	var pods string
	switch {
	case t.Selector.IsNothing():
		return "pod selected by a missing labelSelector"
	case !t.Selector.IsEverything():
		pods = " with " + t.Selector.String()
	}
	var scopes []string
	if len(t.Namespaces) > 0 {
		scopes = append(scopes, "namespace "+text.Some(t.Namespaces, len(t.Namespaces)))
	}
	if t.NamespaceSelector.IsEverything() {
		scopes = []string{"any namespace"}
	} else if !t.NamespaceSelector.IsNothing() {
		scopes = append(scopes, "namespaces with "+t.NamespaceSelector.String())
	}
	return fmt.Sprintf("pod%s (%s)", pods, strings.Join(scopes, "; "))
}

func (x *explainer) explainFaults(rule Rules) {
	for _, fault := range x.pod.terms.Faults {
		if fault.Anti() == (rule == PodAntiAffinity) && !x.considered.Empty() {
			x.file(x.considered, finding{Failure: Failure{
				Rule: rule, Field: interpod.Path(fault.Kind, fault.Position), Reason: x.pod.terms.Reason(),
				Needs: wellFormedPodTerm, Found: "a malformed one, which rules out every node",
			}})
		}
	}
}

func (x *explainer) explainPodAffinity() {
	x.explainFaults(PodAffinity)
	terms := x.pod.terms.Affinity
	if len(terms) == 0 {
		return
	}
	partners := x.pod.terms.Partners(&x.Query)
	for i := range terms {
		mark, t := x.Mark(), &terms[i]
		f := Failure{Rule: PodAffinity, Field: interpod.Path(t.Kind, t.Position), Reason: "node(s) didn't match pod affinity rules"}
		l := x.lift(PodAffinity, f.Field, "remove the affinity for a "+podsOf(t), func(p *Pod) {
			p.terms.Affinity = without(p.terms.Affinity, i)
		})
		x.test(x.testKey(t.TopologyKey, f, l), func(nodes bitset.Set) { interpod.Join(&x.Query, t, partners, nodes) }, func() finding {
			f.Needs = fmt.Sprintf("a %s in the same %s", podsOf(t), t.TopologyKey)
			none, values := "none in ", x.labelValues(t.TopologyKey)
			if len(terms) > 1 {
				none = "no one pod that matches all the affinity terms in "
			}
			return finding{f, l, func(slot int, f *Failure) { f.Found = none + f.setDomain(values, slot) }}
		})
		x.Release(mark)
	}
}

func (x *explainer) explainAntiAffinity() {
	x.explainFaults(PodAntiAffinity)
	for i, t := range x.pod.terms.AntiAffinity {
		x.SelectPods(t)
		x.test(x.considered, func(nodes bitset.Set) { interpod.Avoid(&x.Query, t.TopologyKey, nodes) }, func() finding {
			var pods blockers
			pods.addSelected(x, "")
			field := interpod.Path(t.Kind, t.Position)
			return finding{
				Failure{
					Rule: PodAntiAffinity, Field: field, Reason: "node(s) didn't match pod anti-affinity rules", Resolvable: true,
					Needs: fmt.Sprintf("no %s in the same %s", podsOf(&t), t.TopologyKey),
				},
				x.lift(PodAntiAffinity, field, "remove the anti-affinity to any "+podsOf(&t)+", or make it preferred", func(p *Pod) {
					p.terms.AntiAffinity = without(p.terms.AntiAffinity, i)
				}),
				x.blockersDetail(pods, t.TopologyKey),
			}
		})
	}
}

// explainExisting has a finding per topology key, however many terms use it.
func (x *explainer) explainExisting() {
	passing := x.Borrow(nil)
	for links := x.Repelling(); len(links) > 0; {
		key := links[0].TopologyKey
		var pods blockers
		passing.Copy(x.considered)
		for ; len(links) > 0 && links[0].TopologyKey == key; links = links[1:] {
			interpod.Repel(&x.Query, links[0], passing)
			pods.addSelected(x, interpod.Path(links[0].Kind, links[0].Position))
		}
		x.test(x.considered, func(nodes bitset.Set) { nodes.And(passing) }, func() finding {
			return finding{
				Failure: Failure{
					Rule: ExistingAntiAffinity, Field: "metadata.labels", Resolvable: true,
					Reason: "node(s) didn't satisfy existing pods anti-affinity rules",
					Needs:  "no pod in the same " + key + " whose anti-affinity selects this pod's labels",
				},
				detail: x.blockersDetail(pods, key),
			}
		})
	}
}
