package live

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/fit/whatif"
)

// Nodes have 4 CPUs. The amounts below leave about half of the scenarios short.

const hostPort = "{containerPort: 80, hostPort: 80}"

// app draws a pod, and the most such pods that the scenario's nodes hold.
func (s *scenario) app(name string) (t template, most int) {
	t, most = template{app: name, version: "1", cpu: "500m"}, len(s.nodes)
	switch s.IntN(5) {
	case 0:
		t.spec = apart(name)
	case 1:
		t.ports = hostPort
	case 2:
		t.cpu = "3"
	case 3:
		t.cpu, t.spec, most = "2", spread(name, corev1.LabelHostname, ""), 2*most
	default:
		t.cpu, most = "2", 2*most
	}
	return t, most
}

// next draws the version that follows: mostly another image, sometimes a larger
// pod, and sometimes no change.
func (s *scenario) next(t template) template {
	if s.oneIn(8) {
		return t
	}
	if t.version = "2"; s.oneIn(4) {
		t.cpu = s.pick("1", "4", "5", "5")
	}
	return t
}

func (s *scenario) strategy() string {
	rolling := func(surge, unavailable string) string {
		return fmt.Sprintf("strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}", surge, unavailable)
	}
	return s.pick("", "", rolling("1", "0"), rolling("1", "0"), rolling("100%", "0"), rolling("0", "1"), rolling("50%", "34%"), "strategy: {type: Recreate}")
}

func (s *scenario) deployment() {
	old, most := s.app("web")
	n, strategy := most-s.IntN(3)/2, s.strategy()
	before, after := replicas(n), replicas(n)
	switch s.IntN(8) {
	case 0:
		before, after, s.scaled = "", "", n
	case 1:
		after = replicas(n + 1)
	case 2:
		after = replicas(n - 1)
	case 3: // an earlier rollout is stuck
		broken := old
		broken.version, broken.cpu, after = "0", "5", replicas(n+s.between(-1, 1))
		s.second = append(s.second, s.workload("Deployment", broken, before, strategy))
	case 4:
		old.annotations = sickly + ": 'yes'"
	}
	s.first = append(s.first, s.workload("Deployment", old, before, strategy))
	old.annotations = ""
	s.applied = []string{s.workload("Deployment", s.next(old), after, strategy)}
}

func (s *scenario) statefulSet() {
	old, most := s.app("db")
	n, policy := s.between(most-1, most), s.pick("", "podManagementPolicy: Parallel")
	strategy := s.pick("", "", "", "updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}")
	if !s.oneIn(5) {
		s.first = append(s.first, s.workload("StatefulSet", old, replicas(n), policy, strategy))
	}
	s.applied = []string{s.workload("StatefulSet", s.next(old), replicas(n+s.between(-1, 3)), policy, strategy)}
}

func (s *scenario) daemonSet() {
	old := template{app: "agent", version: "1", cpu: s.pick("1", "2", "3"), ports: s.pick("", "", "", hostPort)}
	if !s.oneIn(5) {
		s.first = append(s.first, s.workload("DaemonSet", old))
	}
	if s.oneIn(2) {
		s.second = append(s.second, s.workload("Deployment", template{app: "other", cpu: "1", spec: apart("other")}, replicas(len(s.nodes))))
	}
	next := s.next(old)
	if s.oneIn(5) {
		next.version, next.selector = "2", corev1.LabelTopologyZone+": a"
	}
	surge := "updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: " + s.pick("1", "100%") + "}}"
	s.applied = []string{s.workload("DaemonSet", next, s.pick("", "updateStrategy: {type: OnDelete}", surge, surge, surge,
		"updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 50%}}"))}
}

// anyWorkload draws a new workload of n pods.
func (s *scenario) anyWorkload(t template, n int) string {
	switch kind := s.pick("Deployment", "Deployment", "ReplicaSet", "StatefulSet", "ReplicationController", "Job"); kind {
	case "ReplicationController":
		return s.object("v1", kind, t.app, "spec: {"+replicas(n)+", template: {"+s.template(t)+"}}")
	case "Job":
		return s.object("batch/v1", kind, t.app, s.jobSpec(t, fmt.Sprint("parallelism: ", n)))
	default:
		return s.workload(kind, t, replicas(n))
	}
}

