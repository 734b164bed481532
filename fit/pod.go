package fit

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/admit"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/rules/interpod"
	"github.com/podfit/podfit/internal/rules/nodeaffinity"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/spread"
	"github.com/podfit/podfit/taint"
)

var errNilPod = errors.New("the pod is nil")

// A Pod is a pod's placement rules, compiled for any number of queries on any
// Cluster. It is immutable and safe for concurrent use. The zero value is a
// nameless pod with no rules; use Compile.
type Pod struct {
	self resident

	generateName  string
	schedulerName string
	controller    owners.Key
	unchecked     Rules
	pinned        string // the node that a manifest names

	// Which of the first two applies is the Cluster's choice.
	tolerations, comparing taint.Tolerations
	waived                 taint.Tolerations   // taints that are not asked about
	waivers                []corev1.Toleration // the source of waived
	comparisonErr          error               // for a manifest, if Gt and Lt are off

	required     nodeaffinity.Required
	preferred    nodeaffinity.Preferred
	preferredErr error

	request    resources.Request
	overhead   []resources.Amount // of a pinned pod, besides cpu and memory
	terms      interpod.Terms
	hard, soft spread.Constraints
	spreads    int // of either kind; any turns the defaults off
}

// Compile prepares a pod for queries, and keeps no reference to it.
//
// A pod with a UID is taken as stored. It compiles even with malformed rules,
// which then fail where they do upstream. Its spec.nodeName is where it runs,
// and queries ask where it could run if it did not.
//
// A pod without a UID is a manifest. It gets the API server's defaults, and is
// an error if the server would refuse its placement fields. Its spec.nodeName
// bypasses the scheduler: only that node and the kubelet's checks apply.
func Compile(pod *corev1.Pod) (*Pod, error) {
	if pod == nil {
		return nil, errNilPod
	}
	p := new(Pod)
	if err := p.compile(pod); err != nil {
		return nil, keyOf(podKind, pod).wrap(err)
	}
	return p, nil
}

func (p *Pod) compile(pod *corev1.Pod) (err error) {
	manifest := pod.UID == ""
	if manifest {
		if pod, err = admit.Pod(pod); err != nil {
			return err
		}
	}
	if p.request, err = resources.RequestOf(pod); err != nil {
		return err
	}
	spec := &pod.Spec
	p.terms = interpod.Compile(spec.Affinity, pod.Namespace)
	inlineDisk := p.self.read(pod, p.terms.All, p.request.Bound)
	p.self.Labels = match.NewLabels(pod.Labels)
	p.generateName, p.schedulerName = pod.GenerateName, spec.SchedulerName
	p.controller = owners.ControllerOf(pod)
	p.unchecked = uncheckedRules(spec, inlineDisk)

	p.compileTolerations(spec.Tolerations, manifest)
	if manifest && spec.NodeName != "" {
		p.pinned = spec.NodeName
		p.waive(kubeletWaiver(pod))
		overhead, _ := resources.UsageOf(&corev1.Pod{Spec: corev1.PodSpec{Overhead: spec.Overhead}}) // part of a request that is in range
		p.overhead = overhead.Others
	}
	p.required = nodeaffinity.CompilePod(spec)
	p.preferred, p.preferredErr = nodeaffinity.CompilePreferred(nodeaffinity.OfPod(spec), nodeaffinity.PodPath)
	if p.spreads = len(spec.TopologySpreadConstraints); p.spreads > 0 {
		p.hard = spread.Compile(spec.TopologySpreadConstraints, corev1.DoNotSchedule, pod.Labels)
		p.soft = spread.Compile(spec.TopologySpreadConstraints, corev1.ScheduleAnyway, pod.Labels)
	}
	return nil
}

func (p *Pod) compileTolerations(list []corev1.Toleration, manifest bool) {
	p.tolerations = taint.Compile(list)
	p.comparing = p.tolerations
	for i := range list {
		if op := list[i].Operator; op == corev1.TolerationOpGt || op == corev1.TolerationOpLt {
			p.comparing = taint.Compile(list, taint.WithComparisons())
			if manifest {
				p.comparisonErr = fmt.Errorf("spec.tolerations[%d].operator: %q needs the feature gate TaintTolerationComparisonOperators", i, op)
			}
			return
		}
	}
}

// waive must only be called on a Pod that is not shared yet.
func (p *Pod) waive(t corev1.Toleration) {
	p.waivers = append(slices.Clip(p.waivers), t)
	p.waived = taint.Compile(p.waivers)
}

// kubeletWaiver covers what a kubelet does not check: NoSchedule taints, and
// for a static pod any taint.
func kubeletWaiver(pod *corev1.Pod) corev1.Toleration {
	waived := corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
	if source, ok := pod.Annotations["kubernetes.io/config.source"]; ok && source != "api" {
		waived.Effect = ""
	}
	return waived
}

func uncheckedRules(spec *corev1.PodSpec, inlineDisk bool) (rules Rules) {
	if inlineDisk {
		rules |= VolumeRestrictions
	}
	if len(spec.ResourceClaims) > 0 {
		rules |= ResourceClaims
	}
	if len(spec.SchedulingGates) > 0 {
		rules |= SchedulingGates
	}
	if needsNodeFeatures(spec) {
		rules |= NodeFeatures
	}
	return rules
}

func needsNodeFeatures(spec *corev1.PodSpec) bool {
	restartsAll := func(rule corev1.ContainerRestartRule) bool {
		return rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
	}
	for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			if slices.ContainsFunc(list[i].RestartPolicyRules, restartsAll) || hasBindOptions(list[i].VolumeMounts) {
				return true
			}
		}
	}
	for i := range spec.EphemeralContainers {
		if hasBindOptions(spec.EphemeralContainers[i].VolumeMounts) {
			return true
		}
	}
	return spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers
}

// The field is newer than the oldest k8s.io/api that an importer may build with.
var bindOptions, knowsBindOptions = reflect.TypeFor[corev1.VolumeMount]().FieldByName("BindMountOptions")

func hasBindOptions(mounts []corev1.VolumeMount) bool {
	for i := 0; i < len(mounts) && knowsBindOptions; i++ {
		if reflect.ValueOf(&mounts[i]).Elem().Field(bindOptions.Index[0]).Len() > 0 {
			return true
		}
	}
	return false
}
