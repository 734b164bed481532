package blackbox_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/fit"
	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/cycle"
	"github.com/podfit/podfit/internal/testing/gen"
)

// podsPerCluster spreads the cost of starting a scheduler over many questions.
const podsPerCluster = 32

func TestTheDefaultProfileAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireAgreement(t, "comparisons under the default profile", encode(t, drawCase(t, podsPerCluster)))
	})
}

func TestConfigurationsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireAgreement(t, "comparisons under generated configurations", encode(t, drawConfigured(t, podsPerCluster)))
	})
}

// A trial is a request before it is encoded.
type trial struct {
	config  string
	objects []runtime.Object
	pods    []*corev1.Pod
	place   bool
}

// quiet keeps a drawn value out of rapid's log.
type quiet[T any] struct{ value T }

func (quiet[T]) GoString() string { return "..." }

func draw[T any](t *rapid.T, g *rapid.Generator[T]) T {
	return rapid.Map(g, func(v T) quiet[T] { return quiet[T]{v} }).Draw(t, "").value
}

func drawCase(t *rapid.T, pods int) (c trial) {
	for range pods {
		c.pods = append(c.pods, draw(t, gen.Pod()))
	}
	for i, object := range draw(t, gen.Cluster()) {
		switch o := object.(type) {
		case *corev1.Pod:
			if strings.HasPrefix(o.Name, "q") {
				continue // it would be one of the pods asked about
			}
			if len(o.Status.ContainerStatuses) > 0 { // releases differ in how they read a resize
				c.pods[i%pods] = o.DeepCopy()
				c.pods[i%pods].Name, c.pods[i%pods].UID, c.pods[i%pods].Spec.NodeName = "q0", "q0", ""
			}
		case *corev1.PersistentVolume:
			// Of equal volumes 1.34 takes one by chance.
			if size, ok := o.Spec.Capacity[corev1.ResourceStorage]; ok {
				size.Add(*resource.NewQuantity(int64(i), resource.BinarySI))
				o.Spec.Capacity[corev1.ResourceStorage] = size
			}
		}
		c.objects = append(c.objects, object)
	}
	return c
}

func drawConfigured(t *rapid.T, pods int) trial {
	c := drawCase(t, pods)
	c.config = draw(t, gen.Config())
	for i, pod := range c.pods {
		if i%16 == 1 || i%2 == 1 && strings.Contains(c.config, gen.OtherScheduler) {
			pod.Spec.SchedulerName = gen.OtherScheduler
		}
	}
	return c
}

func rename(pod *corev1.Pod, name string) {
	pod.Name, pod.UID = name, types.UID(pod.Namespace+"/"+name)
}

func encode(t require.TestingT, c trial) cycle.Request {
	objects, objectsErr := answer.Encode(c.objects)
	pods, podsErr := answer.Encode(c.pods)
	require.NoError(t, errors.Join(objectsErr, podsErr))
	return cycle.Request{Config: c.config, Objects: objects, Pods: pods, Place: c.place}
}

// requireAgreement fails with the fewest objects that still show a difference.
func requireAgreement(t require.TestingT, what string, request cycle.Request, options ...fit.Option) {
	r := ask(t, request)
	err := answer.VerifyCycles(r, options...)
	if err == nil {
		for _, o := range r.Response.Outcomes {
			if !o.Foreign {
				counts[what]++
			}
		}
		return
	}
	try := func(edit func(*cycle.Request)) {
		smaller := request
		edit(&smaller)
		if still := answer.VerifyCycles(ask(t, smaller), options...); still != nil && !errors.Is(still, answer.ErrUnchecked) {
			request, err = smaller, still
		}
	}
	if d, ok := errors.AsType[answer.Difference](err); ok {
		try(func(r *cycle.Request) { r.Pods = r.Pods[:d.Pod+1] })
		try(func(r *cycle.Request) { r.Pods = r.Pods[len(r.Pods)-1:] })
	}
	try(func(r *cycle.Request) { r.Config = "" })
	for step := max(len(request.Objects)/4, 1); step > 0; step /= 2 {
		for end := len(request.Objects); end >= step; end -= step {
			try(func(r *cycle.Request) { r.Objects = slices.Concat(r.Objects[:end-step], r.Objects[end:]) })
		}
	}
	text := request.Config
	for _, object := range slices.Concat(request.Objects, request.Pods) {
		text += fmt.Sprintf("---\n%s\n", object)
	}
	require.FailNow(t, err.Error(), text)
}
