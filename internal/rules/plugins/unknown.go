package plugins

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/resources"
)

// unknown is what a profile consults and podfit cannot.
type unknown struct {
	filter, score string // in words, or ""
	extenders     []extender
}

type extender struct {
	config.Extender
	words string
}

// gates are the points at which a plugin can keep a pod from a node.
var gates = []config.Point{config.PreEnqueue, config.PreFilter, config.Filter, config.Reserve, config.Permit, config.PreBind}

// addUnknown notes in a profile what its configuration names and the list lacks,
// and reports whether there is any.
func (l List) addUnknown(p *rule.Profile, given *config.Profile, extenders []config.Extender) bool {
	find := func(format string, points ...config.Point) string {
		for _, point := range points {
			if i := slices.IndexFunc(given.Plugins[point], func(name string) bool { return !config.IsBuiltin(name) && !l.Has(name) }); i >= 0 {
				return fmt.Sprintf(format, given.Plugins[point][i])
			}
		}
		return ""
	}
	u := &unknown{
		filter: find("the scheduler also runs the plugin %q, which podfit does not have", gates...),
		score:  find("the totals leave out the plugin %q, which podfit does not have", config.Score),
	}
	for i, e := range extenders {
		// Its address is left out, as it may hold a password.
		u.extenders = append(u.extenders, extender{config.Extender{ManagedResources: e.ManagedResources}, fmt.Sprintf("the scheduler also asks extenders[%d]", i)})
	}
	if u.score != "" {
		p.Unscored = Rule.ID
	}
	if u.filter+u.score == "" && len(extenders) == 0 {
		return false
	}
	parts.Add(&p.Args, u)
	return true
}

func unknownFilter(q *rule.Query) string {
	u := parts.Get[unknown](q.Profile.Args)
	if u == nil {
		return ""
	}
	for i := 0; i < len(u.extenders) && u.filter == ""; i++ {
		if u.extenders[i].Concerns(func(name corev1.ResourceName) bool { return resources.Names(q.Pod, name) }) {
			return u.extenders[i].words
		}
	}
	return u.filter
}

func hint(s *rule.Survey) {
	if u := parts.Get[unknown](s.Profile.Args); u != nil && u.score != "" && s.Profile.Unscored != 0 {
		s.Hint(rule.UnknownScore, "spec.schedulerName", "", "%s", u.score)
	}
}
