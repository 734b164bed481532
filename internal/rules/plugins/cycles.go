package plugins

import (
	"cmp"
	"fmt"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
)

// A use is a plugin as one profile runs it.
type use struct {
	*Plugin
	args    []byte
	filters bool
	weight  int64 // 0 if it does not score
}

// uses are a profile's. The one for devices has a rule and a score to itself.
type uses struct{ own, devices []use }

// A group says which of a profile's uses a row stands for.
type group int

const (
	own group = iota
	devices
)

// usesOf returns a profile's plugins. One that the configuration names anywhere
// runs as that says, and any other runs in full.
func (l List) usesOf(given *config.Profile, file *config.Config) *uses {
	all := new(uses)
	for _, p := range l {
		u := use{p, given.RawArgs[p.Name], true, int64(cmp.Or(p.Weight, 1))}
		switch {
		case p.Start == nil:
			continue
		case p.Name == config.DynamicResources:
			all.devices = append(all.devices, u)
			continue
		case file.Enables(p.Name):
			u.filters, u.weight = given.Runs(p.Name, config.Filter), int64(given.Weights[p.Name])
		}
		if u.filters || u.weight != 0 {
			all.own = append(all.own, u)
		}
	}
	return all
}

// A cycle is a use at work on one pod.
type cycle struct {
	*use
	Cycle
	err error // of Start
}

// A verdict is the first refusal of a node by the plugins of a group, if any.
type verdict struct {
	plugin, reason string
	err            error
}

// cycles is the scratch memory of a query. Plugins are started, and asked about a
// node, at most once.
type cycles [2]struct {
	serial   uint64
	list     []cycle
	asked    bitset.Set
	refusals map[int]verdict // by slot
}

// started returns the cycles of a group, which are none for a pod that names its
// node or that plugins cannot read.
func (g group) started(q *rule.Query) []cycle {
	if q.Pod.Object == nil || q.Pod.Pinned != "" {
		return nil
	}
	s := &rule.Scratch[cycles](q)[g]
	if s.serial != q.Serial {
		clear(s.asked)
		clear(s.refusals)
		s.serial, s.list = q.Serial, g.start(s.list[:0], q, View{Store: q.Store})
	}
	return s.list
}

func (g group) of(p *rule.Profile) []use {
	switch u := parts.Get[uses](p.Args); {
	case u == nil:
		return nil
	case g == devices:
		return u.devices
	default:
		return u.own
	}
}

func (g group) start(list []cycle, q *rule.Query, v View) []cycle {
	uses := g.of(q.Profile)
	for i := range uses {
		c := cycle{use: &uses[i]}
		c.Cycle, c.err = c.Start(v, q.Pod.Object, q.Profile.Gates.Minor(), c.args)
		if c.err = c.wrap(c.err); !c.filters {
			c.Cycle = Cycle{Score: c.Score}
		}
		c.heedWithheld(&c.Cycle, q)
		list = append(list, c)
	}
	return list
}

func (g group) verdict(q *rule.Query, slot int) verdict {
	list, s := g.started(q), &rule.Scratch[cycles](q)[g]
	if len(list) == 0 {
		return verdict{}
	} else if s.asked.Has(slot) {
		return s.refusals[slot]
	}
	var v verdict
	for i := 0; i < len(list) && v.reason == "" && v.err == nil; i++ {
		if c := &list[i]; c.Filter != nil {
			v.plugin = c.Name
			v.reason, v.err = c.Filter(Node(q.Store, q.Roster().Name(slot)))
			v.err = c.wrap(v.err)
		}
	}
	if s.asked = s.asked.With(slot); v.reason == "" && v.err == nil {
		return verdict{}
	} else if s.refusals == nil {
		s.refusals = map[int]verdict{}
	}
	s.refusals[slot] = v
	return v
}

// Reserve lets each plugin set aside what the pod needs on a node, just ahead of
// its being bound there. The caller rolls the store back on an error.
func Reserve(q *rule.Query, node string) error {
	if q.Pod.Pinned != "" {
		return nil
	}
	for _, g := range [...]group{devices, own} {
		for _, c := range g.start(nil, q, View{q.Store, true}) {
			if c.err == nil && c.Reserve != nil {
				c.err = c.wrap(c.Reserve(Node(q.Store, node)))
			}
			if c.err != nil {
				return fmt.Errorf("reserving node %s: %w", node, c.err)
			}
		}
	}
	return nil
}
