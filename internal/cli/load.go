package cli

import (
	"bytes"
	_ "embed" // for the sample cluster
	"errors"
	"fmt"
	"io"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/manifest"
)

//go:embed cluster.yaml
var sample []byte

// load reads the Files, or the sample cluster if there are none, into s.cluster.
// It also hands each object to keep.
func (s *inquiry) load(keep func(runtime.Object) error) error {
	s.cluster = new(fit.Cluster)
	visit := func(object runtime.Object) error {
		// A manifest with only a generateName can be asked about, but not stored.
		meta := object.(metav1.Object)
		if meta.GetName() != "" || meta.GetGenerateName() == "" {
			if err := s.cluster.Set(object); err != nil && !errors.Is(err, fit.ErrUnsupportedKind) {
				return cause(err)
			}
		}
		return cause(keep(object))
	}
	if len(s.Files) == 0 {
		s.Note("using the built-in sample cluster; -f reads your own, and -h says how")
		return manifest.Read("sample", bytes.NewReader(sample), visit)
	}
	reader, bar := manifest.Reader{Stdin: s.stdin}, progress{w: s.stderr}
	if isTerminal(s.stderr) {
		reader.Progress = bar.show
	}
	err := reader.ReadPaths(s.Files, visit)
	bar.clear()
	if err == nil && len(s.cluster.Nodes()) == 0 {
		s.Note("the input has no nodes; add them with: -f <(kubectl get nodes -o json)")
	}
	return err
}

// cause takes the object's name off an error of podfit's, as the reader adds it.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// nameOf returns an object's "namespace/name", as podfit's reports spell it.
func nameOf(object metav1.Object) string {
	namespace, name := object.GetNamespace(), object.GetName()
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	if name == "" {
		name = object.GetGenerateName() + "*"
	}
	return namespace + "/" + name
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// progress keeps one line up to date, once the input proves large.
type progress struct {
	w     io.Writer
	shown int64
	width int
}

func (p *progress) show(read, total int64) {
	const megabyte, step = 1e6, 8e6
	if read < p.shown+step {
		return
	}
	line := fmt.Sprintf("read %d MB", read/megabyte)
	if total > 0 {
		line += fmt.Sprintf(" of %d", total/megabyte)
	}
	p.shown, p.width = read, len(line)
	_, _ = fmt.Fprint(p.w, "\r", line) // progress is dispensable
}

func (p *progress) clear() {
	if p.width > 0 {
		_, _ = fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
	}
}

// waiting reports whether a pod is waiting for the scheduler.
func waiting(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && !index.Finished(pod)
}
