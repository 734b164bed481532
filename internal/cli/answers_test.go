package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const asking = "containers: [{name: c, image: i, resources: {requests: {cpu: %s}}}]"

// stored returns a pod that has a UID, and asks for some CPU.
func stored(name, cpu, metadata, spec, status string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default, uid: %s, %s}, spec: {"+asking+", %s}, status: {%s}}\n---\n",
		name, name, metadata, cpu, spec, status)
}

func deployment(metadata string, replicas int, cpu string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {%s}, spec: {replicas: %d, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {"+asking+"}}}}\n---\n",
		metadata, replicas, cpu)
}

func TestTheGateDoesNotPassByAccident(t *testing.T) {
	gated := pod("name: p", "schedulingGates: [{name: g}]")
	for name, c := range map[string]struct {
		input, args string
		want        int
	}{
		"what is sure to run":   {node + pod("name: p", ""), "-f -", Answered},
		"nothing to run":        {node, "-f -", Answered},
		"an empty pipe":         {"", "-f -", BadInput},
		"the same without -f":   {"", "", BadInput},
		"an empty list":         {`{"apiVersion": "v1", "kind": "List", "items": []}`, "-f -", BadInput},
		"no nodes":              {pod("name: p", ""), "-f -", BadInput},
		"unchecked":             {node + gated, "-f -", No},
		"unchecked but allowed": {node + gated, "-f - -accept SchedulingGates", Answered},
		"an unreadable pod":     {node + stored("p", "much", "", "", ""), "-f -", No},
		"two that compete":      {node + deployment("name: a", 1, "1500m") + strings.ReplaceAll(deployment("name: b", 1, "1500m"), "web", "api"), "-f -", No},
		"another kind": {
			node + "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {template: {spec: {containers: [{name: c, image: i}]}}}}", "-f -", No,
		},
		"a server-side dry run": {node + deployment("name: web, namespace: default, uid: u", 3, "1"), "-f -", No},
	} {
		got := run(ExplainMain, c.input, append(strings.Fields(c.args), "-fail")...)
		require.Equal(t, c.want, got.Code, "%s: %v", name, got)
	}
	require.Equal(t, BadInput, run(WhatifMain, "", "-f", "-", "-fail").Code)
}

func TestPipedInputIsNotAnsweredFromTheSample(t *testing.T) {
	input := node + stored("p", "1", "", "nodeName: n1, nodeSelector: {a: b}", "") + pod("name: q", "")
	require.Equal(t, pipe(input), run(ExplainMain, input))
	require.Equal(t, run(WhatifMain, input, "-f", "-"), run(WhatifMain, input))
}

func TestAnOddStoredObjectStopsNoOtherAnswer(t *testing.T) {
	const odd = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: odd, uid: u}, spec: {nodeAffinity: 1}}\n---\n"
	got := pipe(node+odd+pod("name: p", ""), "-o", "json")
	require.Contains(t, got.Stderr, `left out: standard input:3: PersistentVolume "odd": spec.nodeAffinity`)
	require.Equal(t, []string{"default/p fits"}, verdicts(t, got))

	got = pipe(node+strings.Repeat(stored("vast", "1e30", "", "nodeName: n1", ""), 50)+pod("name: p", ""), "-o", "json")
	require.Equal(t, []string{"default/p unchecked"}, verdicts(t, got), "the room that it holds is unknown")
	require.Less(t, strings.Count(got.Stderr, "\n"), 15)

	const selectorless = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: odd, namespace: default, uid: u}, spec: {template: {spec: {containers: [{name: c}]}}}}\n---\n"
	got = pipe(node+selectorless+deployment("name: web, namespace: default, uid: v", 1, "1"), "-o", "json")
	require.Contains(t, got.Stdout, "spec.selector")
	require.Equal(t, []string{"default/odd pending", "default/web fits"}, verdicts(t, got))
}

