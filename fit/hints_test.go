package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/workload"
)

func hinted(t *testing.T) *fit.Cluster {
	return load(t,
		node("alpha", zoneKey, "east", "size", "large", "pool", "pool-1"), node("beta", zoneKey, "west", "size", "small"),
		pod("db", on("alpha"), labelled("app", "database")), pod("queue", in("infra"), on("beta"), labelled("app", "queue")),
	)
}

func TestHintsFire(t *testing.T) {
	const (
		preferredAt  = "spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution"
		expressionAt = firstNodeTermAt + ".matchExpressions[0]"
		constraintAt = "spec.topologySpreadConstraints[0]"
	)
	selecting := func(s *metav1.LabelSelector) podEdit {
		return avoids(corev1.PodAffinityTerm{TopologyKey: hostKey, LabelSelector: s})
	}
	both := expression("app", "In", "database")
	both.MatchLabels = pairs("app", "queue")
	cluster := hinted(t)
	for name, c := range map[string]struct {
		edits []podEdit
		want  fit.Hint // Text need only be part of the text
	}{
		"a value's case":       {[]podEdit{selectsNode("size", "Large")}, fit.Hint{Kind: fit.UnknownLabelValue, Field: "spec.nodeSelector[size]", NearMiss: "size=large"}},
		"an unknown value":     {[]podEdit{selectsNode("size", "huge")}, fit.Hint{Kind: fit.UnknownLabelValue, Field: "spec.nodeSelector[size]", Text: "size=huge"}},
		"another number":       {[]podEdit{selectsNode("pool", "pool-2")}, fit.Hint{Kind: fit.UnknownLabelValue, Field: "spec.nodeSelector[pool]"}},
		"one value among some": {[]podEdit{requiresNode(nodeTerm(is("size", "In", "large", "smal")))}, fit.Hint{Kind: fit.UnknownLabelValue, Field: expressionAt, NearMiss: "size=small"}},
		"a value ruled out":    {[]podEdit{requiresNode(nodeTerm(is("size", "NotIn", "lagre")))}, fit.Hint{Kind: fit.UnknownLabelValue, Field: expressionAt, NearMiss: "size=large"}},
		"a slip in a key":      {[]podEdit{selectsNode("sise", "large")}, fit.Hint{Kind: fit.UnknownLabelKey, Field: "spec.nodeSelector[sise]", NearMiss: "size"}},
		"a key with no prefix": {[]podEdit{selectsNode("zone", "east")}, fit.Hint{Kind: fit.UnknownLabelKey, Field: "spec.nodeSelector[zone]", NearMiss: zoneKey}},
		"a preferred key":      {[]podEdit{prefersNode(0, nodeTerm()), prefersNode(1, nodeTerm(is("gpu", "Exists")))}, fit.Hint{Kind: fit.UnknownLabelKey, Field: preferredAt + "[1].preference.matchExpressions[0]"}},
		"a spread key":         {[]podEdit{spreads("zone", "app", "database")}, fit.Hint{Kind: fit.UnknownTopologyKey, Field: constraintAt, NearMiss: zoneKey}},
		"an affinity key":      {[]podEdit{joins(podTerm("rack", "app", "database"))}, fit.Hint{Kind: fit.UnknownTopologyKey, Field: affinityAt + "[0]", Text: "rack"}},
		"a nodeName":           {[]podEdit{unstored, on("alpah")}, fit.Hint{Kind: fit.UnknownNodeName, Field: "spec.nodeName", NearMiss: "alpha"}},
		"a name in a term":     {[]podEdit{requiresNode(nameTerm("In", "gamma"))}, fit.Hint{Kind: fit.UnknownNodeName, Field: firstNodeTermAt + ".matchFields[0]", Text: "gamma"}},
		"an operator":          {[]podEdit{requiresNode(nodeTerm(is("size", "in", "large")))}, fit.Hint{Kind: fit.MalformedTerm, Field: firstNodeTermAt, Text: `"in"`}},
		"an empty term":        {[]podEdit{requiresNode(nodeTerm())}, fit.Hint{Kind: fit.MalformedTerm, Field: firstNodeTermAt, Text: "empty"}},
		"a preference":         {[]podEdit{selectsNode("size", "large"), prefersNode(1, nodeTerm(is("size", "Gt", "big")))}, fit.Hint{Kind: fit.MalformedTerm, Field: preferredAt, Text: "big"}},
		"a pod selector":       {[]podEdit{selecting(expression("app", "Near"))}, fit.Hint{Kind: fit.MalformedTerm, Field: antiAffinityAt + "[0]", Text: "Near"}},
		"two values at once":   {[]podEdit{requiresNode(nodeTerm(is("size", "In", "large"), is("size", "In", "small")))}, fit.Hint{Kind: fit.ContradictoryTerm, Field: firstNodeTermAt}},
		"against nodeSelector": {[]podEdit{selectsNode("size", "small"), requiresNode(nodeTerm(is("size", "In", "large")))}, fit.Hint{Kind: fit.ContradictoryTerm, Field: firstNodeTermAt, Text: "nodeSelector"}},
		"two apps at once":     {[]podEdit{selecting(both)}, fit.Hint{Kind: fit.ContradictoryTerm, Field: antiAffinityAt + "[0]"}},
		"no selector":          {[]podEdit{selecting(nil)}, fit.Hint{Kind: fit.SelectsNoPod, Field: antiAffinityAt + "[0]", Text: "no labelSelector"}},
		"an empty spread":      {[]podEdit{spreads(zoneKey)}, fit.Hint{Kind: fit.SelectsNoPod, Field: constraintAt, Text: "empty labelSelector"}},
		"a pod label's value":  {[]podEdit{joins(podTerm(zoneKey, "app", "databse"))}, fit.Hint{Kind: fit.SelectsNoPod, Field: affinityAt + "[0]", NearMiss: "app=database"}},
		"a pod label's key":    {[]podEdit{joins(podTerm(zoneKey, "App", "database"))}, fit.Hint{Kind: fit.SelectsNoPod, Field: affinityAt + "[0]", NearMiss: "app"}},
		"the wrong namespace":  {[]podEdit{joins(podTerm(zoneKey, "app", "queue"))}, fit.Hint{Kind: fit.SelectsNoPod, Field: affinityAt + "[0]", Text: "other namespaces"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := explain(t, cluster, pod("p", c.edits...))
			require.Len(t, e.Hints(), 1)
			got := e.Hints()[0]
			require.Contains(t, got.Text, c.want.Text)
			require.Contains(t, got.Text, c.want.NearMiss)
			require.Contains(t, e.String(), got.Text)
			got.Text = c.want.Text
			require.Equal(t, c.want, got)
		})
	}
}