// provide makes an object part of the cluster, or of what is applied.
func (s *scenario) provide(object string) {
	if s.oneIn(3) {
		s.applied = append(s.applied, object)
	} else {
		s.second = append(s.second, object)
	}
}

func (s *scenario) admission() {
	t := template{app: "web", version: "1", cpu: s.pick("", "", "1", "2", "limits: {cpu: '2'}")}
	if s.oneIn(2) {
		t.spec = s.pick("runtimeClassName: heavy", "runtimeClassName: zonal", "runtimeClassName: missing", "priorityClassName: missing", "priorityClassName: system-cluster-critical")
	}
	s.provide(s.object("v1", "LimitRange", "limits", "spec: {limits: [{"+s.pick(
		"type: Container, default: {cpu: '1'}", "type: Container, defaultRequest: {cpu: '2'}", "type: Container, max: {cpu: '3'}",
		"type: Container, min: {cpu: 500m}", "type: Container, defaultRequest: {cpu: 100m}", "type: Pod, max: {cpu: '2'}")+"}]}"))
	if s.oneIn(5) {
		s.applied = append(s.applied, s.pod("web", t))
	} else {
		s.applied = append(s.applied, s.anyWorkload(t, s.between(1, len(s.nodes)+1)))
	}
}

func (s *scenario) quota() {
	t, n := template{app: "web", version: "1", cpu: "1", spec: s.pick("", "priorityClassName: high")}, s.between(2, 4)
	limit := n + s.between(-1, 1)
	hard := s.pick(fmt.Sprint("pods: ", limit), fmt.Sprint("requests.cpu: ", limit), fmt.Sprint("cpu: ", limit), fmt.Sprint("pods: ", limit), "limits.cpu: 9")
	scope := s.pick("", "", "", "scopes: [NotBestEffort]", "scopes: [NotTerminating]", "scopes: [Terminating]",
		"scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}")
	s.provide(s.object("v1", "ResourceQuota", "team", "spec: {"+fields("hard: {"+hard+"}", scope)+"}"))
	if s.oneIn(3) {
		s.applied = append(s.applied, s.anyWorkload(t, n))
		return
	}
	kind, strategy := "Deployment", s.strategy()
	if s.oneIn(4) {
		kind, strategy = "StatefulSet", ""
	}
	s.first = append(s.first, s.workload(kind, t, replicas(n), strategy))
	t.version = "2"
	s.applied = append(s.applied, s.workload(kind, t, replicas(n), strategy))
}

func (s *scenario) preemption() {
	filler := template{app: "filler", cpu: "2", spec: s.pick("priorityClassName: low", "priorityClassName: low", "priorityClassName: modest")}
	s.first = append(s.first, s.workload(s.pick("Deployment", "ReplicaSet"), filler, replicas(2*len(s.nodes))))
	t := template{app: "web", version: "1", cpu: s.pick("2", "4"), spec: s.pick("", "priorityClassName: high", "priorityClassName: high", "priorityClassName: polite", "priorityClassName: low")}
	s.applied = []string{s.anyWorkload(t, s.between(1, len(s.nodes)+1))}
}

func (s *scenario) together() {
	db, most := s.app("db")
	web := template{app: "web", version: "1", cpu: "200m", spec: term("podAffinity", s.pick("db", "db", "cache"), s.pick(corev1.LabelHostname, corev1.LabelTopologyZone))}
	if db.cpu == "2" { // which would leave no room beside it
		db.cpu, db.spec, most = "3", "", len(s.nodes)
	}
	n := s.between(1, 3)
	if s.oneIn(3) { // they compete, and the higher priority wins
		db, most = template{app: "db", version: "1", cpu: "3", spec: "priorityClassName: high"}, len(s.nodes)-1
		web = template{app: "web", version: "1", cpu: "3"}
	}
	s.applied = []string{s.workload("Deployment", web, replicas(n)), s.workload("Deployment", db, replicas(s.between(most-1, most)))}
}

