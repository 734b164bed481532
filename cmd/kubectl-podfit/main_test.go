package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/cli"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/manifest"
)

func writeFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// A fakeServer serves the objects of testdata/shop.yaml and any more files, two to a page.
// It fails the test on any request but a list, or a get of the version.
type fakeServer struct {
	t          *testing.T
	kubeconfig string
	version    string
	status     map[string]int // by resource, in place of its list
}

func newFakeServer(t *testing.T, more ...string) *fakeServer {
	objects := map[*kinds.Kind][]runtime.Object{}
	require.NoError(t, manifest.Reader{}.ReadPaths(append(more, "testdata/shop.yaml"), func(object runtime.Object) error {
		objects[kinds.Of(object)] = append(objects[kinds.Of(object)], object)
		return nil
	}))
	s := &fakeServer{t: t, version: "v1.37.2", status: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method)
		assert.False(t, r.URL.Query().Has("watch"))
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		if r.URL.Path == "/version" {
			assert.NoError(t, json.NewEncoder(w).Encode(map[string]string{"gitVersion": s.version}))
			return
		}
		at := slices.IndexFunc(kinds.All, func(k *kinds.Kind) bool { return k.Path() == r.URL.Path })
		if !assert.GreaterOrEqual(t, at, 0, r.URL.Path) || !assert.NotEmpty(t, r.URL.Query().Get("limit")) {
			return
		}
		k := kinds.All[at]
		if code := s.status[k.Resource]; code != 0 {
			w.WriteHeader(code)
			return
		}
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		items, metadata := objects[k][from:], map[string]string{}
		if len(items) > 2 {
			items, metadata["continue"] = items[:2], strconv.Itoa(from+2)
		}
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"apiVersion": k.APIVersion(), "kind": k.Kind + "List", "metadata": metadata, "items": items}))
	}))
	t.Cleanup(server.Close)
	s.kubeconfig = writeFile(t, `
current-context: shop
contexts: [{name: shop, context: {cluster: c, namespace: shop}}, {name: lab, context: {cluster: c, namespace: lab}}]
clusters: [{name: c, cluster: {server: "`+server.URL+`"}}]`)
	t.Setenv("KUBECONFIG", s.kubeconfig)
	return s
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (s *fakeServer) run(stdin, args string) outcome {
	var stdout, stderr strings.Builder
	code := run(s.t.Context(), strings.Fields(args), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// verdicts returns "name verdict" for each answer.
func (s *fakeServer) verdicts(stdin, args string) (list []string) {
	got := s.run(stdin, args+" -o json")
	require.Equal(s.t, cli.Answered, got.code, got.stderr)
	for line := range strings.Lines(got.stdout) {
		var a struct{ Name, Verdict string }
		require.NoError(s.t, json.Unmarshal([]byte(line), &a))
		list = append(list, a.Name+" "+a.Verdict)
	}
	return list
}

func TestExplainTakesKubectlsFlagsAndArguments(t *testing.T) {
	s := newFakeServer(t)
	web, db, lab := []string{"shop/web-1-b pending", "shop/web-1-c pending"}, []string{"shop/db fits"}, []string{"lab/trial fits"}
	for args, want := range map[string][]string{
		"":                      slices.Concat(web, db),
		"-A":                    slices.Concat(web, db, lab),
		"-n lab":                lab,
		"--context lab":         lab,
		"-l app=db":             db,
		"db":                    db,
		"pod/db":                db,
		"lab/trial":             lab,
		"deploy/web":            web,
		"deployment web":        web,
		"replicaset.apps/web-1": web,
		"web-1-a":               {"shop/web-1-a fits"},
		"-n kube-public":        nil,
	} {
		require.Equal(t, want, s.verdicts("", "explain "+args), args)
	}
	require.Equal(t, outcome{cli.BadInput, "", "podfit: the cluster has no deployment \"lab/web\"\n"}, s.run("", "explain deploy/web -n lab"))
	require.Equal(t, cli.No, s.run("", "explain --fail").code)
	require.Equal(t, cli.Answered, s.run("", "explain db --fail").code)
	require.Equal(t, cli.BadInput, s.run("", "reboot").code)
}

const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`

func TestManifestsMeetTheLiveClusterUnlessTheFilesHoldNodes(t *testing.T) {
	s := newFakeServer(t)
	require.Equal(t, []string{"shop/once fits"}, s.verdicts(job, "explain -f -"))
	require.Equal(t, []string{"lab/once fits"}, s.verdicts(job, "explain -f - -n lab"))
	require.Equal(t, cli.BadInput, s.run("", "explain -f - --fail").code, "an empty pipe")

	s.status["nodes"] = http.StatusInternalServerError
	require.Equal(t, []string{"default/once pending"}, s.verdicts("{apiVersion: v1, kind: Node, metadata: {name: full}}\n---\n"+job, "explain -f -"))
	require.Contains(t, s.run(job, "explain -f -").stderr, "listing nodes")
}

func TestEveryQuestionGetsTheSameAnswerFromADump(t *testing.T) {
	s := newFakeServer(t, "testdata/gpus.yaml")
	s.version, s.status["poddisruptionbudgets"] = "v1.35.2-eks-1a2b3c", http.StatusForbidden
	dump := s.run("", "dump")
	require.Equal(t, cli.Answered, dump.code, dump.stderr)
	require.True(t, json.Valid([]byte(dump.stdout)))
	require.NotContains(t, dump.stdout, "SECRET")
	dump = s.run(dump.stdout, "dump -f -") // which loses nothing more

	questions := []string{"explain -A"}
	for _, q := range cli.Questions {
		args, known := sampleArgs[q.Name]
		require.True(t, known, q.Name)
		questions = append(questions, q.Name+" "+args)
	}
	for _, question := range questions {
		for _, format := range []string{" -o text", " -o json"} {
			live, offline := s.run("", question+format), s.run(dump.stdout, question+format+" -f -")
			require.Equal(t, cli.Answered, live.code, live.stderr)
			require.NotEmpty(t, live.stdout)
			require.Equal(t, live.stdout, offline.stdout, question)
		}
	}
}

var sampleArgs = map[string]string{
	"audit": "", "drain": "-l disk=ssd", "remove": "b", "removable": "", "scale-up": "a", "room": "shop/db", "scale-down": "", "outage": "", "label": "a disk-", "taint": "a k:NoExecute", "cordon": "b",
}

func TestAForbiddenKindIsReportedAndLeavesAnswersUnchecked(t *testing.T) {
	s := newFakeServer(t)
	s.status["persistentvolumeclaims"], s.status["resourceslices"] = http.StatusForbidden, http.StatusNotFound
	got := s.run("", "explain db --fail")
	require.Equal(t, cli.No, got.code)
	require.Contains(t, got.stderr, "you may not list persistentvolumeclaims")
	require.Contains(t, got.stderr, "does not serve resourceslices")
	require.Equal(t, []string{"shop/db unchecked", "lab/trial fits"}, s.verdicts("", "explain db lab/trial"))

	s.status["pods"] = http.StatusForbidden
	require.Equal(t, cli.BadInput, s.run("", "explain").code)
}

func TestAMissingDeviceClassIsNamed(t *testing.T) {
	got := newFakeServer(t).run("", "explain --fail -f testdata/dra-class-missing.yaml")
	first, _, _ := strings.Cut(got.stdout, "\n")
	require.Equal(t, cli.No, got.code)
	require.Contains(t, first, "request gpu: device class gpu.vendor.example does not exist")
}

const twoReplicas = `{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: own},
  spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: model}, spec: {replicas: 2, selector: {matchLabels: {app: model}},
  template: {metadata: {labels: {app: model}}, spec: {containers: [{name: c, image: i}], resourceClaims: [{name: gpu, resourceClaimTemplateName: own}]}}}}`

func TestDevicesAreCountedOnTheLiveClusterAndInItsDump(t *testing.T) {
	s := newFakeServer(t, "testdata/gpus.yaml")
	require.Contains(t, s.run(twoReplicas, "explain -n lab -f -").stdout, "room for 0 of 2 replicas: it cannot get its devices on b", "the pending trainer comes first")
	require.Contains(t, s.run("", "room lab/trainer").stdout, " 1 more ")
	dump := s.run("", "dump").stdout
	require.NotContains(t, dump, "SECRET")
	for _, from := range []string{"", " -f -"} {
		require.Equal(t, []string{"lab/trainer fits", "lab/greedy pending"}, s.verdicts(dump, "explain lab/trainer lab/greedy"+from), "a rule taints one GPU")
	}

	s.status["resourceslices"] = http.StatusForbidden
	require.Equal(t, []string{"lab/greedy unchecked", "lab/trial fits"}, s.verdicts("", "explain lab/greedy lab/trial"))
}

func TestAnOlderServerHasNoTaintRulesToMiss(t *testing.T) {
	s := newFakeServer(t, "testdata/gpus.yaml")
	s.version, s.status["devicetaintrules"] = "v1.36.0", http.StatusNotFound
	got := s.run("", "explain lab/greedy --fail")
	require.Equal(t, outcome{cli.Answered, got.stdout, ""}, got)
}

const packing = `{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, clientConnection: {kubeconfig: SECRET},
  profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]%s}`

func TestAConfigurationAloneLeavesTheQuestionAboutTheCluster(t *testing.T) {
	s := newFakeServer(t)
	require.Contains(t, s.run("", "explain -n lab").stdout, "Best first:\n    b ")
	require.Contains(t, s.run(fmt.Sprintf(packing, ""), "explain -n lab -f -").stdout, "Best first:\n    a ")

	dump := s.run(fmt.Sprintf(packing, `, extenders: [{urlPrefix: "https://me:SECRET@ext.example", filterVerb: f, tlsConfig: {keyFile: SECRET}}]`), "dump -f -").stdout
	require.NotContains(t, dump, "SECRET")
	require.Equal(t, []string{"lab/trial unchecked"}, s.verdicts(dump, "explain lab/trial -f -"))
}

func TestCompletion(t *testing.T) {
	s := newFakeServer(t)
	for args, want := range map[string]string{
		"dr": "drain", "drain a": "a", "explain d": "db", "explain deploy/": "deploy/web",
		"explain -n l": "lab", "explain --context l": "lab", "explain -o t": "text",
	} {
		first, _, _ := strings.Cut(s.run("", "__complete "+args).stdout, "\n")
		require.Equal(t, want, strings.Split(first, "\t")[0], args)
	}
}

func TestTheClusterRoleAllowsJustTheListings(t *testing.T) {
	text, err := os.ReadFile("rbac.yaml")
	require.NoError(t, err)
	var role rbacv1.ClusterRole
	require.NoError(t, yaml.UnmarshalStrict(text, &role))
	var want, got []string
	for _, k := range kinds.All {
		want = append(want, k.Resource+"."+k.Group)
	}
	for _, rule := range role.Rules {
		require.Equal(t, []string{"list"}, rule.Verbs)
		for _, resource := range rule.Resources {
			got = append(got, resource+"."+strings.Join(rule.APIGroups, ","))
		}
	}
	require.ElementsMatch(t, want, got)
}
