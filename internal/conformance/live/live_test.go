package live

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/fit/whatif"
)

var (
	count = flag.Int("scenarios", 42, "how many scenarios to run")
	first = flag.Int("first", 0, "the seed of the first scenario")
)

// batch is how many scenarios share a control plane.
const batch = 130

// A result is what came of a scenario, by podfit or in the cluster.
type result struct {
	Workloads []workloadResult `json:",omitempty"`
	Sticks    bool
	Refused   bool // whether kubectl drain evicts nothing
	Held      int  // the pods that a budget keeps on the drained node
	Running   int  // in the whole namespace
}

type workloadResult struct {
	Name             string
	Running, Updated int
	Causes           []whatif.Cause
}

func TestScenariosComeTrue(t *testing.T) {
	var agreed, uncertain, stuck, ran int
	for start := *first; start < *first+*count; start += batch {
		t.Run(fmt.Sprint("from ", start), func(t *testing.T) {
			var scenarios []*scenario
			for seed := start; seed < min(start+batch, *first+*count); seed++ {
				scenarios = append(scenarios, newScenario(seed))
			}
			c := startCluster(t)
			c.prepare(scenarios, start/batch%2 == 0)
			before := c.dump()
			model := c.load(before)
			drainers := c.act(scenarios)
			after := c.dump()
			for i, s := range scenarios {
				want := s.observe(before, after, drainers[i])
				got, doubt := s.ask(t, model.Simulate())
				if ran++; want.Sticks {
					stuck++
				}
				if doubt != "" {
					t.Logf("%s (%s) is uncertain: %s", s.name, s.kind, doubt)
					uncertain++
				} else if assert.Equal(t, want, got, "%s\nbefore:\n%s\nafter:\n%s", s, pods(before.in(s.name)), pods(after.in(s.name))) {
					agreed++
				}
			}
		})
	}
	if ran == 0 {
		t.Skip("no scenario has run")
	}
	t.Logf("of %d scenarios %d agree and %d are uncertain; %d stick", ran, agreed, uncertain, stuck)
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
	// The controllers have started once they have filled in a quota.
	create([]string{"{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: default, name: probe}, spec: {hard: {pods: 1}}}"})
	require.Eventually(c.t, func() bool {
		quota, err := c.client.CoreV1().ResourceQuotas("default").Get(c.ctx, "probe", metav1.GetOptions{})
		return err == nil && len(quota.Status.Used) > 0
	}, 3*time.Minute, 100*time.Millisecond)
	for _, s := range scenarios {
		create(s.first[1+2*len(s.nodes):])
	}
	c.quiet(4 * time.Second)
	for _, s := range scenarios {
		if create(s.second); s.scaled > 0 {
			c.patch(controllers[0], s.name, "web", fmt.Sprintf(`{"spec": {"replicas": %d}}`, s.scaled))
		}
	}
	c.quiet(5 * time.Second)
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
			if workloads && s.drained != "" {
				drainers[i] = c.drain(s.drained, s.flags, s.remove)
			}
		}
		c.quiet(3 * time.Second)
	}
	c.settle()
	return drainers
}

func (s *scenario) submit(c *cluster, object runtime.Object) {
	if cron, ok := object.(*batchv1.CronJob); ok { // as when its time comes
		object = &batchv1.Job{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: cron.ObjectMeta, Spec: cron.Spec.JobTemplate.Spec}
	}
	err := c.apply(object)
	if _, pod := object.(*corev1.Pod); !pod { // which admission may refuse
		require.NoError(c.t, err, s)
	}
}

// ask returns podfit's result, and why it is not sure of it.
func (s *scenario) ask(t *testing.T, sim *fit.Simulation) (r result, doubt string) {
	running := func() (n int) {
		for _, node := range s.nodes {
			n += len(sim.Pods(node))
		}
		return n
	}
	note := func(plan whatif.Plan) {
		r.Sticks = r.Sticks || plan.Pending > 0
		doubt += plan.Uncertain + plan.Unchecked().String()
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
			default:
				r.Running -= p.Count
			}
		}
		if r.Refused {
			r.Running, r.Held, doubt = before, 0, ""
		}
		return r, doubt
	}
	var objects []runtime.Object
	for _, document := range s.applied {
		objects = append(objects, decode(document))
	}
	outcomes, err := whatif.Apply(sim, objects...)
	require.NoError(t, err, s)
	for _, o := range outcomes {
		note(o.Plan)
		w := workloadResult{Name: o.Name, Running: o.Running, Updated: o.Updated}
		for _, p := range o.Problems {
			if p.Cause != whatif.Waiting {
				w.Causes = append(w.Causes, p.Cause)
			}
		}
		w.Causes = slices.Compact(slices.Sorted(slices.Values(w.Causes)))
		if r.Workloads = append(r.Workloads, w); o.Kind == "CronJob" { // whose pods Apply does not leave
			r.Running += o.Running
		}
	}
	r.Running += running()
	return r, doubt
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
		r.Sticks = r.Sticks || replicasRunning(own) < replicasRunning(before.in(s.name))
		return r
	}
	for _, document := range s.applied {
		if object := decode(document); templateOf(object) != nil {
			w, sticks := observeWorkload(own, object)
			r.Workloads, r.Sticks = append(r.Workloads, w), r.Sticks || sticks
		}
	}
	return r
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
