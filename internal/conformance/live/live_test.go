package live

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

var (
	count = flag.Int("scenarios", 34, "how many scenarios to run")
	first = flag.Int("first", 0, "the seed of the first scenario")
)

// batch is how many scenarios share a control plane.
const batch = 130

// A result is what came of a scenario, by podfit or in the cluster.
type result struct {
	Workloads []workloadResult `json:",omitempty"`
	Sticks    bool
	Invalid   bool           // whether the API server refuses an update
	Causes    []whatif.Cause // of the replacements that do not run after a drain
	Refused   bool           // whether kubectl drain evicts nothing
	Held      int            // the pods that a budget keeps on the drained node
	Running   int            // in the whole namespace
}

type workloadResult struct {
	Name             string
	Running, Updated int
	Causes           []whatif.Cause
}

func TestScenariosComeTrue(t *testing.T) {
	var agreed, uncertain, stuck, cured, ran int
	for start := *first; start < *first+*count; start += batch {
		t.Run(fmt.Sprint("from ", start), func(t *testing.T) {
			var scenarios []*scenario
			for seed := start; seed < min(start+batch, *first+*count); seed++ {
				scenarios = append(scenarios, newScenario(seed))
			}
			c := startCluster(t)
			c.prepare(scenarios, start/batch%2 == 0)
			before := c.dump()
			model, answers := c.load(before), make([]answer, len(scenarios))
			for i, s := range scenarios {
				answers[i] = s.ask(c, model.Simulate())
			}
			drainers := c.act(scenarios)
			after := c.dump()
			for i, s := range scenarios {
				want := s.observe(before, after, drainers[i])
				if ran++; want.Sticks {
					stuck++
				}
				if a := answers[i]; a.doubt != "" {
					t.Logf("%s (%s) is uncertain: %s", s.name, s.kind, a.doubt)
					uncertain++
				} else if assert.Equal(t, want, a.result, "%s\nbefore:\n%s\nafter:\n%s", s, pods(before.in(s.name)), pods(after.in(s.name))) {
					agreed++
				}
			}
			cured += c.cure(scenarios, answers)
		})
	}
	if ran == 0 {
		t.Skip("no scenario has run")
	}
	t.Logf("of %d scenarios %d agree and %d are uncertain; %d stick, and %d of those are cured as advised", ran, agreed, uncertain, stuck, cured)
	const fewest = 80 // below which one scenario weighs too much for a share of 5%
	assert.Less(t, 20*uncertain, max(ran, fewest), "too many answers are uncertain")
	assert.InDelta(t, 0.5, float64(stuck)/float64(ran), 0.2, "about half should stick")
}

func (s *scenario) String() string {
	return fmt.Sprintf("%s (%s) on %d nodes, with:\n%s\nthen:\n%s\napplies:\n%s\ndrains %q, %+v", s.name, s.kind, len(s.nodes),
		strings.Join(s.first[1+2*len(s.nodes):], "\n"), strings.Join(s.second, "\n"), strings.Join(s.applied, "\n"), s.drained, s.flags)
}

func pods(d dump) string {
	var lines []string
	for _, pod := range all[*corev1.Pod](d) {
		lines = append(lines, fmt.Sprintln(pod.Name, pod.Spec.Containers[0].Image, pod.Spec.NodeName, pod.Status.Phase))
	}
	return strings.Join(lines, "")
}

// prepare creates what exists before each scenario begins.
func (c *cluster) prepare(scenarios []*scenario, defaultPriority bool) {
	create := func(documents []string) {
		for _, document := range documents {
			require.NoError(c.t, c.apply(decode(document)), document)
		}
	}
	create(shared(defaultPriority))
	for _, s := range scenarios {
		create(s.first[:1+2*len(s.nodes)])
	}
	home := *probe
	home.addNodes(1)
	create(home.first)
	c.roundTrip()
	for _, s := range scenarios {
		create(s.first[1+2*len(s.nodes):])
	}
	c.rest()
	for _, s := range scenarios {
		if create(s.second); s.scaled > 0 {
			c.patch(controllers[0], s.name, "web", fmt.Sprintf(`{"spec": {"replicas": %d}}`, s.scaled))
		}
	}
	c.rest()
}

