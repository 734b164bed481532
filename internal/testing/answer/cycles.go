package answer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/testing/cycle"
	"github.com/podfit/podfit/internal/trim"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(s), appsv1.AddToScheme(s), policyv1.AddToScheme(s), resourcev1.AddToScheme(s), storagev1.AddToScheme(s)))
	return s
}()

// Encode returns objects as a cycle.Request holds them.
func Encode[O runtime.Object](objects []O) (texts []json.RawMessage, err error) {
	for _, object := range objects {
		kinds, _, err := scheme.ObjectKinds(object)
		if err != nil {
			return nil, err
		}
		typed := object.DeepCopyObject()
		typed.GetObjectKind().SetGroupVersionKind(kinds[0])
		text, err := json.Marshal(typed)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func decode(text json.RawMessage) (runtime.Object, error) {
	var kind metav1.TypeMeta
	if err := json.Unmarshal(text, &kind); err != nil {
		return nil, err
	}
	object, err := scheme.New(kind.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, object); err != nil {
		return nil, err
	}
	// The oldest k8s.io/api lacks the field, so it goes as the commands' reader passes it.
	if driver, ok := object.(*storagev1.CSIDriver); ok && bytes.Contains(text, []byte(`"preventPodSchedulingIfMissing":true`)) {
		if lost(text, driver, "preventPodSchedulingIfMissing") {
			metav1.SetMetaDataAnnotation(&driver.ObjectMeta, trim.DriverRequired, "true")
		}
	}
	return object, nil
}

// lost reports whether decoding has dropped a field that this build's k8s.io/api lacks.
func lost(text []byte, object runtime.Object, field string) bool {
	if !bytes.Contains(text, []byte(field)) {
		return false
	}
	again, err := json.Marshal(object)
	return err == nil && !bytes.Contains(again, []byte(field))
}

// ErrUnchecked means that podfit is not sure, as when a request lacks a whole kind.
var ErrUnchecked = errors.New("some rules are unchecked")

// A Difference is a pod of a request on which podfit and the scheduler disagree.
type Difference struct {
	Pod int
	Err error
}

func (d Difference) Error() string { return fmt.Sprintf("pod %d: %v", d.Pod, d.Err) }
func (d Difference) Unwrap() error { return d.Err }

// VerifyCycles reports how podfit, at the scheduler's release and with its
// configuration, differs from it: in nodes, scores, messages or victims.
func VerifyCycles(r cycle.Recording, options ...fit.Option) error {
	if options = append(options, fit.WithRelease(r.Response.Release)); r.Request.Config != "" {
		options = append(options, fit.WithConfig([]byte(r.Request.Config)))
	}
	cluster, err := fit.NewCluster(options...)
	if err != nil || r.Response.Refusal != "" {
		return verifyError("NewCluster", err, r.Response.Refusal != "")
	}
	for _, text := range r.Request.Objects {
		object, err := decode(text)
		if err == nil {
			err = cluster.Set(object)
		}
		if err != nil {
			return err
		}
	}
	sim, faulty := cluster.Simulate(), faultyProfiles(r)
	for i, text := range r.Request.Pods {
		object, err := decode(text)
		if err != nil {
			return err
		}
		pod, want := object.(*corev1.Pod), r.Response.Outcomes[i]
		if lost(text, pod, "bindMountOptions") {
			continue // no program of this build can have such a pod; .ci/cover replays it
		}
		p, err := sim.Compile(pod)
		if faulty[cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)] && want.Best == "" && want.Preemption.Node == "" {
			want = cycle.Outcome{Error: "podfit says up front that such a profile schedules nothing"}
		}
		if err == nil && (!want.Foreign || !faulty[corev1.DefaultSchedulerName]) {
			err = verifyCycle(sim, p, want)
		}
		if err == nil && r.Request.Place && want.Best != "" {
			err = sim.Place(p, want.Best)
		}
		if err != nil {
			return Difference{i, err}
		}
	}
	return nil
}

func faultyProfiles(r cycle.Recording) map[string]bool {
	faulty := map[string]bool{}
	gates, _ := release.Parse(r.Response.Release) // NewCluster has
	if c, err := config.Read([]byte(r.Request.Config), gates); err == nil {
		for _, p := range c.Profiles {
			faulty[p.SchedulerName] = p.Fault() != nil
		}
	}
	return faulty
}

func verifyCycle(sim *fit.Simulation, p *fit.Pod, want cycle.Outcome) error {
	var r fit.Result
	if want.Foreign {
		if sim.Filter(p, &r) == nil && !r.Unchecked().Has(fit.SchedulerName) {
			return errors.New("no profile serves the pod, and SchedulerName is not unchecked")
		}
		return nil
	}
	rankErr := sim.Rank(p, &r)
	e, explainErr := sim.Explain(p)
	// Another pod's broken volume can make this plugin fail on a node, which podfit only doubts.
	if r.Unchecked().Has(fit.VolumeLimits) && strings.Contains(want.Error+want.Preemption.Message, `running "NodeVolumeLimits" filter`) {
		return nil
	}
	if aborts := want.Error != ""; aborts || rankErr != nil || explainErr != nil {
		if err := errors.Join(verifyError("Rank", rankErr, aborts), verifyError("Explain", explainErr, aborts)); err != nil {
			return fmt.Errorf("%w; it says %q", err, want.Error)
		}
		return nil
	}
	if r.Unchecked()&^fit.VolumeLimits != 0 {
		return fmt.Errorf("%w: %v", ErrUnchecked, r.Unchecked())
	}
	got, totals := outcomeOf(e, want.Rejected)
	got.Best, _ = r.Best()
	// The scheduler lists the errors of its trials in no order, and podfit the first.
	if failed := `running "DynamicResources" filter plugin`; strings.Contains(got.Preemption.Message, failed) && strings.Contains(want.Preemption.Message, failed) {
		got.Preemption.Message = want.Preemption.Message
	}
	if ranked := maps.Collect(r.All()); !maps.Equal(ranked, totals) {
		return fmt.Errorf("the totals of Rank are %v; want %v", ranked, totals)
	}
	if !reflect.DeepEqual(normal(got), normal(want)) {
		return fmt.Errorf("podfit gives\n%+v; want\n%+v", got, want)
	}
	for _, node := range slices.Concat(slices.Collect(maps.Keys(totals)), slices.Collect(maps.Keys(want.Rejected))) {
		// Check goes on past a node's first failure, and may then meet an error.
		if v, err := sim.Check(p, node); (err == nil && v.Failed == 0) != (want.Scores[node] != nil) {
			return errors.Join(fmt.Errorf("checking %s fails [%v]", node, v.Failed), err)
		}
	}
	return nil
}

// outcomeOf puts an explanation in the scheduler's terms. podfit lists every
// failure of a node, so it is enough that the scheduler's plugin is among them.
func outcomeOf(e *fit.Explanation, said map[string]cycle.Rejection) (o cycle.Outcome, totals map[string]int64) {
	o = cycle.Outcome{Message: e.Message(), Scores: map[string]map[string]int64{}, Rejected: map[string]cycle.Rejection{}}
	totals = map[string]int64{}
	for _, report := range e.Feasible() {
		o.Scores[report.Name], totals[report.Name] = map[string]int64{}, report.Total
		for _, s := range report.Scores {
			if s.Weighted != 0 {
				o.Scores[report.Name][s.Plugin.String()] = s.Weighted
			}
		}
	}
	for node, first := range said {
		report, _ := e.Node(node)
		rejection := cycle.Rejection{Resolvable: report.Resolvable}
		for _, row := range engine.Rules {
			if report.Failed.Has(fit.Rules(row.ID)) && row.Plugin == first.Plugin {
				rejection.Plugin = row.Plugin
			}
		}
		o.Rejected[node] = rejection
	}
	preemption := e.Preemption()
	o.Preemption = cycle.Preemption{Node: preemption.Node, Message: preemption.Message}
	for _, victim := range preemption.Victims {
		o.Preemption.Victims = append(o.Preemption.Victims, victim.String())
	}
	slices.Sort(o.Preemption.Victims)
	return o, totals
}

// normal makes empty maps nil. It also drops why a label is invalid, which is in
// the words of whichever k8s.io/apimachinery a program is built with.
func normal(o cycle.Outcome) cycle.Outcome {
	o.Message, _, _ = strings.Cut(o.Message, ": Invalid value: ")
	if len(o.Scores) == 0 {
		o.Scores = nil
	}
	if len(o.Rejected) == 0 {
		o.Rejected = nil
	}
	return o
}
