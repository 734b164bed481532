// Package manifest reads Kubernetes objects from YAML and JSON, as people write
// them and as kubectl get prints them.
//
// An input is any sequence of YAML documents and JSON values, in UTF-8, or in
// UTF-16 with a byte-order mark. Lists are opened, whether they are a List, a
// typed list such as NodeList, or a bare array. JSON is streamed, so a list may
// be of any size.
//
// These kinds are read: Node, Pod, Namespace, Service, ReplicationController,
// ReplicaSet, StatefulSet, Deployment, DaemonSet, Job, PersistentVolume and
// PersistentVolumeClaim. Other kinds and empty documents are skipped. Anything
// else is an error, including a missing or misspelt kind.
//
// An object with no UID is a manifest, in which an unknown field is an error.
// One with a UID may come from a newer cluster, so its unknown fields are
// ignored. Nothing is defaulted. A quantity's exponent may have three digits.
package manifest

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
)

// MaxDocument is the size in bytes of the largest YAML document, and of the
// largest single object in JSON. A YAML list is one document, and has to be
// parsed whole, in about 25 times its size. The limit holds some 15,000 pods.
const MaxDocument = 64 << 20

const bufferSize = 64 << 10

// Read calls visit with each object of in, in order and on the caller's
// goroutine. The object is a pointer such as *corev1.Pod with its kind and
// apiVersion set, and is visit's to keep.
//
// Read stops at the first error, its own or visit's, and wraps it with name,
// the line and the object. Objects before that one have been visited.
func Read(name string, in io.Reader, visit func(runtime.Object) error) error {
	text := transform.NewReader(bufio.NewReaderSize(in, bufferSize), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	out := &pipeline{visit: visit}
	s := stream{scanner: scanner{in: bufio.NewReaderSize(text, bufferSize), line: 1}, out: out}
	if err := out.finish(s.run()); err != nil {
		return &fileError{name: name, err: err}
	}
	return nil
}
