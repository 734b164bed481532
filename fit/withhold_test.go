package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/fit"
)

func TestAWithheldKindLeavesUncheckedJustWhatNeedsIt(t *testing.T) {
	ofTeam := podTerm(hostKey, "app", "db")
	ofTeam.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "data"}}
	claims := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "v", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}
	}
	for name, c := range map[string]struct {
		kind       string
		bound, pod *corev1.Pod
		want       fit.Rules
	}{
		"a claim":               {"PersistentVolumeClaim", pod("db", on("a")), pod("p", claims), fit.VolumeBinding},
		"no claim":              {"PersistentVolumeClaim", pod("db", on("a")), pod("p"), 0},
		"an affinity":           {"Namespace", pod("db", on("a")), pod("p", joins(ofTeam)), fit.PodAffinity},
		"an anti-affinity":      {"Namespace", pod("db", on("a")), pod("p", avoids(ofTeam)), fit.PodAntiAffinity},
		"another's":             {"Namespace", pod("db", on("a"), avoids(ofTeam)), pod("p"), fit.ExistingAntiAffinity},
		"no namespace selector": {"Namespace", pod("db", on("a"), avoids(podTerm(hostKey, "app", "db"))), pod("p"), 0},
		"room":                  {"Pod", pod("db", on("a")), pod("p"), fit.Resources},
		"only scores":           {"Service", pod("db", on("a")), pod("p"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, node("a"), c.bound)
			before := explain(t, cluster, c.pod).String()
			cluster.Withhold(c.kind, true)
			sim := cluster.Simulate()
			e := explain(t, cluster, c.pod)
			require.Empty(t, e.Message())
			require.True(t, e.Unchecked()&c.want == c.want && (c.want == 0) == e.Fits(), e.String())
			if c.want != 0 {
				require.Contains(t, e.String(), c.kind)
			}
			var r fit.Result
			require.NoError(t, sim.Filter(compile(t, c.pod), &r))
			require.Equal(t, e.Unchecked(), r.Unchecked())

			cluster.Withhold(c.kind, false)
			require.Equal(t, before, explain(t, cluster, c.pod).String())
			require.Empty(t, cluster.Withheld())
			require.Equal(t, []string{c.kind}, sim.Withheld())
		})
	}
}
