package interpod

import (
	"slices"

	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/rule"
)

func readsNamespaces(t match.Term) bool {
	return !t.NamespaceSelector.IsNothing() && !t.NamespaceSelector.IsEverything()
}

func affinityWithout(q *rule.Query, kind string) rule.Loss {
	terms := termsOf(q).Affinity
	return rule.LossIf(kind == "Pod" && len(terms) > 0 || kind == "Namespace" && slices.ContainsFunc(terms, readsNamespaces), rule.Blind)
}

func antiAffinityWithout(q *rule.Query, kind string) rule.Loss {
	return rule.LossIf(kind == "Namespace" && slices.ContainsFunc(termsOf(q).AntiAffinity, readsNamespaces), rule.Blind)
}

func existingWithout(q *rule.Query, kind string) rule.Loss {
	return rule.LossIf(kind == "Namespace" && q.AnyTerm(func(t *match.Term) bool { return t.Kind == match.RequiredAntiAffinity && readsNamespaces(*t) }), rule.Blind)
}