func TestKindsThatTheInputLacksAreNamed(t *testing.T) {
	const claim = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	got := pipe(node+stored("p", "1", "", claim, ""), "-o", "json")
	require.Contains(t, got.Stderr, "the input has no persistentvolumeclaims at all")
	require.Equal(t, []string{"default/p pending"}, verdicts(t, got))

	got = pipe(node+stored("p", "1", "", claim, "")+stored("running", "1", "", claim+", nodeName: n1", ""), "-o", "json")
	require.Equal(t, []string{"default/p unchecked"}, verdicts(t, got), "a running pod shows that there are claims")
}

func TestAlikePodsAreToldOnce(t *testing.T) {
	input := node
	for i := range 14 {
		input += stored(fmt.Sprint("web-", i), "3", "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}]", "", "")
		input += stored(fmt.Sprint("db-", i), "4", fmt.Sprintf("labels: {index: i%d}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: v, controller: true}]", i), "", "")
	}
	text := pipe(input).Stdout
	require.Less(t, strings.Count(text, "\n"), 25, text)
	require.Contains(t, text, "The same for 13 more pods: default/web-1, default/web-2, default/web-3 and 10 more")
	require.Contains(t, text, "The same for 13 more pods: default/db-1")
	require.Contains(t, pipe(input, "-all").Stdout, "default/web-13")

	got := pipe(input, "-o", "json")
	require.Len(t, verdicts(t, got), 28)
	require.Equal(t, 2, strings.Count(got.Stdout, `"explanation"`))
	require.Equal(t, 13, strings.Count(got.Stdout, `"like":"default/db-0"`))
	require.Equal(t, 28, strings.Count(pipe(input, "-o", "json", "-all").Stdout, `"explanation"`))
}

func TestJSONDoesNotGrowWithTheCluster(t *testing.T) {
	size := func(nodes int, args ...string) int {
		input := stored("small", "1", "", "", "") + stored("large", "3", "", "", "") + deployment("name: web", 1, "3")
		for i := range nodes {
			input += strings.Replace(node, "n1", fmt.Sprintf("n%04d", i), 1)
		}
		return len(pipe(input, append(args, "-o", "json")...).Stdout)
	}
	require.Less(t, size(1000), size(100)+200)
	require.Greater(t, size(1000, "-all"), 9*size(100, "-all"))
}

func TestTheRecordedMessageIsShownIfItDiffers(t *testing.T) {
	recorded := func(cpu, message string) string {
		return pipe(node + stored("p", cpu, "", "", `conditions: [{type: PodScheduled, status: "False", message: "`+message+`"}]`)).Stdout
	}
	const short = "0/1 nodes are available: 1 Insufficient cpu. preemption: not helpful."
	require.NotContains(t, recorded("3", short), "last said")
	require.Contains(t, recorded("1", short), "The scheduler last said otherwise: "+short)
	require.Contains(t, recorded("3", "0/2 nodes are available"), "last said otherwise: 0/2")
}

func TestAStoredPodPreempts(t *testing.T) {
	input := node + stored("low", "2", "", "nodeName: n1", "") + stored("high", "2", "", "priority: 9", "")
	require.Equal(t, []string{"default/high preempts"}, verdicts(t, pipe(input, "-o", "json")))
	got := pipe(input, "-fail")
	require.Equal(t, Answered, got.Code)
	require.True(t, strings.HasPrefix(got.Stdout, "default/high runs on n1 after evicting default/low\n"), got.Stdout)

	const class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}\n---\n"
	manifest := "{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {priorityClassName: high, " + fmt.Sprintf(asking, "2") + "}}"
	require.Contains(t, pipe(node+stored("low", "2", "", "nodeName: n1", "")+class+manifest).Stdout, "default/new runs on n1 after evicting default/low\n")
}