func (c *cluster) load(d dump) *fit.Cluster {
	version, err := c.client.Discovery().ServerVersion()
	require.NoError(c.t, err)
	model, err := fit.NewCluster(fit.WithRelease(version.GitVersion))
	require.NoError(c.t, err)
	for _, object := range d {
		if _, event := object.(*corev1.Event); !event {
			require.NoError(c.t, model.Set(object))
		}
	}
	return model
}

// act applies or drains in every scenario, and waits for the end.
func (c *cluster) act(scenarios []*scenario) []*drainer {
	drainers := make([]*drainer, len(scenarios))
	for _, workloads := range []bool{false, true} {
		for i, s := range scenarios {
			for _, document := range s.applied {
				if object := decode(document); (templateOf(object) != nil) == workloads {
					s.submit(c, object)
				}
			}
			if s.drained != "" && workloads {
				drainers[i] = c.drain(s.drained, s.flags, s.remove)
			} else if s.drained != "" {
				c.cordon(s.drained)
			}
		}
		if c.touch(); !workloads {
			c.rest()
		}
	}
	c.settle()
	return drainers
}

func (s *scenario) submit(c *cluster, object runtime.Object) {
	if cron, ok := object.(*batchv1.CronJob); ok { // as when its time comes
		object = &batchv1.Job{APIVersion: "batch/v1", Kind: "Job", ObjectMeta: cron.ObjectMeta, Spec: cron.Spec.JobTemplate.Spec}
	}
	err := c.apply(object)
	_, pod := object.(*corev1.Pod) // which admission may refuse
	if s.invalid = s.kind == "update" && apierrors.IsInvalid(err); !pod && !s.invalid {
		require.NoError(c.t, err, s)
	}
}

// cure changes the strategy of each deadlocked rollout as podfit has advised, checks
// that it then ends, and returns how many there were.
func (c *cluster) cure(scenarios []*scenario, answers []answer) int {
	var cured []*scenario
	for i, s := range scenarios {
		if answers[i].cure == "" || answers[i].doubt != "" {
			continue
		}
		object := decode(s.applied[len(s.applied)-1])
		kind, field, strategy := object.GetObjectKind().GroupVersionKind(), "strategy", "rollingUpdate: {"+answers[i].cure+"}"
		if kind.Kind != "Deployment" {
			field = "updateStrategy"
		} else if strings.HasPrefix(answers[i].cure, "type:") {
			strategy = "rollingUpdate: null, " + answers[i].cure
		}
		patch, err := yaml.YAMLToJSON([]byte("spec: {" + field + ": {" + strategy + "}}"))
		require.NoError(c.t, err)
		c.patch(kind, s.name, object.(metav1.Object).GetName(), string(patch))
		cured = append(cured, s)
	}
	c.settle()
	after := c.dump()
	for _, s := range cured {
		_, sticks := observeWorkload(after.in(s.name), decode(s.applied[len(s.applied)-1]))
		assert.False(c.t, sticks, "the cure fails in %s\nafter:\n%s", s, pods(after.in(s.name)))
	}
	return len(cured)
}

// An answer is podfit's result, why it is not sure of it, and its cure for a deadlock.
type answer struct {
	result
	doubt, cure string
}

