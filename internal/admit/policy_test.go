package admit_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/podfit/podfit/internal/admit"
)

func limits(t *testing.T, items ...string) (p admit.Policy) {
	for _, item := range items {
		p.LimitRanges = append(p.LimitRanges, admit.LimitRange(parse[corev1.LimitRange](t, "{metadata: {name: l}, spec: {limits: [{"+item+"}]}}")))
	}
	return p
}

func resources(r string) string { return "containers: [{name: c, resources: {" + r + "}}]" }

func TestPolicies(t *testing.T) {
	const (
		defaults   = "tolerations: [" + notReady + ", " + unreachable + "]"
		scheduler  = "schedulerName: default-scheduler, "
		noPriority = "priority: 0, preemptionPolicy: PreemptLowerPriority, "
	)
	classes := admit.Policy{
		PriorityClasses: []*schedulingv1.PriorityClass{parse[schedulingv1.PriorityClass](t, "{metadata: {name: high}, value: 9, preemptionPolicy: Never}")},
		RuntimeClasses: []*nodev1.RuntimeClass{
			parse[nodev1.RuntimeClass](t, "{metadata: {name: heavy}, overhead: {podFixed: {cpu: 1}}}"),
			parse[nodev1.RuntimeClass](t, `{metadata: {name: zonal}, scheduling: {nodeSelector: {zone: a},
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}, {key: k, value: v}]}}`),
		},
	}
	withDefault := admit.Policy{PriorityClasses: []*schedulingv1.PriorityClass{parse[schedulingv1.PriorityClass](t, "{metadata: {name: usual}, value: 5, globalDefault: true}")}}
	for name, c := range map[string]struct {
		policy        admit.Policy
		spec          string
		want, refusal string // neither if the pod stays as it is
		unsure        bool
	}{
		"nothing known":     {spec: "priority: 3, overhead: {cpu: 1}"},
		"unknown priority":  {spec: "priorityClassName: high", unsure: true},
		"unknown runtime":   {spec: "runtimeClassName: heavy", unsure: true},
		"a built-in class":  {spec: "priorityClassName: system-node-critical", want: "priorityClassName: system-node-critical, priority: 2000001000, preemptionPolicy: PreemptLowerPriority, " + defaults},
		"a class":           {policy: classes, spec: "priorityClassName: high", want: "priorityClassName: high, priority: 9, preemptionPolicy: Never, " + defaults},
		"the default class": {policy: withDefault, want: "priorityClassName: usual, priority: 5, preemptionPolicy: PreemptLowerPriority, " + defaults},
		"no such class":     {policy: classes, spec: "priorityClassName: low", refusal: `there is no PriorityClass "low"`},
		"its own priority":  {policy: classes, spec: "priority: 3", refusal: "spec.priority is 3, but its PriorityClass gives 0"},
		"its own policy":    {policy: classes, spec: "preemptionPolicy: Never", refusal: "spec.preemptionPolicy"},
		"overhead":          {policy: classes, spec: "runtimeClassName: heavy", want: noPriority + "runtimeClassName: heavy, overhead: {cpu: 1}, " + defaults},
		"its own overhead":  {policy: classes, spec: "overhead: {cpu: 1}", refusal: "spec.overhead"},
		"no such runtime":   {policy: classes, spec: "runtimeClassName: x", refusal: `there is no RuntimeClass "x"`},
		"another zone":      {policy: classes, spec: "runtimeClassName: zonal, nodeSelector: {zone: b}", refusal: "spec.nodeSelector has zone=b"},
		"scheduling": {policy: classes, spec: "runtimeClassName: zonal, nodeSelector: {disk: ssd}, tolerations: [{key: k, value: v}]",
			want: noPriority + "runtimeClassName: zonal, nodeSelector: {disk: ssd, zone: a}, tolerations: [{key: k, value: v}, " + unreachable + ", {key: node.kubernetes.io/not-ready, operator: Exists}]"},

		"within limits":          {policy: limits(t, "type: Container, min: {cpu: 1}, max: {cpu: 2}, maxLimitRequestRatio: {cpu: 2}"), spec: resources("requests: {cpu: 1}, limits: {cpu: 2}")},
		"a maximum is a default": {policy: limits(t, "type: Container, max: {cpu: 2}"), spec: resources(""), want: resources("requests: {cpu: 2}, limits: {cpu: 2}") + ", " + defaults},
		"disputed defaults": {policy: limits(t, "type: Container, min: {cpu: 1}", "type: Container, defaultRequest: {cpu: 2}"), spec: resources(""),
			want: resources("requests: {cpu: 1}") + ", " + defaults, unsure: true},
		"above the default limit": {policy: limits(t, "type: Container, default: {cpu: 1}"), spec: resources("requests: {cpu: 2}"), refusal: "must not be above the limit of 1"},
		"below the minimum":       {policy: limits(t, "type: Container, min: {cpu: 2}"), spec: resources("requests: {cpu: 1}"), refusal: `the LimitRange "l" sets the minimum of cpu for a Container at 2; the request is 1 and the limit none`},
		"beyond the ratio":        {policy: limits(t, "type: Container, maxLimitRequestRatio: {memory: 2}"), spec: resources("requests: {memory: 1E}, limits: {memory: 3E}"), refusal: "ratio"},
		"the pod's own limit":     {policy: limits(t, "type: Pod, max: {cpu: 2}"), spec: "resources: {limits: {cpu: 3}}, " + resources("limits: {cpu: 1}"), refusal: "maximum of cpu for a Pod"},
	} {
		t.Run(name, func(t *testing.T) {
			plain, err := admitPod(t, "spec: {"+c.spec+"}")
			require.NoError(t, err)
			manifest := parse[corev1.Pod](t, "spec: {"+c.spec+"}")
			got, err := c.policy.Admit(manifest)
			require.NoError(t, err)
			require.Equal(t, parse[corev1.Pod](t, "spec: {"+c.spec+"}"), manifest)
			require.Contains(t, got.Refusal, c.refusal)
			require.Equal(t, c.refusal == "", got.Refusal == "")
			require.Equal(t, c.unsure, got.Unsure)
			want := plain.Spec
			if c.want != "" {
				want = parse[corev1.Pod](t, "spec: {"+scheduler+c.want+"}").Spec
			}
			require.Equal(t, want, got.Pod.Spec)

			demand, affects := admit.DemandOf(plain), false
			require.Zero(t, testing.AllocsPerRun(1, func() { affects = c.policy.Affects(demand) }))
			require.Equal(t, c.want != "" || c.refusal != "" || c.unsure, affects)
		})
	}
	_, err := classes.Admit(parse[corev1.Pod](t, "spec: {nodeSelector: {a: '?'}}"))
	require.ErrorContains(t, err, "spec.nodeSelector")
}

