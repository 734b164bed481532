package cli

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podfit/podfit/internal/kinds"
)

// Dump writes the input as a List, with only what podfit reads.
var Dump = Question{
	Name: "dump", Summary: "write what podfit reads of the cluster as a List that is safe to share",
	answer: (*inquiry).dump,
}

func (s *inquiry) dump([]string) (bool, error) {
	// One node is written last, with what is known only then. The List is closed
	// after it, so one that is cut short cannot be read.
	var last *corev1.Node
	var failure error
	opening := `{"apiVersion":"v1","kind":"List","items":[`
	write := func(object kinds.Object) {
		if _, _ = s.out.w.WriteString(opening); failure == nil {
			opening, failure = ",", s.out.json(object)
		}
	}
	err := s.read(func(object kinds.Object) error {
		if k := kinds.Of(object); k != nil {
			k.Trim(object)
		} else if config, ok := object.(*unstructured.Unstructured); ok && isConfiguration(object) {
			dropCredentials(config.Object)
		} else {
			return nil // it cannot be made safe
		}
		if node, ok := object.(*corev1.Node); ok {
			if last, object = node, last; object == (*corev1.Node)(nil) {
				return nil
			}
		}
		write(object)
		return nil
	})
	if err = errors.Join(err, failure); err != nil || last == nil {
		return false, err
	}
	if s.version != "" {
		metav1.SetMetaDataAnnotation(&last.ObjectMeta, versionAnnotation, s.version)
	}
	if len(s.missing) > 0 {
		metav1.SetMetaDataAnnotation(&last.ObjectMeta, missingAnnotation, strings.Join(slices.Sorted(maps.Keys(s.missing)), " "))
	}
	write(last)
	s.out.line("]}")
	return len(s.missing) == 0, failure
}

// dropCredentials takes out of a KubeSchedulerConfiguration how it connects to others.
func dropCredentials(config map[string]any) {
	delete(config, "clientConnection")
	extenders, _ := config["extenders"].([]any)
	for _, item := range extenders {
		extender, _ := item.(map[string]any)
		delete(extender, "tlsConfig")
		prefix, _ := extender["urlPrefix"].(string)
		if address, err := url.Parse(prefix); err == nil && address.User != nil {
			address.User = nil
			extender["urlPrefix"] = address.String()
		}
	}
}