func (s *scenario) claims() {
	t := template{app: "db", version: "1", cpu: "3"}
	if s.oneIn(2) {
		class, n := s.pick("delayed", s.name), s.between(1, len(s.nodes)+1)
		s.first = append(s.first, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "+s.name+"}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}")
		for _, node := range s.nodes[s.IntN(2):] {
			s.first = append(s.first, volumeOn(node, s.name, corev1.LabelHostname, node, "1Gi"))
		}
		if s.oneIn(2) {
			s.second = append(s.second, s.workload("StatefulSet", t, replicas(1), claimTemplate(class)))
			t.version = "2"
		}
		s.applied = []string{s.workload("StatefulSet", t, replicas(n), claimTemplate(class))}
		return
	}
	s.provide(volumeOn(s.name, s.name, corev1.LabelHostname, s.nodes[0], "2Gi"))
	claim := s.object("v1", "PersistentVolumeClaim", "data", claimSpec(s.name, s.pick("1Gi", "1Gi", "2Gi", "5Gi"), s.pick("", "volumeName: "+s.name)))
	if s.oneIn(8) {
		claim = s.object("v1", "PersistentVolumeClaim", "data", claimSpec("immediate", "1Gi", ""))
	}
	if s.oneIn(3) {
		s.second = append(s.second, claim)
	}
	t.cpu, t.spec = "2", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]"
	s.applied = append(s.applied, claim, s.workload("Deployment", t, replicas(s.between(1, 3))))
}

func (s *scenario) jobSpec(t template, spec ...string) string {
	t.spec = fields(t.spec, "restartPolicy: Never")
	return "spec: {" + fields(append(spec, "template: {"+s.template(t)+"}")...) + "}"
}

func (s *scenario) job() {
	t, most := s.app("batch")
	parallelism, completions := fmt.Sprint("parallelism: ", most+s.between(-1, 3)), fmt.Sprint("completions: ", most+3)
	mode := s.pick("", "completionMode: Indexed")
	switch s.IntN(3) {
	case 0:
		s.applied = []string{s.object("batch/v1", "CronJob", "batch", "spec: {schedule: '0 0 30 2 *', jobTemplate: {"+s.jobSpec(t, parallelism, completions, mode)+"}}")}
		return
	case 1:
		t.annotations = fmt.Sprintf("%s: '%d'", succeeds, s.between(1, 3))
		s.first = append(s.first, s.object("batch/v1", "Job", "batch", s.jobSpec(t, fmt.Sprint("parallelism: ", most), completions, mode)))
	}
	s.applied = []string{s.object("batch/v1", "Job", "batch", s.jobSpec(t, parallelism, completions, mode))}
}

// ownership has a new workload select pods that it may adopt, or may not.
func (s *scenario) ownership() {
	t := template{app: "web", version: "1", cpu: "3"}
	if s.oneIn(2) {
		s.first = append(s.first, s.pod("orphan", t))
	} else {
		s.first = append(s.first, s.workload("StatefulSet", t))
	}
	s.applied = []string{s.workload(s.pick("ReplicaSet", "ReplicaSet", "Deployment"), t, replicas(len(s.nodes)-s.IntN(3)/2))}
}

// residents fills the nodes evenly, and picks the one to drain.
func (s *scenario) residents(t template, n int) {
	s.drained = s.nodes[0]
	kind, spec := s.pick("Deployment", "Deployment", "StatefulSet"), ""
	if kind == "StatefulSet" {
		spec = s.pick("", "podManagementPolicy: Parallel", claimTemplate("delayed"))
	}
	s.first = append(s.first, s.workload(kind, t, replicas(n), spec))
	if s.oneIn(3) {
		s.first = append(s.first, s.workload("DaemonSet", template{app: "agent", spec: "volumes: [{name: v, emptyDir: {}}]"}))
	}
}

func (s *scenario) drain() {
	t, most := s.app("web")
	s.residents(t, max(1, most-s.IntN(5)))
	s.flags = whatif.Planner{Force: s.oneIn(2), DeleteEmptyDirData: s.oneIn(2)}
	here := corev1.LabelHostname + ": " + s.drained
	switch s.IntN(8) {
	case 6:
		s.second = append(s.second, s.object("v1", "ResourceQuota", "team", "spec: {hard: {pods: "+s.pick("1", "9")+"}}"))
	case 0, 1:
		s.second = append(s.second, s.pod("bare", template{app: "bare", selector: here}))
	case 2, 3:
		s.second = append(s.second, s.workload("Deployment", template{app: "cache", spec: "volumes: [{name: v, emptyDir: {}}], " + spread("cache", corev1.LabelHostname, "nodeTaintsPolicy: Honor")}, replicas(len(s.nodes))))
	case 4:
		s.second = append(s.second, s.workload("Deployment", template{app: "pinned", spec: "nodeName: " + s.drained}))
	case 5: // the replacements differ from the pods that run
		s.second = append(s.second, s.object("v1", "LimitRange", "limits", "spec: {limits: [{type: Container, max: {cpu: '2'}}]}"))
	}
}

