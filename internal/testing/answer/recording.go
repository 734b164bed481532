package answer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/manifest"
	"github.com/podfit/podfit/internal/testing/gen"
)

// Recording is a cluster, some pods, and the scheduler's answer for each of them.
// The zero Recording asks nothing.
type Recording struct {
	Profile gen.Profile `json:"profile"`
	// Cluster is a JSON array of objects.
	Cluster json.RawMessage `json:"cluster"`
	Pods    []*corev1.Pod   `json:"pods"`
	Answers []Answer        `json:"answers"`
}

// Objects decodes the cluster.
func (r Recording) Objects() ([]runtime.Object, error) {
	var objects []runtime.Object
	err := manifest.Read("recording", bytes.NewReader(r.Cluster), func(object runtime.Object) error {
		objects = append(objects, object)
		return nil
	})
	return objects, err
}

// ReadRecordings reads a file of gzipped JSON.
func ReadRecordings(path string) (recordings []Recording, err error) {
	err = readPacked(path, &recordings)
	return recordings, err
}

func readPacked(path string, into any) error {
	packed, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(text).Decode(into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
