package nodeaffinity

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
)

// Preferred is preferred node affinity. Nil prefers nothing. It is immutable.
type Preferred []Term

// CompilePreferred compiles the preferred terms of a, which stands at path and
// may be nil. Unlike a required term, one malformed term spoils them all.
func CompilePreferred(a *corev1.NodeAffinity, path string) (Preferred, error) {
	if a == nil || len(a.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		return nil, nil
	}
	list := a.PreferredDuringSchedulingIgnoredDuringExecution
	var requirements, values int
	for i := range list {
		size(&list[i].Preference, &requirements, &values)
	}
	b := match.NewBuilder(requirements, values)
	terms := make(Preferred, 0, len(list))
	var errs []error
	for i := range list {
		t := &list[i]
		if t.Weight == 0 || isEmpty(&t.Preference) {
			continue
		}
		term, ok := compileTerm(&b, &t.Preference)
		if !ok {
			errs = append(errs, whyMalformed(&t.Preference, field.NewPath(path, PreferredField).Index(i).Child("preference")))
		}
		term.Weight, term.Position = t.Weight, int32(i)
		terms = append(terms, term)
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return terms, nil
}

// Weight returns the sum of the weights of the terms that a node matches.
func (p Preferred) Weight(name string, labels map[string]string) (sum int64) {
	for i := range p {
		if p[i].Matches(name, labels) {
			sum += int64(p[i].Weight)
		}
	}
	return sum
}

// AddWeights adds the Weight of each of nodes to q.Raw.
func (p Preferred) AddWeights(q *index.Query, nodes bitset.Set) {
	defer q.Release(q.Mark())
	matching := q.Borrow(nil)
	for i := range p {
		matching.Copy(nodes)
		p[i].Filter(q, matching)
		q.Raw.AddBits(matching, float64(p[i].Weight))
	}
}
