package whatif_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	appsv1beta1 "k8s.io/api/apps/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
	"github.com/podfit/podfit/internal/kinds"
)

// causes spells out all that a Plan has against it.
func causes(p whatif.Plan) (s string) {
	for _, problem := range p.Problems {
		s += fmt.Sprintf(" %s:%d", problem.Cause, problem.Count)
	}
	for _, v := range p.Victims {
		s += " evicts:" + v.Pod + ">" + v.Node
	}
	for _, name := range p.Lost {
		s += " loses:" + name
	}
	if p.Uncertain != "" {
		s += " uncertain"
	}
	return s
}

func messages(p whatif.Plan) string {
	all := p.Uncertain
	for _, problem := range p.Problems {
		all += "\n" + problem.Message
	}
	return all
}

// briefs gives each outcome as its verdict, running/updated/wanted, and its causes.
func briefs(outcomes []whatif.Outcome) (list []string) {
	for _, o := range outcomes {
		s := fmt.Sprintf("%s %d/%d/%d%s", o.Verdict(), o.Running, o.Updated, o.Wanted, causes(o.Plan))
		if d := o.Deadlock; d != nil {
			s += strings.TrimRight(fmt.Sprintf(" deadlock:%d %s", len(d.Blockers), d.Cure), " ")
		}
		list = append(list, s)
	}
	return list
}

func app(version int, cpu string) string {
	return fmt.Sprintf("containers: [{name: c, image: 'app:%d', resources: {requests: {cpu: %q}}}]", version, cpu)
}

func thing(version, kind, meta, body string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", version, kind, meta, body)
}

func quota(hard string) string {
	return thing("v1", "ResourceQuota", "name: team", "spec: {hard: {"+hard+"}}")
}

func limitRange(item string) string {
	return thing("v1", "LimitRange", "name: limits", "spec: {limits: [{"+item+"}]}")
}

func batch(meta, spec, podSpec string) string {
	return thing("batch/v1", "Job", meta, "spec: {template: {metadata: {labels: {app: web}}, spec: {"+podSpec+"}}, "+spec+"}")
}

// asStored gives a manifest of workload a UID.
func asStored(document string) string {
	return strings.Replace(document, "metadata: {name: web}", "metadata: {name: web, namespace: default, uid: web}", 1)
}

// A story is manifests that are applied one step after another, on two nodes.
type story struct {
	live    []string // stored first
	earlier []string // each applied alone
	applied []string
	want    []string
	message string
	release string
}

func tell(t *testing.T, stories map[string]story) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			var options []fit.Option
			if s.release != "" {
				options = append(options, fit.WithRelease(s.release))
			}
			cluster, _ := load(parse(append(s.live, node("a1", ""), node("b1", ""))...), options...)
			sim := cluster.Simulate()
			for _, document := range s.earlier {
				must(whatif.Apply(sim, parse(document)...))
			}
			objects := parse(s.applied...)
			outcomes := must(whatif.Apply(sim, objects...))
			require.Equal(t, s.want, briefs(outcomes))
			require.Contains(t, messages(outcomes[len(outcomes)-1].Plan), s.message)
			require.Equal(t, parse(s.applied...), objects, "the input was modified")
			for _, o := range outcomes {
				require.Equal(t, o.Pending > 0, o.Why != nil)
			}
		})
	}
}

func list(items ...string) []string { return items }

func rolling(surge, unavailable string) string {
	return fmt.Sprintf("strategy: {rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}", surge, unavailable)
}

