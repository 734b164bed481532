package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed" // for the sample cluster
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/manifest"
)

//go:embed cluster.yaml
var sample []byte

// A Server is a live cluster. It must be safe for concurrent use.
type Server interface {
	// Namespace returns the one that kubectl would work in.
	Namespace() (string, error)
	Version(context.Context) (string, error)
	// List calls visit with each page of a kind, from all namespaces.
	List(ctx context.Context, k *kinds.Kind, visit func([]runtime.Object) error) error
}

// An input is what is known of where the objects come from.
type input struct {
	live    bool   // the files, if any, are over, and the server is being read
	version string // the server's, or ""
	sample  bool
	filed   bool            // the files hold more than a scheduler's configuration
	leftOut bool            // some object could not be used
	counts  map[string]int  // of the objects of each kind
	missing map[string]bool // the kinds that are known to be incomplete
}

// The annotations with which one node of a dump carries what else is known.
const (
	versionAnnotation = "podfit/server-version"
	missingAnnotation = "podfit/missing-kinds"
)

// read hands visit the objects of the files, and then, unless those hold nodes,
// the objects of the live cluster.
func (s *inquiry) read(visit func(kinds.Object) error) error {
	s.counts, s.missing = map[string]int{}, map[string]bool{}
	count := func(object runtime.Object) error {
		s.counts[kindOf(object)]++
		s.filed = s.filed || !s.live && !isConfiguration(object.(kinds.Object))
		if node, ok := object.(*corev1.Node); ok {
			s.version = cmp.Or(s.version, node.Annotations[versionAnnotation])
			for kind := range strings.FieldsSeq(node.Annotations[missingAnnotation]) {
				s.missing[kind] = true
			}
		}
		return visit(object.(kinds.Object))
	}
	defer s.progress.clear()
	if err := s.readFiles(count); err != nil {
		return err
	}
	if s.counts["Node"] == 0 && s.Live != nil {
		if err := s.readLive(count); err != nil {
			return err
		}
	}
	switch {
	case s.counts["Node"] > 0:
		return nil
	case s.live:
		return errors.New("the cluster has no nodes")
	case len(s.counts) == 0:
		return errors.New("the input is empty, so it has no nodes; did the command before the pipe fail?")
	}
	return errors.New("the input has no nodes; add them with: -f <(kubectl get nodes -o json)")
}

func kindOf(object runtime.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }

func (s *inquiry) readFiles(visit func(runtime.Object) error) error {
	reader := manifest.Reader{Stdin: s.stdin, Progress: s.progress.bytes, Note: s.remark, Odd: s.leaveOut}
	paths := s.Files
	if len(paths) == 0 && s.Live == nil {
		// A gate waits for real input, and so does whoever pipes some in.
		piped := bufio.NewReader(s.stdin)
		if isDevice(s.stdin) || !hasData(piped) && !s.Fail {
			s.sample = true
			s.Note("using the built-in sample cluster; -f reads your own, and -h says how")
			return manifest.Read("sample", bytes.NewReader(sample), visit)
		}
		paths, reader.Stdin = []string{"-"}, piped
	}
	err := reader.ReadPaths(paths, visit)
	if err == nil && len(paths) > 0 && len(s.counts) == 0 && s.Live != nil {
		return errors.New("the files hold nothing that podfit reads; did the command before the pipe fail?")
	}
	return err
}

func hasData(r *bufio.Reader) bool {
	_, err := r.Peek(1)
	return err == nil
}

// remark is Note for what an input may give rise to any number of times.
func (s *inquiry) remark(note string) {
	const most = 10
	if s.remarks++; s.remarks <= most {
		s.Note("%s", note)
	} else if s.remarks == most+1 {
		s.Note("and more of the like, which is not shown")
	}
}

// leaveOut reports a stored object that cannot be used. The answers that need its
// kind are then not sure.
func (s *inquiry) leaveOut(kind string, err error) {
	s.remark("left out: " + err.Error())
	s.missing[kind], s.leftOut = true, true
}

// A listing is the pages of one kind. err is set before they end.
type listing struct {
	pages chan []runtime.Object
	err   error
}

// readLive lists all kinds at once, and visits them in order.
func (s *inquiry) readLive(visit func(runtime.Object) error) (err error) {
	s.live = true
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	if s.version, err = s.Live.Version(ctx); err != nil {
		return err
	}
	listings := make([]listing, len(kinds.All))
	for i, k := range kinds.All {
		const pagesAhead = 4
		l := &listings[i]
		l.pages = make(chan []runtime.Object, pagesAhead)
		go func() {
			defer close(l.pages)
			l.err = s.Live.List(ctx, k, func(page []runtime.Object) error {
				select {
				case l.pages <- page:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		}()
	}
	var forbidden, lacking []string
	for i, k := range kinds.All {
		for page := range listings[i].pages {
			for _, object := range page {
				object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
				if err := visit(object); err != nil {
					s.leaveOut(k.Kind, fmt.Errorf("%s %q: %w", k.Kind, nameOf(object.(kinds.Object)), err))
				}
			}
			s.progress.show(fmt.Sprintf("read %d %s", s.counts[k.Kind], k.Resource))
		}
		switch err := listings[i].err; {
		case err == nil:
		case apierrors.IsForbidden(err) && !k.Essential():
			forbidden, s.missing[k.Kind] = append(forbidden, k.Resource), true
		case apierrors.IsNotFound(err) && k.Kind == "DeviceTaintRule": // a release before 1.37, whose scheduler reads none
		case apierrors.IsNotFound(err) && !k.Essential():
			lacking, s.missing[k.Kind] = append(lacking, k.Resource), true
		default:
			return fmt.Errorf("listing %s in all namespaces: %w", k.Resource, err)
		}
	}
	if forbidden != nil {
		s.Note("you may not list %s in all namespaces, so answers that need them are unchecked", strings.Join(forbidden, ", "))
	}
	if lacking != nil {
		s.Note("the server does not serve %s, so answers that need them are unchecked", strings.Join(lacking, ", "))
	}
	return nil
}

// isDevice reports whether a stream is a terminal or the null device, and not a
// file or a pipe.
func isDevice(stream any) bool { return modeOf(stream)&os.ModeCharDevice != 0 }

func isPipe(stream any) bool { return modeOf(stream)&os.ModeNamedPipe != 0 }

func modeOf(stream any) os.FileMode {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info.Mode()
		}
	}
	return 0
}

// progress keeps one line up to date. It shows nothing if w is nil.
type progress struct {
	w     io.Writer
	shown int64
	width int
}

// bytes shows how much has been read, once the input proves large.
func (p *progress) bytes(read, total int64) {
	const megabyte, step = 1e6, 8e6
	if read < p.shown+step {
		return
	}
	line := fmt.Sprintf("read %d MB", read/megabyte)
	if total > 0 {
		line += fmt.Sprintf(" of %d", total/megabyte)
	}
	p.shown = read
	p.show(line)
}

func (p *progress) show(line string) {
	if p.w != nil {
		p.width = max(p.width, len(line))
		_, _ = fmt.Fprintf(p.w, "\r%-*s", p.width, line) // progress is dispensable
	}
}

func (p *progress) clear() {
	if p.width > 0 {
		_, _ = fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
		p.width = 0
	}
}
