package fit

import (
	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/score"
)

var normalizedPlugins = [...]score.Plugin{score.TaintToleration, score.NodeAffinity, score.PodTopologySpread, score.InterPodAffinity}

func (q *query) score(set *index.NodeSet) error {
	err := q.scoreWith(set, &q.profile.weights)
	if err != nil && set.Len() <= 1 { // the scheduler never scores so few
		set.ClearTotals()
		return nil
	}
	return err
}

// scoreWith sets the totals. It leaves the last plugin's raw scores in q.Raw.
func (q *query) scoreWith(set *index.NodeSet, weights *score.Weights) error {
	nodes := set.Bits(q.Index)
	if set.ClearTotals(); nodes.Empty() {
		return nil
	}
	fit, balance := weights[score.NodeResourcesFit], weights[score.NodeResourcesBalancedAllocation]
	if fit != 0 || balance != 0 {
		if err := q.state.resources.Score(set.RawTotals(), nodes, &q.pod.request, &q.own, int64(fit), int64(balance)); err != nil {
			return err
		}
	}
	for _, plugin := range normalizedPlugins {
		if weights[plugin] == 0 {
			continue
		}
		q.Raw.Reset(nodes)
		applies, err := q.rawScores(plugin, nodes)
		if applies {
			err = q.Raw.AddTo(set, plugin, int64(weights[plugin]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rawScores adds to q.Raw, unless the plugin is skipped for the pod.
func (q *query) rawScores(plugin score.Plugin, nodes bitset.Set) (applies bool, err error) {
	switch p := q.pod; plugin {
	case score.TaintToleration:
		for taints, group := range q.TaintGroups {
			if n := q.tolerations.CountPreferNoSchedule(taints); n > 0 {
				q.Raw.AddSet(group, float64(n))
			}
		}
	case score.NodeAffinity:
		if p.preferredErr != nil || len(p.preferred)+len(q.profile.addedPreferred) == 0 {
			return false, p.preferredErr
		}
		p.preferred.AddWeights(&q.Query, nodes)
		q.profile.addedPreferred.AddWeights(&q.Query, nodes)
	case score.PodTopologySpread:
		soft := q.constraints(&p.soft, &q.profile.defaultSoft)
		if len(soft.List) == 0 {
			return false, soft.Err
		}
		soft.Score(&q.Query, q.inclusion(), nodes)
	default:
		if q.profile.ignoreExisting && !p.terms.HasPreferred() {
			return false, nil
		}
		if p.terms.Faults != nil {
			return false, p.terms.Err()
		}
		p.terms.Score(&q.Query, q.profile.hardAffinityWeight)
	}
	return true, nil
}