func TestQuotas(t *testing.T) {
	const unlimited = math.MaxInt32
	pod := func(spec string) admit.Charge { return admit.PodCharge(parse[corev1.Pod](t, "spec: {"+spec+"}")) }
	scope := func(r string) string {
		return "hard: {pods: 2}, scopeSelector: {matchExpressions: [{scopeName: " + r + "}]}"
	}
	small, high := pod(resources("requests: {cpu: 300m, example.com/gpu: 1}, limits: {cpu: 1}")), pod("priorityClassName: high, activeDeadlineSeconds: 5")
	claim := admit.ClaimCharge(parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: fast, volumeAttributesClassName: gold, resources: {requests: {storage: 2Gi}}}"))
	for _, c := range []struct {
		charge         admit.Charge
		quota, refusal string
		room           int
	}{
		{small, "hard: {cpu: 2}", `the ResourceQuota "q" limits cpu to 2; 1900m is used, and 300m more is asked for`, 3},
		{small, "hard: {limits.cpu: 2, requests.example.com/gpu: 1}", "requests.example.com/gpu", 1},
		{small, "hard: {memory: 1Gi}", "requires every container to set memory", 0},
		{pod("resources: {requests: {cpu: 1}}, " + resources("")), "hard: {memory: 1Gi}, scopes: [NotBestEffort]", "", unlimited},
		{small, "hard: {pods: 2}, scopes: [BestEffort]", "", unlimited},
		{high, "hard: {pods: 2}, scopes: [BestEffort, Terminating]", "pods", 2},
		{high, scope("PriorityClass, operator: In, values: [high]"), "pods", 2},
		{high, scope("PriorityClass, operator: NotIn, values: [high]"), "", unlimited},
		{small, scope("PriorityClass, operator: DoesNotExist"), "pods", 2},
		{small, scope("CrossNamespacePodAffinity, operator: Exists"), "", unlimited},
		{pod("affinity: {podAntiAffinity: {" + soft + ": [{weight: 1, podAffinityTerm: {namespaces: [a]}}]}}"), scope("CrossNamespacePodAffinity, operator: Exists"), "pods", 2},
		{claim, "hard: {fast.storageclass.storage.k8s.io/requests.storage: 5Gi, pods: 0}", "requests.storage", 2},
		{claim, "hard: {persistentvolumeclaims: 1}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [gold]}]}", "persistentvolumeclaims", 1},
		{admit.CountCharge("jobs.batch"), "hard: {count/jobs.batch: 4}", "count/jobs.batch", 4},
		{admit.CountCharge("jobs.batch"), "hard: {count/jobs.batch: 4}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: DoesNotExist}]}", "", unlimited},
	} {
		quota := parse[corev1.ResourceQuota](t, "{metadata: {name: q}, spec: {"+c.quota+"}, status: {used: {cpu: 1}}}")
		room, refusal := c.charge.Room(quota)
		require.Equal(t, c.room, room, c.quota)
		if room == unlimited {
			continue
		}
		require.Contains(t, refusal(), c.refusal)
		c.charge.Add(quota, room)
		left, _ := c.charge.Room(quota)
		require.Zero(t, left, c.quota)
		c.charge.Add(quota, -room)
		left, _ = c.charge.Room(quota)
		require.Equal(t, room, left, c.quota)
	}
}