func (s *scenario) budget() {
	t, n := template{app: "web", cpu: s.pick("500m", "500m", "2")}, 2*len(s.nodes)
	t.spec = spread("web", corev1.LabelHostname, "nodeTaintsPolicy: Honor")
	if s.oneIn(8) {
		t.annotations = sickly + ": 'yes'"
	}
	s.residents(t, n)
	s.flags.DisableEviction = s.oneIn(8)
	budget := func(name string) string {
		return s.object("policy/v1", "PodDisruptionBudget", name, "spec: {"+fields("selector: {matchLabels: {app: web}}",
			s.pick("maxUnavailable: 1", "maxUnavailable: 1", "maxUnavailable: 10%", "minAvailable: 50%", fmt.Sprint("minAvailable: ", n-1), fmt.Sprint("minAvailable: ", n), "maxUnavailable: 0"),
			s.pick("", "unhealthyPodEvictionPolicy: AlwaysAllow"))+"}")
	}
	if s.second = append(s.second, budget("web")); s.oneIn(12) {
		s.second = append(s.second, budget("again"))
	}
}

func (s *scenario) removal() {
	s.remove = true
	s.residents(template{app: "web", cpu: s.pick("500m", "500m", "2"), spec: spread("web", corev1.LabelHostname, "")}, s.between(1, 2)*len(s.nodes))
	if s.oneIn(2) {
		s.second = append(s.second, s.object("policy/v1", "PodDisruptionBudget", "web", "spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}"))
	}
}

// uneven gives each node another amount of room, so that the order of events often matters.
func (s *scenario) uneven() {
	for i, node := range s.nodes {
		if amount := s.pick("", "500m", "1", "2"); amount != "" {
			s.first = append(s.first, s.workload("DaemonSet", template{app: fmt.Sprint("agent-", i), cpu: amount, selector: corev1.LabelHostname + ": " + node}))
		}
	}
	old, n, strategy := template{app: "web", version: "1", cpu: s.pick("1", "1500m", "2")}, s.between(2, len(s.nodes)+1), s.strategy()
	s.second = append(s.second, s.workload("Deployment", old, replicas(n), strategy))
	if s.oneIn(3) {
		s.second = append(s.second, s.workload("Deployment", template{app: "api", cpu: s.pick("500m", "1")}, replicas(2)))
		s.drained = s.nodes[s.IntN(len(s.nodes))]
		return
	}
	s.applied = []string{s.workload("Deployment", template{app: "web", version: "2", cpu: s.pick("1", "2", "2500m", "3")}, replicas(n), strategy)}
}

// update draws changes of which the API server refuses many.
func (s *scenario) update() {
	t := template{app: "web", version: "1", cpu: "500m"}
	next := template{app: "web", version: s.pick("1", "2"), cpu: "500m"}
	pace := func() string {
		return "{type: RollingUpdate, rollingUpdate: {" + fields(s.pick("", "maxSurge: 0", "maxSurge: 1", "maxSurge: 200%"), s.pick("", "", "maxUnavailable: 0%", "maxUnavailable: 150%")) + "}}"
	}
	var before, after string
	switch s.IntN(6) {
	case 0:
		parts := []string{"", "podManagementPolicy: Parallel", claimTemplate("delayed"), strings.Replace(claimTemplate("delayed"), "1Gi", "1024Mi", 1), strings.Replace(claimTemplate("delayed"), "1Gi", "2Gi", 1)}
		at := s.IntN(len(parts) - 1)
		before, after = s.workload("StatefulSet", t, parts[at]), s.workload("StatefulSet", next, parts[at+s.IntN(2)])
	case 1:
		mode := s.pick("", "completionMode: Indexed")
		before = s.object("batch/v1", "Job", "web", s.jobSpec(t, "parallelism: 2, completions: 2", mode))
		after = s.object("batch/v1", "Job", "web", s.jobSpec(next, s.pick("parallelism: 3, completions: 2", "parallelism: 3, completions: 3", "parallelism: 2, completions: 3"), mode))
	case 2:
		before, after = s.workload("Deployment", t, replicas(2)), s.workload("Deployment", next, replicas(2), "strategy: "+pace())
	case 3:
		before, after = s.workload("DaemonSet", t), s.workload("DaemonSet", next, "updateStrategy: "+pace())
	case 4:
		strategy := s.strategy()
		before, after = s.workload("Deployment", t, replicas(2), strategy), s.workload("Deployment", next, replicas(s.between(1, 3)), strategy)
		s.second = append(s.second, s.object("v1", "ResourceQuota", "team", "spec: {hard: {count/replicasets.apps: "+s.pick("1", "1", "2")+"}}"))
	case 5:
		before, after = s.workload("Deployment", t), s.workload("Deployment", next)
		after = strings.Replace(after, "matchLabels: {app: web}", s.pick("matchLabels: {app: web}", "matchExpressions: [{key: app, operator: Exists}]"), 1)
	}
	s.first, s.applied = append(s.first, before), []string{after}
}

