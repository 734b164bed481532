package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/release"
)

// A scheduler is what the input shows of the cluster's scheduler. That is known
// only at the end, so the Cluster is configured after it is loaded.
type scheduler struct {
	config  []byte
	kubelet *version.Version // the newest
}

func isConfiguration(object kinds.Object) bool { return kindOf(object) == "KubeSchedulerConfiguration" }

func (sc *scheduler) note(object kinds.Object) error {
	if node, ok := object.(*corev1.Node); ok {
		if v, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion); err == nil && (sc.kubelet == nil || sc.kubelet.LessThan(v)) {
			sc.kubelet = v
		}
	} else if isConfiguration(object) {
		config, err := json.Marshal(object)
		if err == nil && sc.config != nil && string(config) != string(sc.config) {
			return errors.New("the input has another already; give one, with a profile for each scheduler")
		}
		sc.config = config
		_, refusal := fit.NewCluster(fit.WithConfig(config)) // now, while the reader can name the file
		return cmp.Or(err, refusal)
	}
	return nil
}

func (s *inquiry) configure(sc *scheduler) error {
	options := slices.Clone(s.With)
	if sc.config != nil {
		options = append(options, fit.WithConfig(sc.config))
	}
	text, source := s.Release, "-release"
	if text == "" {
		text, source = s.version, "the server"
	}
	if text == "" && sc.kubelet != nil {
		text, source = sc.kubelet.String(), "the newest kubelet"
	}
	if text != "" {
		gates, covered, err := release.Nearest(text)
		if err != nil {
			return fmt.Errorf("%s: %w", source, err)
		} else if !covered {
			s.Note("%s is at %s, and podfit covers 1.%d to 1.%d; answering as for %s", source, text, release.Oldest, release.Newest, gates)
		}
		options = append(options, fit.WithRelease(gates.String()))
	}
	return s.cluster.Configure(options...)
}