func TestLimitsOnClaims(t *testing.T) {
	claim := parse[corev1.PersistentVolumeClaim](t, "spec: {resources: {requests: {storage: 2Gi}}}")
	require.Empty(t, limits(t, "type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 2Gi}").ClaimRefusal(claim))
	require.Contains(t, limits(t, "type: PersistentVolumeClaim, max: {storage: 1Gi}").ClaimRefusal(claim), "maximum of storage")
}

func TestSameTemplate(t *testing.T) {
	const field = "{path: p, fieldRef: {fieldPath: metadata.name}}"
	manifest := parse[corev1.PodTemplateSpec](t, `
spec:
  serviceAccountName: app
  resources: {requests: {cpu: 1000m}}
  containers:
  - image: host:5000/app
    resources: {limits: {memory: 1Ki}}
    ports: [{containerPort: 80}]
    env: [{valueFrom: {fieldRef: {}}}, {valueFrom: {fileKeyRef: {}}}]
    readinessProbe: {httpGet: {port: 80}, grpc: {}}
    lifecycle: {preStop: {httpGet: {port: 80}}}
  volumes: [{}, {hostPath: {}}, {secret: {}}, {configMap: {}}, {downwardAPI: {items: [`+field+`]}},
    {projected: {sources: [{downwardAPI: {}}, {serviceAccountToken: {}}]}}, {ephemeral: {volumeClaimTemplate: {}}},
    {image: {reference: "app:1"}}, {iscsi: {}}, {rbd: {}}, {azureDisk: {}}, {scaleIO: {}}]`)
	stored := manifest.DeepCopy()
	stored.Labels = map[string]string{"pod-template-hash": "x"}
	stored.Spec.DNSPolicy, stored.Spec.DeprecatedServiceAccount, stored.Spec.Volumes[0].EmptyDir = "ClusterFirst", "app", &corev1.EmptyDirVolumeSource{}
	stored.Spec.Containers[0].ImagePullPolicy = "Always"
	stored.Spec.Containers[0].Resources = *parse[corev1.ResourceRequirements](t, "limits: {memory: 1024}")
	require.True(t, admit.SameTemplate(manifest, stored))

	dumped := stored.DeepCopy()
	dumped.Annotations, dumped.Spec.Containers[0].Env = map[string]string{admit.DigestAnnotation: admit.Digest(stored)}, nil
	require.True(t, admit.SameTemplate(manifest, dumped))
	require.True(t, admit.SameTemplate(dumped, manifest))
	edited := dumped.DeepCopy()
	require.True(t, admit.SameTemplate(dumped, edited))
	edited.Spec.Containers[0].Image = "app:2"
	require.False(t, admit.SameTemplate(dumped, edited))

	stored.Spec.Containers[0].ImagePullPolicy = "IfNotPresent"
	require.False(t, admit.SameTemplate(manifest, stored))
}