// eviction draws pods whose replacements are not simply copies.
func (s *scenario) eviction() {
	s.drained = s.nodes[0]
	here, each := corev1.LabelHostname+": "+s.drained, replicas(len(s.nodes))
	switch s.IntN(4) {
	case 0: // the template has changed since
		t := template{app: "web", version: "1", cpu: "1", spec: spread("web", corev1.LabelHostname, "nodeTaintsPolicy: Honor")}
		strategy := s.pick("updateStrategy: {type: OnDelete}", "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 9}}")
		s.first = append(s.first, s.workload("StatefulSet", t, each, strategy))
		t.version, t.cpu = "2", s.pick("2", "4", "4")
		s.second = append(s.second, s.workload("StatefulSet", t, each, strategy))
	case 1: // it may preempt
		s.first = append(s.first, s.workload("Deployment", template{app: "web", cpu: "3", spec: s.pick("priorityClassName: high", "priorityClassName: polite") + ", " + prefer(s.drained)}))
		s.second = append(s.second, s.workload("Deployment", template{app: "filler", cpu: "2", spec: "priorityClassName: low, " + apart("filler")}, replicas(len(s.nodes)-s.between(1, 2))))
	case 2:
		t := template{app: "batch", cpu: "1", spec: prefer(s.drained)}
		if s.oneIn(3) {
			t.selector = here
		}
		s.first = append(s.first, s.object("batch/v1", "Job", "batch", s.jobSpec(t, s.pick("backoffLimit: 0", "backoffLimit: 1"))))
	case 3: // one budget is over two workloads
		t := template{app: "web", cpu: "500m", spec: prefer(s.drained)}
		s.first = append(s.first, s.workload("Deployment", t, replicas(2)))
		t.cpu, t.spec = s.pick("500m", "5"), ""
		s.second = append(s.second, s.workload("StatefulSet", t),
			s.object("policy/v1", "PodDisruptionBudget", "web", "spec: {selector: {matchLabels: {app: web}}, "+s.pick("maxUnavailable: 1", "maxUnavailable: 1", "minAvailable: 60%", "minAvailable: 70%")+"}"))
	}
}

// mixed draws each part of a rollout on its own, so that they meet in new ways.
func (s *scenario) mixed() {
	kind, strategy := s.pick("Deployment", "Deployment", "StatefulSet"), s.strategy()
	if kind == "StatefulSet" {
		strategy = s.pick("", "podManagementPolicy: Parallel")
	}
	version := func(name string) template {
		return template{app: "web", version: name, cpu: s.pick("1", "2", "2"), ports: s.pick("", "", "", hostPort), spec: fields(
			s.pick("", "", "priorityClassName: high", "runtimeClassName: heavy", "runtimeClassName: zonal"),
			s.pick("", "", apart("web"), term("podAffinity", "web", corev1.LabelTopologyZone)),
			s.pick("", "", spread("web", corev1.LabelTopologyZone, s.pick("", "matchLabelKeys: [pod-template-hash]"))))}
	}
	s.first = append(s.first, s.workload("DaemonSet", template{app: "agent", cpu: s.pick("100m", "1"), spec: "priorityClassName: high"}))
	s.second = append(s.second, s.workload(kind, version("1"), replicas(s.between(1, 4)), strategy))
	if s.oneIn(3) {
		s.provide(s.object("v1", "ResourceQuota", "team", fmt.Sprintf("spec: {hard: {pods: %d}}", len(s.nodes)+s.between(2, 5))))
	}
	s.applied = append(s.applied, s.workload(kind, version("2"), replicas(s.between(1, 4)), strategy))
}
