// Package images holds the ImageLocality score, which prefers the nodes that have
// already pulled a pod's images.
package images

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/parts"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/score"
)

// Score is the row of ImageLocality.
var Score = rule.Score{
	Plugins: []score.Plugin{score.ImageLocality}, Mirrors: "imagelocality.ImageLocality.Score",
	Data: &rule.Data{Compile: compile, ReadNode: readNode, WriteNode: writeNode}, Raw: rawScores, Static: true,
}

// A node scores 0 up to floor bytes of images, and the most from ceiling bytes for each image.
const (
	floor   = 23 << 20
	ceiling = 1000 << 20
)

// wanted lists a pod's images, with any repeats: its containers' and then its volumes'.
type wanted struct {
	names      []string
	containers int
	few        [2]string // backs names for most pods
}

func compile(p *rule.Pod, pod *corev1.Pod) error {
	w := new(wanted)
	w.names = w.few[:0]
	for _, list := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			w.names = append(w.names, tagged(list[i].Image))
		}
	}
	w.containers = len(w.names)
	for i := range pod.Spec.Volumes {
		if image := pod.Spec.Volumes[i].Image; image != nil {
			w.names = append(w.names, tagged(image.Reference))
		}
	}
	parts.Add(&p.Parts, w)
	return nil
}

// tagged is all that upstream does to a name, so nginx:1 is not docker.io/library/nginx:1.
func tagged(name string) string {
	if strings.LastIndexByte(name, ':') <= strings.LastIndexByte(name, '/') {
		return name + ":latest"
	}
	return name
}

func rawScores(q *rule.Query, _ bitset.Set) (held bool, _ error) {
	w, t := parts.Get[wanted](q.Pod.Parts), table.In(q.Store)
	if w == nil || t.images.Len() == 0 {
		return false, nil
	}
	names, count := w.names, len(w.names)
	if q.Profile.Gates.UncountedImageVolumes {
		count = w.containers
	}
	if q.Profile.Gates.NoImageVolumes {
		names = names[:w.containers]
	}
	for _, name := range names {
		if id := t.images.Find(name); id >= 0 {
			image := t.images.At(id)
			// An image counts less the fewer nodes have it, lest all its pods go to those.
			share := float64(image.nodes.Len()) / float64(q.Nodes().Len())
			q.Raw.AddSet(&image.nodes, float64(int64(float64(t.size(q, id))*share)))
			held = true
		}
	}
	if held {
		top := int64(count) * ceiling
		q.Raw.Map(func(bytes float64) float64 {
			return float64(score.Max * (max(floor, min(int64(bytes), top)) - floor) / (top - floor))
		})
	}
	return held, nil
}
