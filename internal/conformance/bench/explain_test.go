package bench

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/workload"
)

var errFits = errors.New("the pod fits")

func (p *podfit) explain(pod *corev1.Pod) (*fit.Explanation, error) {
	compiled, err := fit.Compile(pod)
	if err != nil {
		return nil, err
	}
	return p.cluster.Explain(compiled)
}

func message(e engine, t turn) (any, error) {
	if u, ok := e.(*upstream); ok {
		_, err := u.SchedulePod(t.pending)
		if unfit, ok := errors.AsType[*framework.FitError](err); ok {
			return unfit.Error(), nil
		}
		return nil, errors.Join(errFits, err)
	}
	explanation, err := e.(*podfit).explain(t.pending)
	if err != nil {
		return nil, err
	}
	if text := explanation.Message(); text != "" {
		return text, nil
	}
	return nil, errFits
}

func explainAs(render func(*fit.Explanation) error) query {
	return query{timed: func(e engine, t turn) error {
		explanation, err := e.(*podfit).explain(t.pending)
		if err != nil {
			return err
		}
		return render(explanation)
	}}
}

// BenchmarkExplain times Compile, Explain and Message against a failing SchedulePod
// and the text of its error, without the preemption that would follow. Upstream
// has no peer for the full explanation as text or JSON.
func BenchmarkExplain(b *testing.B) {
	var (
		asMessage = query{timed: func(e engine, t turn) error { _, err := message(e, t); return err }, answer: message, checked: 2}
		asText    = explainAs(func(e *fit.Explanation) error { _ = e.String(); return nil })
		asJSON    = explainAs(func(e *fit.Explanation) error { _, err := e.MarshalJSON(); return err })
		asBrief   = explainAs(func(e *fit.Explanation) error { _, err := e.Brief().MarshalJSON(); return err })
		shapes    = workload.Unschedulable()
	)
	asText.overShapes(b, usual(*nodes, ours), shapes, "as=text")
	asJSON.overShapes(b, usual(*nodes, ours), shapes, "as=json")
	asBrief.overShapes(b, usual(*nodes, ours), shapes, "as=brief")
	asMessage.overShapes(b, usual(*nodes, ours, theirs), shapes, "as=message")
}
