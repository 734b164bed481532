// Package manifest reads Kubernetes objects from YAML and JSON, as people write
// them and as kubectl get prints them. docs/explain.md says what it accepts.
//
// The kinds of package kinds come as their Go types, with nothing defaulted. A
// KubeSchedulerConfiguration, and any other kind that has a pod template, comes
// as an *unstructured.Unstructured. The rest are skipped.
package manifest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/text"
)

// MaxDocument is the size in bytes of the largest YAML document, and of the
// largest single object in JSON. A YAML list is one document, and has to be
// parsed whole, in about 25 times its size. The limit holds some 15,000 pods.
const MaxDocument = 64 << 20

const bufferSize = 64 << 10

// A Reader reads files, directories and standard input. The zero value is ready.
// It holds no state of its own, and calls its functions on the caller's goroutine.
type Reader struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress gets the bytes read so far, and the size of all paths or 0 if
	// that is unknown, as for a pipe.
	Progress func(read, total int64)
	// Note gets remarks on what was passed over.
	Note func(remark string)
	// Odd, if set, gets the kind and the error of a stored object that cannot be decoded or
	// that visit refuses, and reading goes on.
	Odd func(kind string, err error)
}

// Read calls visit with each object of in, in order. The object has its kind and
// apiVersion set, and is visit's to keep. Read stops at the first error, its own
// or visit's, and wraps it with name, the line and the object.
func Read(name string, in io.Reader, visit func(runtime.Object) error) error {
	return (&pipeline{name: name, visit: visit}).read(in)
}

func (p *pipeline) read(in io.Reader) error {
	raw := bufio.NewReaderSize(in, bufferSize)
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" { // a failure to read comes again
		return p.place(errors.New("this is compressed with gzip; unpack it first"))
	}
	utf8 := transform.NewReader(raw, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	s := stream{in: bufio.NewReaderSize(utf8, bufferSize), line: 1, out: p}
	return p.place(p.finish(s.run()))
}

// An inputError says where a fault is.
type inputError struct {
	name string
	line int // 0 if unknown
	err  error
}

func (e *inputError) Unwrap() error { return e.err }

// Error escapes control characters, since names and messages quote the input.
func (e *inputError) Error() string {
	if e.line == 0 {
		return text.Escape(fmt.Sprintf("%s: %v", e.name, e.err))
	}
	return text.Escape(fmt.Sprintf("%s:%d: %v", e.name, e.line, e.err))
}

func errorAt(line int, format string, args ...any) error {
	return &inputError{line: line, err: fmt.Errorf(format, args...)}
}

// place gives an error the name of the input.
func (p *pipeline) place(err error) error {
	if err == nil {
		return nil
	}
	at := &inputError{err: err}
	errors.As(err, &at) // for its line, if it has one
	return &inputError{p.name, at.line, at.err}
}

// excerpt shortens input that a message quotes.
func excerpt(text string) string {
	if most := 60; len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}
