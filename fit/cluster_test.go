package fit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/gen"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestZeroValuesAreReady(t *testing.T) {
	var r fit.Result
	r.Keep(func(string) bool { panic("there are no nodes") })
	r.Add(func(string) int64 { panic("there are no nodes") })
	_, ok := r.Best()
	require.False(t, ok)
	require.Zero(t, r.Len())
	require.Zero(t, r.Unchecked())
	require.True(t, fit.Verdict{}.Fits())
	require.Empty(t, fit.Rules(0).String())

	for _, v := range []view{new(fit.Cluster), new(fit.Simulation)} {
		require.NoError(t, v.Rank(new(fit.Pod), &r))
		require.Zero(t, r.Len())
		objects := []runtime.Object{node("a"), with(node("b"), cordoned), pod("old", on("a"), requests("cpu", "1"))}
		set(t, v, objects...)
		p := compile(t, pod("p"))
		require.Equal(t, observe(t, load(t, objects...), p), observe(t, v, p))
		require.NoError(t, v.Rank(new(fit.Pod), &r))
		require.Equal(t, []string{"a"}, names(&r))
		verdict, err := v.Check(new(fit.Pod), "a")
		require.NoError(t, err)
		require.Equal(t, fit.Verdict{}, verdict, "a pod with no rules is the default scheduler's")
	}

	var e fit.Explanation
	require.Equal(t, "no nodes available to schedule pods", e.Message())
	require.Contains(t, e.String(), "there are no nodes")
	require.JSONEq(t, `{"pod": "", "summary": " fits nowhere: there are no nodes", "message": "no nodes available to schedule pods", "feasible": []}`, encode(t, &e))
	_, ok = e.Node("a")
	require.False(t, ok)
}

func TestRules(t *testing.T) {
	rules := fit.SchedulerName | fit.Taints | fit.Spread
	require.Equal(t, "Taints, Spread, SchedulerName", rules.String())
	require.Equal(t, `"Taints, Spread, SchedulerName"`, encode(t, rules))
	require.True(t, rules.Has(fit.Taints|fit.Cordon))
	require.False(t, rules.Has(fit.Cordon))
	require.Equal(t, "Taints", (fit.Taints | 1<<31).String())
}

func TestEvents(t *testing.T) {
	holder := func(edits ...podEdit) *corev1.Pod { return with(pod("holder", on("a"), hostPort("", 80)), edits...) }
	phase := func(phase corev1.PodPhase) podEdit { return func(p *corev1.Pod) { p.Status.Phase = phase } }
	nodeWithUID := func(uid types.UID) *corev1.Node {
		return &corev1.Node{Name: "b", UID: uid}
	}
	type objects = []runtime.Object
	for name, c := range map[string]struct {
		delete, set objects
		want        []string
	}{
		"nothing":                    {want: []string{"b"}},
		"a resync":                   {set: objects{holder(), node("a")}, want: []string{"b"}},
		"the last call wins":         {set: objects{holder(on("b"))}, want: []string{"a"}},
		"a new UID is an update":     {set: objects{holder(on("b"), withUID("new"))}, want: []string{"a"}},
		"succeeded":                  {set: objects{holder(phase(corev1.PodSucceeded))}, want: []string{"a", "b"}},
		"failed":                     {set: objects{holder(phase(corev1.PodFailed))}, want: []string{"a", "b"}},
		"finished, without a UID":    {set: objects{holder(phase(corev1.PodFailed), unstored, in(""))}, want: []string{"a", "b"}},
		"unbound":                    {set: objects{holder(on(""))}, want: []string{"a", "b"}},
		"terminating":                {set: objects{holder(terminating)}, want: []string{"b"}},
		"deleted by name and UID":    {delete: objects{pod("holder")}, want: []string{"a", "b"}},
		"deleted with no UID":        {delete: objects{pod("holder", unstored, in(""))}, want: []string{"a", "b"}},
		"deleted with another UID":   {delete: objects{holder(withUID("old")), nodeWithUID("old")}, want: []string{"b"}},
		"deleted elsewhere":          {delete: objects{holder(in("other"))}, want: []string{"b"}},
		"unknown objects deleted":    {delete: objects{pod("x"), node("x"), service("holder"), namespace("default")}, want: []string{"b"}},
		"a node deleted with no UID": {delete: objects{nodeWithUID("")}},
		"a node returns to its pods": {delete: objects{node("a")}, set: objects{node("a")}, want: []string{"b"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, holder(), node("a"), node("b"))
			remove(t, cluster, c.delete...)
			set(t, cluster, c.set...)
			require.Equal(t, c.want, feasible(t, cluster, pod("p", hostPort("", 80))))
		})
	}
}

