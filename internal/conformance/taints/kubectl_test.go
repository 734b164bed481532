package taints

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest/fake"
	kubectltaint "k8s.io/kubectl/pkg/cmd/taint"
	cmdtesting "k8s.io/kubectl/pkg/cmd/testing"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/scheme"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/taint"
)

const nodeName = "the-node"

// A kubectl runs kubectl taint --dry-run=client on one node, which a fake client
// serves from memory.
type kubectl struct {
	factory *cmdtesting.TestFactory
	node    corev1.Node
}

// exit is what kubectl panics with here, instead of ending the process.
type exit struct{ message string }

func newKubectl(tb testing.TB) *kubectl {
	k := &kubectl{factory: cmdtesting.NewTestFactory()}
	k.node.TypeMeta, k.node.Name = metav1.TypeMeta{Kind: "Node", APIVersion: "v1"}, nodeName
	k.factory.Client = &fake.RESTClient{
		GroupVersion:         corev1.SchemeGroupVersion,
		NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
		Client: fake.CreateHTTPClient(func(request *http.Request) (*http.Response, error) {
			if request.URL.Path != "/nodes/"+nodeName {
				return nil, errors.New("no such node")
			}
			body, err := json.Marshal(k.node)
			return &http.Response{StatusCode: http.StatusOK, Header: cmdtesting.DefaultHeader(), Body: io.NopCloser(bytes.NewReader(body))}, err
		}),
	}
	cmdutil.BehaviorOnFatal(func(message string, _ int) { panic(exit{message}) })
	tb.Cleanup(cmdutil.DefaultBehaviorOnFatal)
	tb.Cleanup(k.factory.Cleanup)
	return k
}

func (k *kubectl) taint(t require.TestingT, taints []corev1.Taint, args []string, overwrite bool) (_ []corev1.Taint, err error) {
	k.node.Spec.Taints = taints
	streams, _, out, _ := genericiooptions.NewTestIOStreams()
	command := kubectltaint.NewCmdTaint(k.factory, streams)
	flags := []string{"--dry-run=client", "--output=json"}
	if overwrite {
		flags = append(flags, "--overwrite")
	}
	require.NoError(t, command.ParseFlags(flags))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case exit:
			err = errors.New(r.message)
		default:
			panic(r)
		}
	}()
	command.Run(command, append([]string{"node", nodeName}, args...))
	var node corev1.Node
	require.NoError(t, json.Unmarshal(out.Bytes(), &node))
	return node.Spec.Taints, nil
}

// compare reports whether the edit succeeds, after requiring the same of both.
func (k *kubectl) compare(t require.TestingT, taints []corev1.Taint, args []string, overwrite bool) bool {
	want, wantErr := k.taint(t, taints, args, overwrite)
	var got []corev1.Taint
	edit, err := taint.ParseEdit(args...)
	if err == nil && overwrite {
		got, err = edit.Overwrite(taints)
	} else if err == nil {
		got, err = edit.Apply(taints)
	}
	require.Equal(t, wantErr == nil, err == nil, "%q on %v: kubectl says %v, podfit says %v", args, taints, wantErr, err)
	if len(want)+len(got) > 0 {
		require.Equal(t, want, got, "%q on %v", args, taints)
	}
	return err == nil
}

func TestEditsAgreeWithKubectl(t *testing.T) {
	keys := rapid.SampledFrom([]string{"a", "b", "example.com/c"})
	effects := rapid.SampledFrom([]corev1.TaintEffect{"NoSchedule", "NoExecute", "PreferNoSchedule"})
	taints := rapid.Custom(func(t *rapid.T) corev1.Taint {
		value := rapid.SampledFrom([]string{"", "1", "2"}).Draw(t, "value")
		return corev1.Taint{Key: keys.Draw(t, "key"), Value: value, Effect: effects.Draw(t, "effect")}
	})
	additions := rapid.Map(taints, func(t corev1.Taint) string { return t.ToString() })
	removals := rapid.Map(rapid.OneOf(additions, keys), func(s string) string { return s + "-" })

	const n = 500
	k, succeeded := newKubectl(t), 0
	for seed := range n {
		args := rapid.SliceOfN(rapid.OneOf(additions, removals), 1, 3).Example(seed)
		if k.compare(t, rapid.SliceOfN(taints, 0, 6).Example(n+seed), args, seed%2 == 0) {
			succeeded++
		}
	}
	require.InDelta(t, n/2, succeeded, n/3, "both outcomes must be common")
}

var present = []corev1.Taint{
	{Key: "a", Value: "1", Effect: corev1.TaintEffectNoSchedule},
	{Key: "b", Effect: corev1.TaintEffectPreferNoSchedule},
	{Key: "a", Effect: corev1.TaintEffectNoExecute},
}

func TestEveryShortArgumentAgreesWithKubectl(t *testing.T) {
	k, succeeded := newKubectl(t), 0
	var try func(arg string, more int)
	try = func(arg string, more int) {
		if k.compare(t, present, []string{arg}, true) {
			succeeded++
		}
		for _, token := range []string{"a", "=", ":", "-", "/", ":NoSchedule"} {
			if more > 0 {
				try(arg+token, more-1)
			}
		}
	}
	try("", 5)
	require.Greater(t, succeeded, 10)
}

// FuzzKubectlSyntax takes its arguments from the lines of the input.
func FuzzKubectlSyntax(f *testing.F) {
	for i, seed := range []string{
		"c=d:NoSchedule", "a=2:NoSchedule", "a=3:NoSchedule", "x.y/z:PreferNoSchedule", "c=:NoExecute", "a-", "a:NoExecute-",
		"a=9:NoExecute-", "a=1-", "a=-:NoExecute-", "c-", "a--", "-", "", "c", "c=d", "c:", "a:-", ":NoSchedule", "=d:NoSchedule",
		"c=d=e:NoSchedule", "c:d:NoSchedule", "c:noschedule", "c:NoSchedule=d", " c:NoSchedule", "c=\xff:NoSchedule", "A/b:NoSchedule",
		strings.Repeat("k", 63) + ":NoSchedule", strings.Repeat("k", 64) + ":NoSchedule", "c=" + strings.Repeat("v", 64) + ":NoSchedule",
		"c:NoSchedule\nc:NoExecute\nb-", "c:NoSchedule\nc=d:NoSchedule", "a:PreferNoSchedule\na-", "a-\na-", "c:NoSchedule\nc", "c\nc:NoSchedule",
	} {
		f.Add(seed, i%2 == 0)
	}
	k := newKubectl(f)
	f.Fuzz(func(t *testing.T, text string, overwrite bool) {
		if strings.Contains(text, nodeName) {
			t.Skip("kubectl would take this for the node, not for a taint")
		}
		k.compare(t, present, strings.Split(text, "\n"), overwrite)
	})
}