func TestTheReleaseComesFromTheFlagOrTheNewestKubelet(t *testing.T) {
	at := func(kubelets ...string) (input string) {
		for i, v := range kubelets {
			input += fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: n%d}, status: {capacity: {cpu: 2, memory: 1Gi, pods: 9}, nodeInfo: {kubeletVersion: %q}}}\n---\n", i, v)
		}
		return input + stored("p", "1", "", "", "")
	}
	older, newest := pipe(at("", ""), "-release", "1.35"), pipe(at("", ""))
	require.NotEqual(t, older.Stdout, newest.Stdout, "the balance is scored otherwise")
	require.Equal(t, older, pipe(at("v1.35.2-eks-1a2b3c", "v1.34.0")))
	require.Equal(t, newest, pipe(at("v1.35.2", "v1.37.0")))
	require.Equal(t, newest, pipe(at("v1.35.2", "v1.35.2"), "-release", "1.37"))

	ancient := pipe(at("v1.23.5", ""))
	require.Equal(t, older.Stdout, ancient.Stdout)
	require.Contains(t, ancient.Stderr, "the newest kubelet is at 1.23.5, and podfit covers 1.34 to 1.37; answering as for 1.34")
	require.Equal(t, BadInput, pipe(at(""), "-release", "latest").Code)
}

func TestABadConfigurationNamesItsPlace(t *testing.T) {
	const config = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, %s}\n---\n"
	require.Contains(t, pipe(node+fmt.Sprintf(config, "profils: []")).Stderr, "standard input:3: KubeSchedulerConfiguration")
	require.Contains(t, pipe(node+fmt.Sprintf(config, "")+fmt.Sprintf(config, "parallelism: 2")).Stderr, "has another already")
}

func TestAnEditedWorkloadIsAppliedOverTheLiveOne(t *testing.T) {
	const web = "name: web, namespace: default, uid: u"
	running := node + deployment(web, 1, "1500m") +
		stored("web-1-a", "1500m", "labels: {app: web, pod-template-hash: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: rs, controller: true}]",
			"nodeName: n1", `conditions: [{type: Ready, status: "True"}]`)
	require.Contains(t, pipe(running).Stderr, "no replicasets at all")
	require.Empty(t, pipe(running).Stdout)
	running += strings.Replace(deployment("name: web-1, namespace: default, uid: rs, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: u, controller: true}]", 1, "1500m"), "Deployment", "ReplicaSet", 1)
	require.Contains(t, pipe(running).Stderr, "nothing to explain")
	require.Contains(t, pipe(running+deployment(web, 1, "1")).Stdout, "the rollout never ends")
	require.Contains(t, pipe(running+deployment("name: web", 1, "1500m")).Stdout, "it needs no new pod")
}

func TestADrainSaysWhichFlagWouldHelp(t *testing.T) {
	input := node + strings.Replace(node, "n1", "n2", 1) + stored("bare", "1", "", "nodeName: n1", "")
	require.Contains(t, run(WhatifMain, input, "drain", "n1").Stdout, "--force")
	require.Contains(t, run(WhatifMain, input, "drain", "n1", "-force").Stdout, "default/bare  is deleted, and nothing recreates it")
}

func TestOnlyATerminalGetsColour(t *testing.T) {
	var screen strings.Builder
	out := newPrinter(&screen)
	out.headline(pending, "a\x1b")
	out.colour = true
	out.headline(pending, "a\x1b")
	require.NoError(t, out.flush())
	require.Equal(t, "a\\x1b\n\x1b[1;31ma\\x1b\x1b[0m\n", screen.String())

	device, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer func() { require.NoError(t, device.Close()) }()
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	require.True(t, New("", nil, device, &screen).out.colour)
	require.False(t, New("", nil, &screen, device).out.colour)
	t.Setenv("NO_COLOR", "1")
	require.False(t, New("", nil, device, &screen).out.colour)
}

func TestPendingPodsAreJudgedAloneBesideManifests(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: s}}\n---\n"
	got := pipe(node+service+stored("a", "2", "", "", "")+stored("b", "1500m", "", "", ""), "-o", "json")
	require.Equal(t, []string{"default/a fits", "default/b fits"}, verdicts(t, got))
}