func TestNodesAndPodsCanBeReadBack(t *testing.T) {
	want := with(node("b", "disk", "ssd"), cordoned, tainted("k", "v", corev1.TaintEffectNoExecute), offering(gpu, "2"))
	cluster := load(t, want, node("a"), pod("y", on("b")), pod("z", on("b"), in("apps")), pod("x", on("b")), pod("early", on("c")))
	require.Equal(t, []string{"a", "b"}, cluster.Nodes())
	require.Equal(t, []types.NamespacedName{{Namespace: "apps", Name: "z"}, {Namespace: "default", Name: "x"}, {Namespace: "default", Name: "y"}}, cluster.Pods("b"))
	require.Len(t, cluster.Pods("c"), 1)
	require.Empty(t, cluster.Pods("d"))
	for range 2 {
		got, err := cluster.Node("b")
		require.NoError(t, err)
		require.JSONEq(t, encode(t, want), encode(t, got))
		testkit.Scribble(got)
	}
}

func TestManifestsGetTheServersDefaults(t *testing.T) {
	bare := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	limits := func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = amounts("cpu", "3") }
	hostNetwork := func(p *corev1.Pod) {
		p.Spec.HostNetwork, p.Spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80}}
	}
	otherVersions, byName := podTerm(hostKey, "app", "web"), podTerm(hostKey, "app", "api")
	otherVersions.MatchLabelKeys = []string{"version"}
	byName.NamespaceSelector = &metav1.LabelSelector{MatchLabels: pairs(corev1.LabelMetadataName, "shop")}
	sketch := with(node("a"), func(n *corev1.Node) { n.UID, n.Status = "", corev1.NodeStatus{Capacity: n.Status.Allocatable} })
	cluster := load(t,
		sketch, with(node("unready"), tainted(corev1.TaintNodeNotReady, "", corev1.TaintEffectNoExecute)),
		&corev1.Namespace{ObjectMeta: bare("shop")}, pod("api", in("shop"), on("a"), labelled("app", "api")),
		pod("old", unstored, in(""), on("a"), labelled("app", "web", "version", "1"), limits, hostNetwork),
	)
	for name, c := range map[string]struct {
		pod              *corev1.Pod
		node             string
		stored, manifest fit.Rules
	}{
		"allocatable from capacity": {pod: pod("p", requests("cpu", "1")), node: "a"},
		"requests from limits":      {pod("p", limits), "a", 0, fit.Resources},
		"host ports":                {pod("p", hostNetwork), "a", 0, fit.HostPorts},
		"default tolerations":       {pod("p"), "unready", fit.Taints, 0},
		"the default namespace":     {pod("p", in(""), avoids(podTerm(hostKey, "app", "web"))), "a", 0, fit.PodAntiAffinity},
		"label keys":                {pod("p", labelled("version", "2"), avoids(otherVersions)), "a", fit.PodAntiAffinity, 0},
		"a namespace's name label":  {pod("p", avoids(byName)), "a", fit.PodAntiAffinity, fit.PodAntiAffinity},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.stored, check(t, cluster, c.pod, c.node).Failed)
			require.Equal(t, c.manifest, check(t, cluster, with(c.pod, unstored), c.node).Failed)
		})
	}
}

