package manifest_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/manifest"
)

func read(in io.Reader) (objects []runtime.Object, err error) {
	err = manifest.Read("f", in, func(o runtime.Object) error {
		objects = append(objects, o)
		return nil
	})
	return objects, err
}

// names lists objects as Kind/name.
func names(objects []runtime.Object) string {
	var list []string
	for _, o := range objects {
		list = append(list, o.GetObjectKind().GroupVersionKind().Kind+"/"+o.(metav1.Object).GetName())
	}
	return strings.Join(list, " ")
}

const (
	yamlNode = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n"
	yamlPod  = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: b\n"
	flowNode = "{apiVersion: v1, kind: Node, metadata: {name: a}}"
	flowPod  = "{apiVersion: v1, kind: Pod, metadata: {name: b}}"
	jsonNode = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`
	jsonPod  = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
	bareA    = `{"metadata": {"name": "a"}}`
	bareB    = `{"metadata": {"name": "b"}}`
	both     = "Node/a Pod/b"
)

var accepted = map[string]struct{ text, want string }{
	"tabs between documents": {"\t\n---\n" + jsonNode + "\t\n\t# next\n---\n" + yamlPod, "Node/a Pod/b"},
	"nothing":                {"", ""},
	"only empty documents":   {"# a\n---\n\n---\nnull\n--- # b\n...\n---", ""},
	"YAML":                   {"# a\n---\n" + yamlNode + "---\n# empty\n--- # b\n" + yamlPod + "---\n", both},
	"no final line break":    {yamlNode + "---\n" + strings.TrimSpace(yamlPod), both},
	"end markers":            {yamlNode + "...\n" + yamlPod + "...\n", both},
	"directives":             {"%YAML 1.1\n---\n" + yamlNode + "...\n%YAML 1.1\n---\n" + yamlPod, both},
	"flow style":             {"--- " + flowNode + "\n---\n" + flowPod, both},
	"carriage returns":       {strings.ReplaceAll("# a\n"+yamlNode+"---\n"+yamlPod, "\n", "\r"), both},
	"markers in a scalar":    {yamlNode + "  annotations:\n    a: |\n      ---\n      {\"b\": 1}\n---\n" + yamlPod, both},
	"merge with override":    {"kind: List\nitems:\n- &node " + flowNode + "\n- <<: *node\n  kind: Pod\n  metadata: {name: b}\n", both},
	"last line of 4096":      {yamlNode + "---\n" + flowPod + strings.Repeat(" ", 4096-len(flowPod)), both},
	"a very long line":       {yamlNode + "# " + strings.Repeat("x", 70<<10) + "\n---\n" + yamlPod, both},

	"JSON lines":            {jsonNode + "\n" + jsonPod + "\n", both},
	"JSON run together":     {jsonNode + jsonPod, both},
	"JSON after a comment":  {"# a\n" + jsonNode + "\n" + jsonPod + " # b", both},
	"JSON between markers":  {"---\n" + jsonNode + "\n---\n" + jsonPod + "\n...\n", both},
	"JSON, then YAML":       {jsonNode + "\n" + yamlPod, both},
	"YAML, then JSON":       {yamlNode + "---\n" + jsonPod, both},
	"escapes and brackets":  {`{"\u006bind": "N\u006fde", "apiVersion": "v1", "metadata": {"name": "a", "annotations": {"}": "\"]\\"}}}` + jsonPod, both},
	"a name like a number":  {`{"kind": "Node", "apiVersion": "v1", "metadata": {"name": "1e-999999999"}}`, "Node/1e-999999999"},
	"array":                 {"[\n" + jsonNode + ", " + jsonPod + "]", both},
	"items before kind":     {`{"apiVersion": "v1", "items": [` + jsonNode + `,` + jsonPod + `], "kind": "List", "metadata": {}}`, both},
	"nested lists":          {`{"items": [{"items": [` + bareA + `], "kind": "NodeList", "apiVersion": "v1"}, ` + jsonPod + `], "kind": "List"}`, both},
	"typed list":            {`{"kind": "JobList", "apiVersion": "batch/v1", "items": [` + bareA + `,` + bareB + `]}`, "Job/a Job/b"},
	"typed list, kind last": {`{"items": [` + bareA + `,` + jsonPod + `,` + bareB + `], "kind": "NodeList", "apiVersion": "v1"}`, both + " Node/b"},
	"typed list in YAML":    {"apiVersion: v1\nkind: NodeList\nitems:\n- metadata: {name: a}\n", "Node/a"},
	"empty lists":           {`{"kind": "List", "items": []} {"kind": "PodList", "apiVersion": "v1", "items": null}`, ""},

	"other kinds":          {"apiVersion: v1\nkind: ConfigMap\ndata: {a: 1}\n---\nkind: Kustomization\n---\n" + yamlPod, "Pod/b"},
	"other groups":         {"{apiVersion: serving.knative.dev/v1, kind: Service}\n---\n{apiVersion: longhorn.io/v1, kind: NodeList, items: [{}]}", ""},
	"other kinds of list":  {`{"apiVersion": "v1", "items": [` + bareA + `], "kind": "SecretList"}`, ""},
	"other kinds of items": {`{"apiVersion": "example.com/v1", "items": [1, "a", [], null], "kind": "Menu"}`, ""},
	"a repeated key":       {yamlNode + "  name: b\n  <<: {uid: u}\n  uid: v\nkind: Pod\n", "Pod/b"},
	"odd but never read":   {yamlNode + "  uid: u\n  annotations: {a: 1, b: c}\nstatus: {nodeInfo: {machineID: 123}, addresses: 4}\n", "Node/a"},
	"a newer field":        {"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {novel: 1, template: {spec: {novel: 1, securityContext: {nodeish: 1}}}}}", "Deployment/a"},
	"another workload":     {"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a}, spec: {template: {spec: {containers: []}}}}", "Rollout/a"},
	"a configuration":      {"{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}", "KubeSchedulerConfiguration/"},
	"from a newer cluster": {yamlPod + "  uid: u\nspec: {novel: 1, containers: [{novel: {a: b}}]}\n", "Pod/b"},
}

func TestAccepted(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	variants := map[string]func(string) string{
		"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":      func(text string) string { return "\ufeff" + text },
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
	}
	for name, c := range accepted {
		t.Run(name, func(t *testing.T) {
			clean, err := read(strings.NewReader(c.text))
			require.NoError(t, err)
			require.Equal(t, c.want, names(clean))
			for variant, change := range variants {
				got, err := read(iotest.OneByteReader(strings.NewReader(change(c.text))))
				require.NoError(t, err, variant)
				require.Equal(t, clean, got, variant)
			}
		})
	}
}

func TestEveryKindHasItsType(t *testing.T) {
	for apiVersion, kinds := range map[string]string{
		"v1":                "Node Pod Namespace Service ReplicationController PersistentVolume PersistentVolumeClaim",
		"apps/v1":           "ReplicaSet StatefulSet Deployment DaemonSet",
		"batch/v1":          "Job CronJob",
		"policy/v1":         "PodDisruptionBudget",
		"storage.k8s.io/v1": "StorageClass CSINode CSIDriver CSIStorageCapacity VolumeAttachment",
	} {
		for kind := range strings.FieldsSeq(kinds) {
			objects, err := read(strings.NewReader(fmt.Sprintf("{apiVersion: %s, kind: %sList, items: [{}]}", apiVersion, kind)))
			require.NoError(t, err)
			require.Len(t, objects, 1)
			assert.Equal(t, "*v1."+kind, fmt.Sprintf("%T", objects[0]))
			assert.Equal(t, apiVersion, objects[0].GetObjectKind().GroupVersionKind().GroupVersion().String())
		}
	}
}

func TestScalarsReadAsInKubectl(t *testing.T) {
	objects, err := read(strings.NewReader(yamlNode + `  labels: {1: "2", on: a, date: 2026-01-02, empty: , text: "é <\t>"}
spec: {unschedulable: yes}
status: {allocatable: {cpu: 0.5, memory: 1e3, pods: 110}}`))
	require.NoError(t, err)
	node := objects[0].(*corev1.Node)
	assert.Equal(t, map[string]string{"1": "2", "true": "a", "date": "2026-01-02", "empty": "", "text": "é <\t>"}, node.Labels)
	assert.True(t, node.Spec.Unschedulable)
	has := node.Status.Allocatable
	assert.Equal(t, []int64{500, 1000, 110}, []int64{has.Cpu().MilliValue(), has.Memory().Value(), has.Pods().Value()})
}

var refused = map[string]struct{ text, want string }{
	"misspelt fields": {
		yamlNode + "---\n# a\n" + yamlPod + "  namespace: shop\nspec: {nodeSlector: {}, affinity: {nodeAffinit: {}}}",
		`f:7: Pod "shop/b": unknown field "spec.affinity.nodeAffinit"; unknown field "spec.nodeSlector"`,
	},
	"misspelt in a template": {
		"{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoreDuringExecution: {}}}}}}}",
		`f:1: Deployment: unknown field "spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoreDuringExecution"`,
	},
	"gzip":                   {"\x1f\x8b\x08\x00", `f: this is compressed with gzip`},
	"cluster-info dump":      {jsonNode + "\n==== START logs for container c of pod a/b ====\nready\n", `f:2: this is a kubectl cluster-info dump with logs`},
	"a rule out of place":    {yamlPod + "spec: {nodeAffinity: {}, containers: [{tolerations: []}]}", `f:1: Pod "b": unknown field "spec.containers[0].tolerations"; unknown field "spec.nodeAffinity"`},
	"unknown inside a rule":  {yamlPod + "spec: {tolerations: [{novel: a}]}", `f:1: Pod "b": unknown field "spec.tolerations[0].novel"`},
	"a slip in a workload":   {"{apiVersion: batch/v1, kind: Job, spec: {paralelism: 2}}", `f:1: Job: unknown field "spec.paralelism"`},
	"a slip in the metadata": {yamlPod + "  lables: {}", `f:1: Pod "b": unknown field "metadata.lables"`},
	"beside the spec":        {yamlPod + "containers: []", `f:1: Pod "b": unknown field "containers"`},
	"odd in a manifest":      {yamlNode + "status: {nodeInfo: {machineID: 1}}", `f:1: Node "a": status.nodeInfo.machineID: expected a string`},
	"odd where it is read":   {yamlPod + "  uid: u\nspec: {containers: [{env: 1, resources: {limits: {cpu: x}}}]}", `f:1: Pod "b": spec.containers[0].resources.limits.cpu: "x" is not`},
	"old version in a group": {"{apiVersion: storage.k8s.io/v1beta1, kind: CSINode}", `f:1: CSINode: wrong apiVersion`},
	"wrong case":             {yamlPod + "spec: {nodename: a}", `f:1: Pod "b": unknown field "spec.nodename"`},
	"unquoted label":         {yamlNode + "  labels: {a: b, gpu: true}", `f:1: Node "a": metadata.labels.gpu: expected a string, found true; put it in quotes`},
	"map for a list":         {yamlPod + "spec: {tolerations: {key: a}}", `f:1: Pod "b": spec.tolerations: expected a list, found {"key":"a"}`},
	"list for a map":         {yamlPod + "spec: {nodeSelector: [a]}", `f:1: Pod "b": spec.nodeSelector: expected a map, found ["a"]`},
	"list for text":          {yamlPod + "spec: {nodeName: [a]}", `f:1: Pod "b": spec.nodeName: expected a string, found ["a"]`},
	"quoted number":          {yamlPod + "spec: {priority: '1'}", `f:1: Pod "b": spec.priority: expected a number (int32), found "1"`},
	"quoted boolean":         {yamlPod + "spec: {hostNetwork: 'true'}", `f:1: Pod "b": spec.hostNetwork: expected true or false, found "true"`},
	"stored mistyped":        {yamlPod + "  uid: u\nspec: 1", `f:1: Pod "b": spec: expected a map, found 1`},
	"bad time":               {yamlPod + "  creationTimestamp: today", `f:1: Pod "b": metadata.creationTimestamp: "today": parsing time`},
	"bad quantity": {
		yamlPod + "spec: {containers: [{}, {resources: {limits: {cpu: 1, memory: 1GB}}}]}",
		`f:1: Pod "b": spec.containers[1].resources.limits.memory: "1GB" is not a quantity`,
	},
	"vast exponent": {yamlNode + "status: {capacity: {cpu: '1e-999999999'}}", `f:1: Node "a": status.capacity.cpu: "1e-999999999" is not a quantity`},
	"vast number":   {`{"apiVersion": "v1", "kind": "Node", "status": {"capacity": {"cpu": 1E+1000}}}`, `f:1: Node: status.capacity.cpu: 1E+1000 is not a quantity`},

	"no kind":            {"apiVersion: v1\nmetadata: {name: a}", `f:1: "a": kind is missing`},
	"no kind in a List":  {"{\"items\": [\n" + jsonNode + ",\n{}], \"kind\": \"List\"}", `f:3: items[1]: kind is missing`},
	"list with no kind":  {`{"items": [` + jsonNode + `]}`, `f:1: kind is missing`},
	"kind not a string":  {"kind: 1", `f:1: kind: expected a string, found 1`},
	"lower-case kind":    {"{apiVersion: v1, kind: pod}", `f:1: pod: unknown kind "pod"; did you mean "Pod"?`},
	"short name":         {"{apiVersion: v1, kind: pvc}", `f:1: pvc: unknown kind "pvc"; a kind is`},
	"full-width kind":    {"{apiVersion: v1, kind: Ｐｏｄ}", `f:1: Ｐｏｄ: unknown kind "Ｐｏｄ"; a kind is`},
	"plural kind":        {"{apiVersion: v1, kind: Nodes}", `f:1: Nodes: unknown kind "Nodes"; did you mean "Node"?`},
	"swapped letters":    {"{apiVersion: apps/v1, kind: Deploymnet}", `f:1: Deploymnet: unknown kind "Deploymnet"; did you mean "Deployment"?`},
	"lower-case list":    {"{apiVersion: v1, kind: list, items: []}", `f:1: list: unknown kind "list"; did you mean "List"?`},
	"no apiVersion":      {"kind: Pod", `f:1: Pod: apiVersion is missing; a Pod has "v1"`},
	"old apiVersion":     {"{apiVersion: extensions/v1beta1, kind: Deployment}", `f:1: Deployment: wrong apiVersion "extensions/v1beta1"; a Deployment has "apps/v1"`},
	"invented group":     {"{apiVersion: batch.k8s.io/v1, kind: Job}", `f:1: Job: wrong apiVersion "batch.k8s.io/v1"`},
	"misspelt items":     {"{apiVersion: v1, kind: List, itmes: [" + flowPod + "]}", `f:1: List: unknown field "itmes"`},
	"items not a list":   {"{apiVersion: v1, kind: List, items: " + flowPod + "}", `f:1: List: items: expected a list`},
	"null item":          {"{apiVersion: v1, kind: PodList, items: [null]}", `f:1: Pod items[0]: expected a Kubernetes object, found null`},
	"kubectl's table":    {"NAME   READY\nweb    1/1\n", `f:1: expected a Kubernetes object, found "NAME   READY web    1/1"`},
	"control characters": {yamlPod + `  labels: {"\e[2J": 1}`, `f:1: Pod "b": metadata.labels.\x1b[2J: expected a string`},

	"YAML run together":    {"# a\n" + yamlNode + yamlPod, `f:6: invalid YAML: apiVersion and kind are repeated; is a "---" missing`},
	"run together at once": {yamlNode + yamlPod, `f:5: invalid YAML: apiVersion and kind are repeated`},
	"flow run together":    {flowNode + "\n" + flowPod, `f:2: invalid YAML: did not find expected <document start>`},
	"outdented document":   {"  " + strings.ReplaceAll(yamlNode, "\n", "\n  ") + "\n" + yamlPod, `f:6: invalid YAML: did not find expected <document start>`},
	"YAML into JSON":       {yamlNode + jsonPod + "\n", `f:6: invalid YAML`},
	"bad indentation":      {yamlNode + " uid: u\n", `f:5: invalid YAML: did not find expected key`},
	"tab":                  {yamlNode + "---\n" + yamlPod + "\tuid: u\n", `f:10: invalid YAML: found a tab character`},
	"Markdown":             {"```yaml\n" + yamlNode, "f:1: invalid YAML or JSON: \"```yaml\"" + pasted},
	"a comment in JSON":    {"// mine\n{\n  \"kind\": \"Node\"\n}\n", `f:1: invalid YAML or JSON: "// mine"` + pasted},
	"a no-break space":     {"apiVersion:\u00a0v1\nkind: Node\n", `f:1: invalid YAML or JSON: "apiVersion:\u00a0v1"` + pasted},
	"not a number":         {yamlNode + "  labels: {a: .nan}", `f:1: invalid YAML: metadata.labels.a has a key or a value that JSON cannot hold`},
	"null key":             {yamlNode + "  labels: {null: a}", `f:1: invalid YAML: metadata.labels has a key or a value`},

	"truncated":          {"{\"items\": [\n" + jsonNode + ",\n" + jsonPod[:50], `f:3: invalid JSON: the input ends inside a value`},
	"missing comma":      {"{\"items\": [\n" + jsonNode + "\n" + jsonPod + "]}", `f:3: invalid JSON: invalid character '{' after array element`},
	"comma after items":  {`{"items": [` + jsonNode + `,]}`, `f:1: invalid JSON: invalid character ','`},
	"comma after fields": {`{"kind": "Pod",}`, `f:1: invalid JSON: invalid character ','`},
	"missing colon":      {`{"kind" "Pod"}`, `f:1: invalid JSON: invalid character '"' after object name`},
	"unclosed string":    {"{\"kind\": \"Pod\",\n\"spec\": {\"nodeName\": \"a}\n}", `f:2: invalid JSON: invalid character '\n' in string`},
	"split number":       {`{"apiVersion": "v1", "kind": "Pod", "spec": {"priority": 1 2}}`, `f:1: invalid JSON: invalid character '2'`},
	"broken but skipped": {`{"apiVersion": "v1", "kind": "Secret", "data": {` + jsonPod + `}}`, `f:1: invalid JSON`},
	"two kinds":          {`{"apiVersion": "v1", "kind": "Pod", "kind": "Secret"}`, `f:1: Secret: duplicate field "kind"`},
	"stored with repeat": {`{"apiVersion": "v1", "kind": "Pod", "metadata": {"uid": "u"}, "spec": {}, "spec": {}}`, `f:1: Pod: duplicate field "spec"`},
	"stray bracket":      {jsonNode + "}", `f:1: invalid YAML`},
	"endless nesting":    {strings.Repeat(`{"items": [`, 100), `f:1: lists are nested more than 32 deep`},
}