func TestSoundPodsGetNoHints(t *testing.T) {
	cluster := hinted(t)
	for name, p := range map[string]*corev1.Pod{
		"known labels":             pod("p", selectsNode("size", "large"), requiresNode(nodeTerm(is(zoneKey, "Exists"), is("size", "NotIn", "small")))),
		"one of the values exists": pod("p", requiresNode(nodeTerm(is("size", "In", "large", "huge")))),
		"ruling out the unknown":   pod("p", requiresNode(nodeTerm(is("spot", "DoesNotExist"), is("size", "NotIn", "huge")), nameTerm("NotIn", "gamma"))),
		"a known node":             pod("p", unstored, on("alpha")),
		"a known partner":          pod("p", joins(podTerm(zoneKey, "app", "database"))),
		"the first replica":        pod("p", labelled("app", "web"), spreads(zoneKey, "app", "web"), joins(podTerm(zoneKey, "app", "web")), avoids(podTerm(hostKey, "app", "web"))),
		"merely too big":           pod("p", requests("cpu", "100")),
	} {
		require.Empty(t, explain(t, cluster, p).Hints(), name)
	}
	require.Empty(t, explain(t, load(t), pod("p", selectsNode("size", "large"))).Hints(), "with no nodes every label is unknown")

	cluster, plan := loadWorkload(t, workload.Config{})
	for _, shape := range workload.Shapes() {
		for i := range 5 {
			require.Empty(t, explain(t, cluster, plan.Incoming(shape, i)).Hints(), shape)
		}
	}
}