func TestDefaultSpreadingReadsEveryKindOfOwner(t *testing.T) {
	meta, web := metav1.ObjectMeta{Name: "web"}, pairs("app", "web")
	selector := &metav1.LabelSelector{MatchLabels: web}
	template := &corev1.PodTemplateSpec{Labels: web}
	for _, c := range []struct {
		apiVersion, kind string
		owner            runtime.Object
	}{
		{"v1", "Service", &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: web}}},
		{"v1", "ReplicationController", &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Template: template}}},
		{"apps/v1", "ReplicaSet", &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector}}},
		{"apps/v1", "StatefulSet", &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector}}},
	} {
		t.Run(c.kind, func(t *testing.T) {
			cluster := load(t, c.owner, node("a"), node("b"), pod("old", on("a"), labelled("app", "web")), pod("other", on("b")))
			p := pod("p", labelled("app", "web"))
			p.OwnerReferences = []metav1.OwnerReference{{APIVersion: c.apiVersion, Kind: c.kind, Name: "web", Controller: new(true)}}
			scores := ranked(t, cluster, p)
			require.Less(t, scores["a"], scores["b"])
			remove(t, cluster, c.owner)
			scores = ranked(t, cluster, p)
			require.Equal(t, scores["a"], scores["b"])
		})
	}
}

func TestNodeNamePinsOnlyAManifest(t *testing.T) {
	cluster := load(t,
		with(node("a"), cordoned, tainted("k", "", corev1.TaintEffectNoSchedule)), node("b"),
		with(node("c"), tainted("k", "", corev1.TaintEffectNoExecute)),
		pod("old", on("a"), avoids(podTerm(hostKey))),
	)
	static := func(p *corev1.Pod) { p.Annotations = pairs("kubernetes.io/config.source", "file") }
	require.Equal(t, []string{"b"}, feasible(t, cluster, pod("p", on("a"))))
	require.Equal(t, []string{"a"}, feasible(t, cluster, pod("p", on("a"), unstored, requests(gpu, "1"))))
	overhead := func(p *corev1.Pod) { p.Spec.Overhead = amounts(gpu, "1") }
	require.Equal(t, fit.Resources, check(t, cluster, pod("p", on("a"), unstored, overhead), "a").Failed)
	require.Equal(t, []string{"c"}, feasible(t, cluster, pod("p", on("c"), unstored, static)))
	require.Empty(t, feasible(t, cluster, pod("p", on("gone"), unstored)))
	require.Equal(t, fit.NodeName, check(t, cluster, pod("p", on("a"), unstored), "c").Failed)
	require.Equal(t, fit.Taints|fit.Resources, check(t, cluster, pod("p", on("c"), unstored, requests("cpu", "5")), "c").Failed)
}

func TestAPodDoesNotCountAgainstItself(t *testing.T) {
	for rule, edit := range map[fit.Rules]podEdit{
		fit.Resources:          requests("cpu", "3", gpu, "1"),
		fit.HostPorts:          hostPort("", 80),
		fit.VolumeRestrictions: claims("data"),
		fit.Spread:             spreads(hostKey, "app", "web"),
		fit.PodAffinity:        joins(podTerm(hostKey, "app", "web")),

		fit.PodAntiAffinity | fit.ExistingAntiAffinity: avoids(podTerm(hostKey, "app", "web")),
	} {
		t.Run(rule.String(), func(t *testing.T) {
			running := pod("web", on("a"), labelled("app", "web"), edit)
			cluster := load(t, with(node("a"), offering(gpu, "1")), with(node("b"), offering(gpu, "1")),
				claim("data", corev1.ReadWriteOncePod), volume("data"), running)
			require.Equal(t, []string{"a", "b"}, feasible(t, cluster, running))
			require.Len(t, cluster.Pods("a"), 1)
			for _, name := range []string{"twin", ""} {
				other := running.DeepCopy()
				other.Name = name
				require.Equal(t, rule, check(t, cluster, other, "a").Failed|check(t, cluster, other, "b").Failed)
			}
			scores := ranked(t, cluster, running)
			remove(t, cluster, running)
			require.Equal(t, ranked(t, cluster, running), scores)
		})
	}
}

func TestInputsAreNeitherModifiedNorKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profile, objects := gen.Profiles().Draw(t, "profile"), gen.Cluster().Draw(t, "cluster")
		pods := rapid.SliceOfN(gen.Pod(), 6, 6).Draw(t, "pods")
		for _, object := range append(only[metav1.Object](objects), pods[0], pods[1], pods[2]) {
			if choose(t, 4) == 0 {
				object.SetUID("")
			}
		}
		inputs := func() string { return encode(t, []any{profile, objects, pods}) }
		before := inputs()

		cluster, err := answer.Load(profile, nil)
		require.NoError(t, err)
		simulation := cluster.Simulate()
		start := simulation.Checkpoint()
		for _, object := range objects { // a manifest may be refused
			require.Equal(t, cluster.Set(object) == nil, simulation.Set(object) == nil)
		}
		var compiled []*fit.Pod
		for _, pod := range pods {
			if p, err := fit.Compile(pod); err == nil {
				compiled = append(compiled, p)
			}
		}
		want, full := observe(t, cluster, compiled...), simulation.Checkpoint()
		remove(t, simulation, objects...)
		require.Equal(t, before, inputs())

		testkit.Scribble(&profile)
		testkit.Scribble(&pods)
		for _, object := range objects {
			testkit.Scribble(object)
		}
		require.Equal(t, want, observe(t, cluster, compiled...))
		require.NoError(t, simulation.Rollback(full))
		require.Equal(t, want, observe(t, simulation, compiled...))
		require.NoError(t, simulation.Rollback(start))
		require.Empty(t, simulation.Leftovers())
	})
}

func TestUncheckedRules(t *testing.T) {
	waiting := with(claim("waiting"), func(c *corev1.PersistentVolumeClaim) {
		c.Spec.VolumeName, c.Spec.StorageClassName = "", new("local")
	})
	objects := []runtime.Object{
		node("a"), waiting, claim("bound"), volume("bound"),
		&corev1.PersistentVolumeClaim{Name: "sketch"},
	}
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want fit.Rules
	}{
		"a bound claim":          {pod("p", claims("bound")), 0},
		"an emptyDir":            {pod("p", mounts(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})), 0},
		"the host's network":     {pod("p", func(p *corev1.Pod) { p.Spec.HostNetwork, p.Spec.HostUsers = true, new(true) }), 0},
		"a user namespace":       {pod("p", func(p *corev1.Pod) { p.Spec.HostUsers = new(false) }), 0},
		"an ephemeral container": {pod("p", func(p *corev1.Pod) { p.Spec.EphemeralContainers = make([]corev1.EphemeralContainer, 1) }), 0},
		"a claim with a class":   {pod("p", claims("waiting")), fit.VolumeBinding},
		"a claim's manifest":     {pod("p", claims("sketch")), fit.VolumeBinding},
		"a claim yet to come":    {pod("p", unstored, mounts(corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}})), fit.VolumeBinding},
		"a GCE disk":             {pod("p", mounts(corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: "d"}})), fit.VolumeLimits},
		"an EBS disk":            {pod("p", mounts(corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-1"}})), fit.VolumeLimits},
		"an RBD disk":            {pod("p", mounts(corev1.VolumeSource{RBD: &corev1.RBDVolumeSource{}})), 0},
		"an iSCSI disk":          {pod("p", mounts(corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{}})), 0},
		"a resource claim":       {pod("p", func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} }), fit.ResourceClaims},
		"a scheduling gate":      {pod("p", func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}} }), fit.SchedulingGates},
		"another scheduler":      {pod("p", func(p *corev1.Pod) { p.Spec.SchedulerName = "batch" }), fit.SchedulerName},
		"no scheduler at all":    {pod("p", unstored, on("a"), func(p *corev1.Pod) { p.Spec.SchedulerName = "batch" }), 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := load(t, objects...)
			verdict := check(t, cluster, c.pod, "a")
			require.Equal(t, fit.Verdict{Unchecked: c.want}, verdict)
			require.Equal(t, c.want == 0, verdict.Fits())
			requireQueriesAgree(t, cluster, compile(t, c.pod), new(fit.Result))
			if text := explain(t, cluster, c.pod).String(); c.want == 0 {
				require.NotContains(t, text, "Not checked")
			} else {
				require.Regexp(t, `Not checked: \w.+ \(`+c.want.String(), text)
			}
			require.True(t, check(t, loadWith(t, []fit.Option{fit.WithoutRules(c.want)}, objects...), c.pod, "a").Fits())
		})
	}

	batch := loadWith(t, []fit.Option{fit.WithSchedulerName("batch")}, objects...)
	require.Equal(t, fit.SchedulerName, check(t, batch, pod("p"), "a").Unchecked)
	require.True(t, check(t, batch, pod("p", func(p *corev1.Pod) { p.Spec.SchedulerName = "batch" }), "a").Fits())
}
