package bench

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
)

// podfit is the engine under test. Every query compiles its pod.
type podfit struct {
	cluster *fit.Cluster
	result  fit.Result
	packs   bool
}

func clusterOf(l *loaded) *fit.Cluster { return l.engine.(*podfit).cluster }

func (p *podfit) load(objects iter.Seq[runtime.Object]) (err error) {
	var options []fit.Option
	if p.packs {
		options = append(options, fit.WithMostAllocated(nil))
	}
	if p.cluster, err = fit.NewCluster(options...); err != nil {
		return err
	}
	for object := range objects {
		if err := p.cluster.Set(object); err != nil {
			return err
		}
	}
	return nil
}

func (p *podfit) add(object runtime.Object) error    { return p.cluster.Set(object) }
func (p *podfit) change(_, to runtime.Object) error  { return p.cluster.Set(to) }
func (p *podfit) remove(object runtime.Object) error { return p.cluster.Delete(object) }
func (p *podfit) close()                             { *p = podfit{packs: p.packs} }

func (p *podfit) filter(pod *corev1.Pod) error {
	compiled, err := fit.Compile(pod)
	if err != nil {
		return err
	}
	return p.cluster.Filter(compiled, &p.result)
}

func (p *podfit) best(pod *corev1.Pod) (string, error) {
	compiled, err := fit.Compile(pod)
	if err != nil {
		return "", err
	}
	if err := p.cluster.Rank(compiled, &p.result); err != nil {
		return "", err
	}
	node, _ := p.result.Best()
	return node, nil
}

func (p *podfit) fits(pod *corev1.Pod, node string) (bool, error) {
	compiled, err := fit.Compile(pod)
	if err != nil {
		return false, err
	}
	verdict, err := p.cluster.Check(compiled, node)
	return verdict.Fits(), err
}

func (p *podfit) feasible(pod *corev1.Pod) ([]string, error) {
	err := p.filter(pod)
	return slices.Sorted(maps.Keys(maps.Collect(p.result.All()))), err
}

func (p *podfit) scores(pod *corev1.Pod) (map[string]int64, error) {
	node, err := p.best(pod)
	if err != nil {
		return nil, err
	}
	scores := maps.Collect(p.result.All())
	return scores, checkBest(scores, node)
}