func TestApplyDeployments(t *testing.T) {
	d := func(spec, podSpec string) string { return workload("Deployment", "web", spec, podSpec) }
	full := list(d("replicas: 2", app(1, "3")))
	oldSet := func(replicas, podSpec string) string {
		return thing("apps/v1", "ReplicaSet", "name: web-old, namespace: default, uid: web-old, "+ownedBy("Deployment", "web"),
			"spec: {"+replicas+", selector: {matchLabels: {app: web, pod-template-hash: old}}, template: {metadata: {labels: {app: web, pod-template-hash: old}}, spec: {"+podSpec+"}}}")
	}
	oldPod := func(name, spec string) string {
		return pod("name: "+name+", namespace: default, uid: "+name+", labels: {app: web, pod-template-hash: old}, "+ownedBy("ReplicaSet", "web-old"), spec)
	}
	tell(t, map[string]story{
		"new":                {applied: list(d("replicas: 3", app(1, "3"))), want: list("pending 2/2/3 unschedulable:1"), message: "2 Insufficient cpu"},
		"many":               {applied: list(d("replicas: 300", app(1, "10m"))), want: list("pending 220/220/300 unschedulable:80")},
		"room to surge":      {earlier: list(d("replicas: 3", app(1, "2"))), applied: list(d("replicas: 3", app(2, "2"))), want: list("fits 3/3/3")},
		"a long rollout":     {earlier: list(d("replicas: 200", app(1, "10m"))), applied: list(d("replicas: 200", app(2, "10m"))), want: list("fits 200/200/200")},
		"no room to surge":   {earlier: full, applied: list(d("replicas: 2", app(2, "3"))), want: list("pending 2/0/2 unschedulable:1 waiting:1 deadlock:2 maxUnavailable: 1")},
		"one may be missing": {earlier: full, applied: list(d("replicas: 2, "+rolling("0", "10%"), app(2, "3"))), want: list("fits 2/2/2")},
		"Recreate":           {earlier: full, applied: list(d("replicas: 2, strategy: {type: Recreate}", app(2, "3"))), want: list("fits 2/2/2")},
		"too large anyway":   {earlier: full, applied: list(d("replicas: 2, "+rolling("1", "1"), app(2, "5"))), want: list("pending 1/0/2 unschedulable:2")},
		"only Recreate cures": {
			earlier: list(d("replicas: 2", app(1, "1")+", nodeSelector: {kubernetes.io/hostname: a1}")), applied: list(d("replicas: 2", app(2, "1")+", "+affinity("podAffinity", "kubernetes.io/hostname")+", nodeSelector: {kubernetes.io/hostname: b1}")),
			want: list("pending 2/0/2 unschedulable:1 waiting:1 deadlock:2 type: Recreate"),
		},
		"unchanged":            {earlier: full, applied: full, want: list("fits 2/2/2")},
		"keeps the live count": {earlier: full, applied: list(d("", app(1, "3"))), want: list("fits 2/2/2")},
		"scales down":          {earlier: full, applied: list(d("replicas: 1", app(2, "3"))), want: list("fits 1/1/1")},
		"scales while stuck": {
			earlier: append(full, d("replicas: 2", app(2, "5"))), applied: list(d("replicas: 1", app(2, "5"))), want: list("pending 1/0/1 unschedulable:1"),
		},
		"rolls back":     {earlier: append(full, d("replicas: 2", app(2, "5"))), applied: full, want: list("fits 2/2/2")},
		"paused":         {earlier: full, applied: list(d("replicas: 2, paused: true", app(2, "5"))), want: list("fits 2/0/2")},
		"a new selector": {earlier: full, applied: list(strings.ReplaceAll(full[0], "app: web", "app: www")), want: list("pending 0/0/2 not-admitted:2"), message: "spec.selector cannot be changed"},
		"a restart is no change": {
			earlier: list(strings.Replace(full[0], "labels: {app: web}}, spec", "labels: {app: web}, annotations: {kubectl.kubernetes.io/restartedAt: x}}, spec", 1)),
			applied: full, want: list("fits 2/2/2"),
		},
		"its ReplicaSet is unknown": {
			live:    list(asStored(d("replicas: 2", app(1, "3"))), oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(d("", app(1, "3"))), want: list("fits 2/2/2"),
		},
		"a stored one lacks a pod": {
			live:    list(oldSet("replicas: 2", app(1, "3")), oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", app(1, "3")), pod("name: x", "nodeName: b1, "+cpu("2"))),
			applied: list(asStored(d("replicas: 2", app(1, "3"))), oldSet("replicas: 2", app(1, "3")), oldPod("q", app(1, "3"))), want: list("pending 1/1/2 unschedulable:1"),
		},
		"a stored one whose ReplicaSet is unknown": {
			live:    list(oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(asStored(d("replicas: 2", app(1, "3")))), want: list("fits 2/2/2"),
		},
		"it adopts a ReplicaSet": {
			live:    list(strings.Replace(oldSet("replicas: 2", app(1, "3")), ownedBy("Deployment", "web"), web, 1), oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(workload("Deployment", "www", "replicas: 2", app(1, "3"))), want: list("fits 2/2/2"),
		},
		"an absurd stored one": {applied: list(asStored(d("", app(1, "10E")))), want: list("pending 0/0/1 malformed:1")},
		"and its mending":      {live: list(oldSet("replicas: 1", app(1, "10E"))), applied: list(d("", app(2, "1"))), want: list("fits 1/1/1")},
		"a stored one that is edited badly": {
			applied: list(asStored(d("strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}", app(1, "1")))), want: list("pending 0/0/1 malformed:1"),
		},
		"its template may be the live one": {
			live:    list(oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(d("", app(1, "3"))), want: list("unchecked 2/0/2 unschedulable:1 waiting:1 uncertain deadlock:2 maxUnavailable: 1"), message: "not supplied",
		},
		"but it sticks either way": {
			live:    list(oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(d("replicas: 3, strategy: {type: Recreate}", app(1, "3"))), want: list("pending 2/2/3 unschedulable:1"),
		},
		"or has another image": {
			live:    list(oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(d("", app(2, "3"))), want: list("pending 2/0/2 unschedulable:1 waiting:1 deadlock:2 maxUnavailable: 1"),
		},
		"it was paused by hand": {live: list(asStored(d("paused: true", app(1, "1")))), applied: list(d("", app(2, "1"))), want: list("unchecked 1/1/1 uncertain"), message: "paused"},
		"a quota of ReplicaSets": {
			earlier: list(quota("count/replicasets.apps: 1"), d("", app(1, "1"))), applied: list(d(rolling("0", "1"), app(2, "1"))),
			want: list("pending 1/0/1 over-quota:1"), message: "its ReplicaSet is refused",
		},
		"after Recreate has emptied the old one": {
			earlier: list(quota("count/replicasets.apps: 1"), d("", app(1, "1"))), applied: list(d("strategy: {type: Recreate}", app(2, "1"))), want: list("pending 0/0/1 over-quota:1"),
		},
		"an old pod is pending too": {
			live:    list(oldSet("replicas: 2", app(1, "3")), oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", app(1, "3")), pod("name: x", "nodeName: b1, "+cpu("2"))),
			applied: list(quota("pods: 3"), d("replicas: 2", app(2, "3"))), want: list("pending 1/0/2 over-quota:1 unschedulable:1 deadlock:1"),
		},
		"a manifest wins": {applied: list(d("", app(1, "1")), asStored(d("", app(1, "9")))), want: list("fits 1/1/1")},
		"a pod that is not ready goes first": {
			live:    list(oldSet("replicas: 2", app(1, "3")), oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))+notReady),
			applied: list(d("replicas: 2, "+rolling("0", "1"), app(2, "5"))), want: list("pending 1/0/2 unschedulable:1 waiting:1"),
		},
		"a sidecar is injected again": {
			live:    list(oldSet("replicas: 1", app(1, "1")), oldPod("p", "nodeName: a1, containers: [{name: c}, {name: proxy, resources: {requests: {cpu: 2}}}]")),
			applied: list(d("", app(2, "3"))), want: list("pending 1/0/1 unschedulable:1"),
		},
		"a pending pod may take the room": {
			live:    list(oldSet("replicas: 1", app(1, "3")), oldPod("p", "nodeName: a1, "+app(1, "3")), pod("name: x", "nodeName: b1, "+cpu("4")), pod("name: z, namespace: default, uid: z, "+owned, "priority: 1, preemptionPolicy: Never, "+cpu("3"))),
			applied: list(d("strategy: {type: Recreate}", app(2, "3"))), want: list("unchecked 0/0/1 unschedulable:1 uncertain"),
		},
		"the order decides": { // b1 takes both new pods, but only once its old one has gone
			live:    list(oldSet("replicas: 2", app(1, "3")), oldPod("p", "nodeName: a1, "+app(1, "3")), oldPod("q", "nodeName: b1, "+app(1, "3"))),
			applied: list(d("replicas: 2, "+rolling("0", "1"), app(2, "2")+", nodeSelector: {kubernetes.io/hostname: b1}")),
			want:    list("unchecked 1/0/2 unschedulable:1 waiting:1 uncertain deadlock:1 type: Recreate"), message: "it may stick",
		},
	})
}

const withProxy = "containers: [{name: c, image: 'app:1', resources: {requests: {cpu: 1}}}, {name: proxy, resources: {requests: {cpu: 2}}}]"

const notReady = "\nstatus: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"

func TestApplyStatefulSets(t *testing.T) {
	const parallel = "podManagementPolicy: Parallel, "
	s := func(spec, podSpec string) string { return workload("StatefulSet", "web", spec, podSpec) }
	member := func(name, spec string) string {
		return pod("name: "+name+", namespace: default, uid: "+name+", labels: {app: web, controller-revision-hash: old}, "+ownedBy("StatefulSet", "web"), spec)
	}
	small := list(s("replicas: 3", app(1, "1")))
	tell(t, map[string]story{
		"in order":        {applied: list(s("replicas: 4", app(1, "3"))), want: list("pending 2/2/4 unschedulable:1 waiting:1")},
		"in parallel":     {applied: list(s(parallel+"replicas: 4", app(1, "3"))), want: list("pending 2/2/4 unschedulable:1 unschedulable:1")},
		"needs no surge":  {earlier: list(s("replicas: 2", app(1, "3"))), applied: list(s("", app(2, "3"))), want: list("fits 2/2/2")},
		"stops at one":    {earlier: small, applied: list(s("", app(2, "5"))), want: list("pending 2/0/3 unschedulable:1 waiting:2")},
		"a partition":     {earlier: small, applied: list(s("updateStrategy: {rollingUpdate: {partition: 2}}", app(2, "1"))), want: list("fits 3/1/3")},
		"below it":        {earlier: small, applied: list(s("replicas: 4, updateStrategy: {rollingUpdate: {partition: 9}}", app(2, "5"))), want: list("fits 4/0/4")},
		"OnDelete":        {earlier: small, applied: list(s("replicas: 4, updateStrategy: {type: OnDelete}", app(2, "1"))), want: list("fits 4/1/4")},
		"scales down":     {earlier: small, applied: list(s("replicas: 1", app(2, "4"))), want: list("fits 1/1/1")},
		"two at a time":   {earlier: small, applied: list(s("updateStrategy: {rollingUpdate: {maxUnavailable: 2}}", app(2, "5"))), want: list("pending 1/0/3 unschedulable:1 waiting:2")},
		"but not in 1.34": {release: "1.34", earlier: small, applied: list(s("updateStrategy: {rollingUpdate: {maxUnavailable: 2}}", app(2, "5"))), want: list("pending 2/0/3 unschedulable:1 waiting:2")},
		"all must go first": {
			earlier: list(s(parallel+"replicas: 2", app(1, "1")+", nodeSelector: {kubernetes.io/hostname: a1}")),
			applied: list(s(parallel, app(2, "1")+", "+affinity("podAffinity", "kubernetes.io/hostname")+", nodeSelector: {kubernetes.io/hostname: b1}")),
			want:    list("pending 1/0/2 unschedulable:1 waiting:1 deadlock:1 maxUnavailable: 100%"),
		},
		"a pending pod is not replaced": {
			live: list(member("web-0", app(1, "5"))), applied: list(s("", app(2, "1"))), want: list("pending 0/0/1 unschedulable:1"),
		},
		"stored": {
			live: list(member("web-0", "nodeName: a1, "+app(1, "3"))), applied: list(asStored(s("", app(1, "3")+", nodeSelector: {}"))), want: list("fits 1/1/1"),
		},
		"stored, and edited": {
			live: list(member("web-0", "nodeName: a1, "+app(1, "3"))), applied: list(asStored(s("", app(1, "5")))), want: list("pending 0/0/1 unschedulable:1"),
		},
		"adopts by name": {
			live:    list(pod("name: web-0, "+web, "nodeName: a1, "+cpu("3")), pod("name: web-x, "+web, "nodeName: b1, "+cpu("3"))),
			applied: list(s("replicas: 2, updateStrategy: {type: OnDelete}", app(1, "3"))), want: list("pending 1/0/2 unschedulable:1"),
		},
		"a sidecar is injected again": {
			live:    list(asStored(s("", app(1, "1"))), member("web-0", "nodeName: a1, "+withProxy)),
			applied: list(s("", app(2, "3"))), want: list("pending 0/0/1 unschedulable:1"),
		},
		"its policy is frozen": {earlier: small, applied: list(s(parallel, app(1, "1"))), want: list("pending 3/0/1 not-admitted:1"), message: "spec.podManagementPolicy cannot"},
		"and is kept":          {earlier: list(s(parallel, app(1, "3"))), applied: list(s("replicas: 4", app(1, "3"))), want: list("pending 2/2/4 unschedulable:1 unschedulable:1")},
		"so is its service": {
			earlier: list(s("serviceName: a", app(1, "1"))), applied: list(s("serviceName: b", app(1, "1"))), want: list("pending 1/0/1 not-admitted:1"), message: "spec.serviceName",
		},
		"so are its claims": {earlier: small, applied: list(storageClass, s(claims, app(1, "1"))), want: list("pending 3/0/1 not-admitted:1"), message: "spec.volumeClaimTemplates"},
		"its pod is preempted": {
			earlier: list(s("replicas: 2", app(1, "3"))), applied: list(s("", app(1, "3")), pod("name: p", "priority: 1, nodeSelector: {kubernetes.io/hostname: a1}, "+cpu("2"))),
			want: list("pending 1/1/2 unschedulable:1", "preempts 1/1/1 evicts:default/web-0>"),
		},
		"a quota on claims": {
			applied: list(quota("persistentvolumeclaims: 1"), storageClass, s("replicas: 3, "+claims, app(1, "1"))), want: list("pending 1/1/3 over-quota:2"), message: "its claim is refused",
		},
		"or on those of the default class": {
			applied: list(quota("fast.storageclass.storage.k8s.io/persistentvolumeclaims: 1"), storageClass, s("replicas: 3, "+claims, app(1, "1"))), want: list("pending 1/1/3 over-quota:2"),
		},
		"a limit on claims": {
			applied: list(limitRange("type: PersistentVolumeClaim, min: {storage: 1Gi}"), s(claims, app(1, "1"))), want: list("pending 0/0/1 not-admitted:1"),
		},
	})
}

var storageClass = thing("storage.k8s.io/v1", "StorageClass", "name: fast, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}",
	"provisioner: example.com/fast\nvolumeBindingMode: WaitForFirstConsumer")

func TestApplyDaemonSets(t *testing.T) {
	const surge = "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"
	s := func(spec, podSpec string) string { return workload("DaemonSet", "web", spec, podSpec) }
	member := func(name, generation, spec string) string {
		return pod("name: "+name+", namespace: default, uid: "+name+", labels: {app: web, controller-revision-hash: h"+generation+", pod-template-generation: '"+generation+"'}, "+ownedBy("DaemonSet", "web"), spec)
	}
	live := strings.Replace(asStored(s("", app(2, "3"))), "uid: web", "uid: web, annotations: {deprecated.daemonset.template.generation: '2'}", 1)
	onB1 := "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [b1]}]}]}}}, "
	large := list(s("", app(1, "3")))
	tell(t, map[string]story{
		"new":              {live: list(pod("name: x", "nodeName: a1, "+cpu("2"))), applied: large, want: list("pending 1/1/2 unschedulable:1"), message: "it does not fit on a1: Insufficient cpu"},
		"one by one":       {earlier: large, applied: list(s("", app(2, "3"))), want: list("fits 2/2/2")},
		"stops at one":     {earlier: large, applied: list(s("", app(2, "5"))), want: list("pending 1/0/2 unschedulable:1 waiting:1")},
		"room to surge":    {earlier: large, applied: list(s(surge, app(2, "1"))), want: list("fits 2/2/2")},
		"no room to surge": {earlier: large, applied: list(s(surge, app(2, "3"))), want: list("pending 2/0/2 unschedulable:1 waiting:1 deadlock:1 maxSurge: 0, maxUnavailable: 1")},
		"unchanged":        {earlier: large, applied: list(s(surge, app(1, "3"))), want: list("fits 2/2/2")},
		"OnDelete":         {earlier: large, applied: list(s("updateStrategy: {type: OnDelete}", app(2, "5"))), want: list("fits 2/0/2")},
		"fewer nodes":      {earlier: large, applied: list(s("", app(2, "3")+", nodeSelector: {kubernetes.io/hostname: a1}")), want: list("fits 1/1/1")},
		"a quota":          {applied: append(list(quota("pods: 1")), large...), want: list("pending 1/1/2 over-quota:1")},
		"a sidecar is injected again": {
			live:    list(asStored(s("", app(1, "1"))), member("p", "1", "nodeName: a1, "+withProxy), member("q", "1", "nodeName: b1, "+withProxy)),
			applied: list(s("", app(2, "3"))), want: list("pending 1/0/2 unschedulable:1 waiting:1"),
		},
		"halfway": {
			live:    list(live, member("p", "1", "nodeName: a1, "+app(1, "3")), member("q", "2", onB1+app(2, "3")), node("c1", gpu), member("r", "2", "nodeName: c1")),
			applied: list(s("", app(2, "3"))), want: list("fits 2/2/2"),
		},
		"its pod is preempted": {
			earlier: large, applied: append(large, pod("name: p", "priority: 1, nodeSelector: {kubernetes.io/hostname: a1}, "+cpu("2"))),
			want: list("pending 1/1/2 unschedulable:1", "preempts 1/1/1 evicts:default/web-#1>"),
		},
	})
}

func TestApplyJobsAndPods(t *testing.T) {
	cron := func(spec, podSpec string) string {
		return thing("batch/v1", "CronJob", "name: nightly", "spec: {"+spec+" jobTemplate: {spec: {parallelism: 2, template: {spec: {"+podSpec+"}}}}}")
	}
	liveJob := func(spec, status string) string {
		return batch("name: web, namespace: default, uid: web", spec, app(1, "3")) + "\nstatus: {" + status + "}"
	}
	running := list(batch("name: nightly-1, namespace: default, uid: j, "+ownedBy("CronJob", "nightly"), "", app(1, "3")),
		pod("name: p, labels: {job-name: nightly-1}, "+ownedBy("Job", "nightly-1"), "nodeName: a1, "+cpu("3")))
	set := func(spec string) string { return workload("ReplicaSet", "web", spec, app(1, "3")) }
	tell(t, map[string]story{
		"indexed":         {applied: list(batch("name: web", "parallelism: 3, completions: 9, completionMode: Indexed", app(1, "3"))), want: list("pending 2/2/3 unschedulable:1")},
		"nearly complete": {live: list(liveJob("parallelism: 3, completions: 9", "succeeded: 7")), applied: list(batch("name: web", "completions: 9", app(1, "3"))), want: list("fits 2/2/2")},
		"a work queue":    {applied: list(liveJob("parallelism: 3", "succeeded: 1")), want: list("fits 0/0/0")},
		"failed":          {applied: list(liveJob("", "conditions: [{type: Failed, status: 'True'}]")), want: list("fits 0/0/0")},
		"a new template":  {live: list(liveJob("", "")), applied: list(batch("name: web", "", app(2, "3"))), want: list("pending 0/0/1 not-admitted:1"), message: "cannot be changed"},
		"more completions": {
			live: list(liveJob("parallelism: 1, completions: 2", "")), applied: list(batch("name: web", "completions: 3", app(1, "3"))), want: list("pending 0/0/1 not-admitted:1"), message: "spec.completions",
		},
		"an indexed one may grow": {
			live: list(liveJob("parallelism: 1, completions: 1, completionMode: Indexed", "")), applied: list(batch("name: web", "parallelism: 2, completions: 2", app(1, "3"))), want: list("fits 2/2/2"),
		},
		"but not become one": {
			live: list(liveJob("completions: 1", "")), applied: list(batch("name: web", "completionMode: Indexed", app(1, "3"))), want: list("pending 0/0/1 not-admitted:1"), message: "spec.completionMode",
		},
		"its completions are kept": {live: list(liveJob("parallelism: 2, completions: 9", "succeeded: 8")), applied: list(batch("name: web", "", app(1, "3"))), want: list("fits 1/1/1")},
		"a quota of Jobs":          {live: list(running[0]), applied: list(quota("count/jobs.batch: 1"), batch("name: web", "", app(1, "1"))), want: list("pending 0/0/1 over-quota:1")},

		"CronJobs do not compete": {applied: list(cron("", cpu("3")), strings.Replace(cron("", cpu("3")), "nightly", "weekly", 1)), want: list("fits 2/2/2", "fits 2/2/2")},
		"beside its last Job":     {live: running, applied: list(cron("", cpu("3"))), want: list("pending 1/1/2 unschedulable:1")},
		"after its last Job":      {live: running, applied: list(cron("concurrencyPolicy: Forbid,", cpu("3"))), want: list("fits 2/2/2")},
		"suspended":               {applied: list(cron("suspend: true,", cpu("9"))), want: list("fits 0/0/0")},

		"adopts an orphan":    {live: list(pod("name: p, "+web, "nodeName: a1, "+cpu("3"))), applied: list(set("replicas: 2")), want: list("fits 2/2/2")},
		"keeps its count":     {earlier: list(set("replicas: 2")), applied: list(set("")), want: list("fits 2/2/2")},
		"a controller":        {applied: list(controller), want: list("fits 2/2/2")},
		"a pod that runs":     {live: list(pod("name: p", "nodeName: a1, "+cpu("3"))), applied: list(pod("name: p", cpu("3"))), want: list("fits 1/1/1")},
		"is made too large":   {live: list(pod("name: p", "nodeName: a1, "+cpu("3"))), applied: list(pod("name: p", cpu("9"))), want: list("pending 0/0/1 unschedulable:1 uncertain")},
		"is made larger":      {live: list(pod("name: p", "nodeName: a1, "+cpu("3"))), applied: list(pod("name: p", cpu("4"))), want: list("unchecked 1/1/1 uncertain"), message: "deleted first"},
		"a pod that waits":    {live: list(pod("name: p, namespace: default, uid: p", cpu("9"))), applied: list(pod("name: p", cpu("9"))), want: list("pending 0/0/1 unschedulable:1")},
		"stored pods":         {applied: list(pod("name: p, namespace: default, uid: p", "nodeName: a1"), pod("name: q, namespace: default, uid: q", "")+"\nstatus: {phase: Failed}"), want: list("fits 1/1/1", "fits 0/0/0")},
		"a malformed pod":     {applied: list(pod("name: p", ""), pod("name: q, namespace: default, uid: q", malformed)), want: list("fits 1/1/1", "pending 0/0/1 malformed:1")},
		"a refused pod":       {applied: list(pod("name: p", cpu("3")), limitRange("type: Container, max: {cpu: 2}")), want: list("pending 0/0/1 not-admitted:1"), message: "limit of 2"},
		"one needs the other": {applied: list(pod("name: p", affinity("podAffinity", corev1.LabelHostname)), set("")), want: list("fits 1/1/1", "fits 1/1/1")},
		"two compete": {
			applied: list(set("replicas: 2"), pod("name: p", cpu("3"))), want: list("unchecked 2/2/2 uncertain", "pending 0/0/1 unschedulable:1 uncertain"),
		},
		"a terminating pod is in the way": {
			live:    list(pod("name: v, "+leaving, "nodeName: a1, "+cpu("3"))),
			applied: list(set("replicas: 2"), pod("name: p", cpu("5"))), want: list("pending 1/1/2 unschedulable:1 uncertain", "pending 0/0/1 unschedulable:1"),
		},
		"a victim moves": {
			live:    list(pod("name: v, "+owned, "nodeName: a1, "+cpu("3"))),
			applied: list(pod("name: p", "priority: 1, nodeSelector: {kubernetes.io/hostname: a1}, "+cpu("3"))), want: list("preempts 1/1/1 evicts:default/v>b1"),
		},
		"a claim finds a new volume": {
			live: list(thing("v1", "PersistentVolumeClaim", "name: data, namespace: default, uid: c", "spec: {storageClassName: ''}\nstatus: {phase: Pending}")),
			applied: list(thing("v1", "PersistentVolumeClaim", "name: data", "spec: {storageClassName: ''}"), thing("v1", "PersistentVolume", "name: disk", "spec: {capacity: {storage: 1Gi}}"),
				pod("name: p", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")), want: list("fits 1/1/1"),
		},
		"a node is labelled": {
			applied: list(thing("v1", "Node", "name: a1, labels: {disk: ssd}", "spec: {taints: []}"), pod("name: p", "nodeSelector: {disk: ssd, kubernetes.io/hostname: a1}, "+cpu("1"))), want: list("fits 1/1/1"),
		},
	})
}

func TestATrimmedJobIsUnchanged(t *testing.T) {
	const spec = "containers: [{name: c, image: i, env: [{name: A, value: b}]}]"
	live := object(batch("name: web, namespace: default, uid: web", "", spec))
	kinds.Of(live).Trim(live)
	cluster, _ := load(append(parse(node("a1", "")), live))
	require.Equal(t, list("fits 1/1/1"), briefs(must(whatif.Apply(cluster.Simulate(), object(batch("name: web", "", spec))))))
}

func TestApplyUnderAQuota(t *testing.T) {
	d := func(spec string, version int) string { return workload("Deployment", "web", spec, app(version, "1")) }
	used := thing("v1", "ResourceQuota", "name: team, namespace: default, uid: q", "spec: {hard: {pods: 2}}\nstatus: {used: {pods: 2}}")
	tell(t, map[string]story{
		"no surge":        {earlier: list(quota("cpu: 2"), d("replicas: 2", 1)), applied: list(d("", 2)), want: list("pending 2/0/2 over-quota:1 waiting:1 deadlock:2 maxUnavailable: 1")},
		"counts the pods": {live: list(pod("name: p", "nodeName: a1"), pod("name: q, namespace: default, uid: q", cpu("9"))), applied: list(quota("pods: 3"), d("replicas: 2", 1)), want: list("pending 1/1/2 over-quota:1")},
		"is raised":       {live: list(used), applied: list(quota("pods: 3"), d("replicas: 2", 1)), want: list("pending 1/1/2 over-quota:1")},
		"wants limits":    {applied: list(quota("limits.cpu: 9"), d("", 1)), want: list("pending 0/0/1 over-quota:1"), message: "requires every container to set limits.cpu"},
	})

	sim, _ := simulate(node("a1", ""), quota("pods: 3"))
	require.Equal(t, " over-quota:1", causes(must(whatif.Place(sim, object(d("replicas: 4", 1))))))
	require.Empty(t, causes(must(whatif.Place(sim, object(d("replicas: 2", 2))))))
	require.Len(t, must(whatif.Room(sim, object(d("", 2)))).Placed, 1)
	require.Equal(t, " over-quota:2", causes(must(whatif.Grow(sim, object(pod("name: p", "")), 3))))
}

func TestAQuotaIsCountedAgainAfterADeletion(t *testing.T) {
	d := func(replicas, version int) runtime.Object {
		return object(workload("Deployment", "web", fmt.Sprint("strategy: {type: Recreate}, replicas: ", replicas), app(version, "100m")))
	}
	sim, _ := simulate(node("a1", ""), pod("name: other", "nodeName: a1"))
	must(whatif.Apply(sim, d(2, 1)))
	require.NoError(t, sim.Set(object(thing("v1", "ResourceQuota", "name: team, namespace: default, uid: q", "spec: {hard: {pods: 3}}\nstatus: {used: {pods: 2}}"))))
	require.Equal(t, list("fits 3/3/3"), briefs(must(whatif.Apply(sim.Simulate(), d(3, 1)))), "the status still counts")
	require.Equal(t, list("pending 2/2/3 over-quota:1"), briefs(must(whatif.Apply(sim, d(3, 2)))))
}

func TestApplyOtherKinds(t *testing.T) {
	read := func(document string) runtime.Object {
		u := new(unstructured.Unstructured)
		require.NoError(t, u.UnmarshalJSON(must(yaml.YAMLToJSON([]byte(document)))))
		return u
	}
	rollout := func(spec, podSpec string) runtime.Object {
		return read(thing("argoproj.io/v1alpha1", "Rollout", "name: web", "spec: {"+spec+" template: {spec: {"+podSpec+"}}}"))
	}
	huge := one[*appsv1.Deployment](workload("Deployment", "huge", "", cpu("9")))
	typed := &appsv1beta1.Deployment{ObjectMeta: huge.ObjectMeta, Spec: appsv1beta1.DeploymentSpec{Template: huge.Spec.Template}}
	sim, _ := simulate(node("a1", ""), node("b1", ""))
	for _, c := range []struct {
		object runtime.Object
		want   []string
	}{
		{rollout("replicas: 2,", cpu("3")), list("unchecked 2/2/2 uncertain")},
		{rollout("", cpu("4")), list("unchecked 2/2/2 uncertain")},
		{rollout("replicas: 3,", cpu("3")), list("pending 2/2/3 unschedulable:1 uncertain")},
		{rollout("replicas: many,", cpu("3")), list("unchecked 0/0/0 uncertain")},
		{read(thing("example.com/v1", "Team", "name: t", "spec: {workers: [{pod: {spec: {"+cpu("9")+"}}}]}")), list("pending 0/0/1 unschedulable:1 uncertain")},
		{read(thing("example.com/v1", "Widget", "name: w", "spec: {sizes: [1]}")), nil},
		{&corev1.ConfigMap{}, nil},
		{read(thing("argoproj.io/v1alpha1", "Rollout", "name: lent", "spec: {workloadRef: {kind: Deployment, name: web}}")), list("unchecked 0/0/0 uncertain")},
		{read(thing("example.com/v1", "Runner", "name: r", "spec: {replicas: 2, podSpec: {"+cpu("9")+"}}")), list("pending 0/0/2 unschedulable:2 uncertain")},
		{typed, list("pending 0/0/1 unschedulable:1 uncertain")},
		{&appsv1.DeploymentList{Items: []appsv1.Deployment{*huge}}, list("pending 0/0/1 unschedulable:1")},
		{&corev1.List{Items: []runtime.RawExtension{{Raw: must(json.Marshal(huge))}}}, list("pending 0/0/1 unschedulable:1")},
		{read(workload("Deployment", "other", "", cpu("1"))), list("fits 1/1/1")},
	} {
		require.Equal(t, c.want, briefs(must(whatif.Apply(sim, c.object))))
	}
	_, err := whatif.Apply(sim, read(workload("Deployment", "other", "replicas: many", "")))
	require.ErrorContains(t, err, `Deployment "default/other"`)
}

func TestApplyRefusesBadInput(t *testing.T) {
	sim, _ := simulate(node("a1", ""))
	before := state(t, sim)
	for want, bad := range map[string]runtime.Object{
		"object 2 is nil":                      (*corev1.Pod)(nil),
		"spec.nodeSelector":                    object(pod("name: q", "nodeSelector: {a: '?'}")),
		"Never":                                object(node("c1", "taints: [{key: k, effect: Never}]")),
		"spec.replicas":                        object(workload("ReplicaSet", "web", "replicas: -1", "")),
		`"default/web": Pod`:                   object(workload("DaemonSet", "web", "", "nodeSelector: {a: '?'}")),
		"spec.strategy.type":                   object(workload("Deployment", "web", "strategy: {type: Slow}", "")),
		"spec.strategy.rollingUpdate.maxSurge": object(workload("Deployment", "web", rolling("half", "1"), "")),
		`StatefulSet "default/web": spec.updateStrategy.type`: object(workload("StatefulSet", "web", "updateStrategy: {type: Slow}", "")),
		`DaemonSet "default/web": spec.updateStrategy.type`:   object(workload("DaemonSet", "web", "updateStrategy: {type: Slow}", "")),
		"may not be 0 when maxSurge is 0":                     object(workload("Deployment", "web", rolling("0%", "0"), "")),
		`"101%" is more than 100%`:                            object(workload("Deployment", "web", rolling("1", "101%"), "")),
		"which is 1 by default":                               object(workload("DaemonSet", "web", "updateStrategy: {rollingUpdate: {maxSurge: 1}}", "")),
		"when the type is OnDelete":                           object(workload("StatefulSet", "web", "updateStrategy: {type: OnDelete, rollingUpdate: {partition: 1}}", "")),
		"maxUnavailable: it may not be 0":                     object(workload("StatefulSet", "web", "updateStrategy: {rollingUpdate: {maxUnavailable: 0}}", "")),
		"spec.podManagementPolicy":                            object(workload("StatefulSet", "web", "podManagementPolicy: Slow", "")),
		"in object 2: object 0 is nil":                        &corev1.List{Items: make([]runtime.RawExtension, 1)},
		"partition: -1":                                       object(workload("StatefulSet", "web", "updateStrategy: {rollingUpdate: {partition: -1}}", "")),
		`CronJob "default/c"`:                                 object(thing("batch/v1", "CronJob", "name: c", "spec: {jobTemplate: {spec: {parallelism: -1}}}")),
	} {
		outcomes, err := whatif.Apply(sim, object(node("b1", "")), object(pod("name: p", "")), bad)
		require.ErrorContains(t, err, want)
		require.Nil(t, outcomes)
		require.Equal(t, before, state(t, sim), want)
	}
}