func (s *scenario) ask(c *cluster, sim *fit.Simulation) (r answer) {
	t := c.t
	running := func() (n int) {
		for _, node := range s.nodes {
			n += len(sim.Pods(node))
		}
		return n
	}
	note := func(plan whatif.Plan) {
		r.Sticks = r.Sticks || plan.Pending > 0
		r.doubt += plan.Uncertain + plan.Unchecked().String()
	}
	if s.drained != "" {
		drain := s.flags.Drain
		if s.remove {
			drain = s.flags.Remove
		}
		r.Running = running()
		for _, name := range sim.Pods(s.drained) {
			if s.remove && strings.HasPrefix(name.Name, "agent-") {
				r.Running-- // as in observe
			}
		}
		before := r.Running
		plan, err := drain(t.Context(), sim, nil, s.drained)
		require.NoError(t, err, s)
		note(plan)
		r.Running -= len(plan.Lost)
		for _, p := range plan.Problems {
			switch p.Cause {
			case whatif.NoController, whatif.LocalData:
				r.Refused = true
			case whatif.Budget:
				r.Held += p.Count
			case whatif.Returns:
			case whatif.Waiting:
				r.Running -= p.Count
			default:
				r.Running, r.Causes = r.Running-p.Count, append(r.Causes, p.Cause)
			}
		}
		if r.Causes = sorted(r.Causes); r.Refused {
			r.Running, r.Held, r.Causes, r.doubt = before, 0, nil, ""
		}
		return r
	}
	var objects []runtime.Object
	for _, document := range s.applied {
		object := decode(document)
		if _, pod := object.(*corev1.Pod); s.dryRun && !pod && templateOf(object) != nil {
			if stored, err := c.dryRun(object); err == nil {
				object = stored
			}
		}
		objects = append(objects, object)
	}
	outcomes, err := whatif.Apply(sim, objects...)
	if s.kind == "update" && (err != nil || outcomes[0].Pending > 0 && strings.HasSuffix(outcomes[0].Problems[0].Message, "cannot be changed")) {
		r.result = result{Sticks: true, Invalid: true, Running: running()}
		return r
	}
	require.NoError(t, err, s)
	for _, o := range outcomes {
		note(o.Plan)
		w := workloadResult{Name: o.Name, Running: o.Running, Updated: o.Updated}
		for _, p := range o.Problems {
			if p.Cause != whatif.Waiting {
				w.Causes = append(w.Causes, p.Cause)
			}
		}
		if w.Causes = sorted(w.Causes); o.Deadlock != nil {
			r.cure = o.Deadlock.Cure
		}
		if r.Workloads = append(r.Workloads, w); o.Kind == "CronJob" { // whose pods Apply does not leave
			r.Running += o.Running
		}
	}
	r.Running += running()
	return r
}

func sorted(causes []whatif.Cause) []whatif.Cause {
	return slices.Compact(slices.Sorted(slices.Values(causes)))
}

// observe reads the result from the cluster.
func (s *scenario) observe(before, after dump, d *drainer) (r result) {
	own := after.in(s.name)
	for _, pod := range all[*corev1.Pod](own) {
		daemon, drained := strings.HasPrefix(pod.Labels["app"], "agent"), s.drained != "" && pod.Spec.NodeName == s.drained
		if !runs(pod) || daemon && drained && s.remove { // which is collected some time after its node
			continue
		}
		if r.Running++; drained && !daemon {
			r.Sticks = true
			if !d.refused && !d.ended.Load() && pod.Labels["app"] == "web" {
				r.Held++
			}
		}
	}
	if d != nil {
		r.Refused = d.refused
		r.Causes = drainCauses(before.in(s.name), own)
		r.Sticks = r.Sticks || len(r.Causes) > 0 || replicasRunning(own) < replicasRunning(before.in(s.name)) && !slices.ContainsFunc(all[*batchv1.Job](own), failed)
		return r
	}
	if s.invalid {
		return result{Sticks: true, Invalid: true, Running: r.Running}
	}
	for _, document := range s.applied {
		if object := decode(document); templateOf(object) != nil {
			w, sticks := observeWorkload(own, object)
			r.Workloads, r.Sticks = append(r.Workloads, w), r.Sticks || sticks
		}
	}
	return r
}

func failed(job *batchv1.Job) bool { return len(job.Status.Conditions) > 0 }

// drainCauses reads why the replacements of evicted pods do not run.
func drainCauses(before, after dump) (causes []whatif.Cause) {
	for _, object := range after {
		uid := object.(metav1.Object).GetUID()
		old := slices.ContainsFunc(all[*corev1.Pod](before), func(pod *corev1.Pod) bool { return pod.UID == uid })
		if pod, ok := object.(*corev1.Pod); ok && pod.Spec.NodeName == "" && !old {
			causes = append(causes, whatif.Unschedulable)
		} else if _, short := progress(object); short && object.GetObjectKind().GroupVersionKind().Kind != "DaemonSet" {
			causes = append(causes, refusalOf(after, uid)...)
		}
	}
	return sorted(causes)
}

// replicasRunning counts the pods that a drain should leave as many of.
func replicasRunning(d dump) (n int) {
	for _, pod := range all[*corev1.Pod](d) {
		if owner := metav1.GetControllerOf(pod); runs(pod) && owner != nil && owner.Kind != "DaemonSet" {
			n++
		}
	}
	return n
}