func TestRefused(t *testing.T) {
	for name, c := range refused {
		t.Run(name, func(t *testing.T) {
			_, err := read(strings.NewReader(c.text))
			require.Error(t, err)
			assert.Equal(t, c.want, err.Error()[:min(len(c.want), len(err.Error()))], err.Error())
		})
	}
}

func TestErrorOfVisitIsWrappedAndFinal(t *testing.T) {
	full, visited := errors.New("full"), 0
	text := jsonNode + "\n" + strings.Repeat(jsonPod+"\n", 50_000) + "broken: ["
	err := manifest.Read("f", strings.NewReader(text), func(runtime.Object) error {
		if visited++; visited == 2 {
			return full
		}
		return nil
	})
	require.ErrorIs(t, err, full)
	require.EqualError(t, err, `f:2: Pod "b": full`)
	assert.Equal(t, 2, visited)
}

func TestFailureToReadIsAnErrorWhereverItComes(t *testing.T) {
	padding := strings.Repeat(" ", 600)
	text := yamlNode + "#" + padding + "\n---\n" + `{"kind": "List", "items": [` + padding + jsonPod + "]}"
	for n := 0; n <= len(text); n += 7 {
		_, err := read(io.MultiReader(strings.NewReader(text[:n]), iotest.ErrReader(io.ErrClosedPipe)))
		require.ErrorIs(t, err, io.ErrClosedPipe, n)
	}
}

func TestAnOddValueCostsAStoredObjectNothingThatIsRead(t *testing.T) {
	objects, err := read(strings.NewReader(yamlNode + `  uid: u
  annotations: {odd: 1, volume.kubernetes.io/a: b}
  labels: {a: b}
status: {allocatable: {cpu: 2}, nodeInfo: {machineID: 1e5, kubeletVersion: v1.35.0}}`))
	require.NoError(t, err)
	node := objects[0].(*corev1.Node)
	assert.Equal(t, []string{"b", "b", "2", "v1.35.0"},
		[]string{node.Annotations["volume.kubernetes.io/a"], node.Labels["a"], node.Status.Allocatable.Cpu().String(), node.Status.NodeInfo.KubeletVersion})
}

const pasted = " has a // comment, a Markdown fence or a no-break space; take it out"
