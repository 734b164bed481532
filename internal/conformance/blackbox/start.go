// Package blackbox starts a whole kube-scheduler from a configuration file, with
// its own loader, informers and queue, and runs cycles on it.
//
// Unlike package oracle it touches so little of the scheduler that the same
// source builds against every supported release. Keep it so: .ci/releases builds
// it against each, as the program in serve.
package blackbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"k8s.io/component-base/version"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	configscheme "k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"

	"github.com/podfit/podfit/internal/testing/cycle"
)

func init() { klog.SetLogger(logr.Discard()) }

// A Scheduler is a running kube-scheduler, which never binds a pod. It is for
// one goroutine. Make one with Start, and Close it.
type Scheduler struct {
	*scheduler.Scheduler
	config    *config.KubeSchedulerConfiguration
	ctx       context.Context
	stop      context.CancelFunc
	client    *fake.Clientset
	informers informers.SharedInformerFactory
	handlers  handlers
}

// Start returns an error if kube-scheduler would not start with a configuration.
// "" stands for none.
func Start(configuration string) (_ *Scheduler, err error) {
	s := &Scheduler{client: fake.NewSimpleClientset()}
	if s.config, err = load(configuration); err != nil {
		return nil, err
	}
	// Evictions and other writes succeed, and change nothing.
	s.client.PrependReactor("*", "*", func(a clienttesting.Action) (bool, runtime.Object, error) {
		return a.GetVerb() != "list", nil, nil
	})
	s.informers = informers.NewSharedInformerFactory(s.client, 0)
	s.handlers.watch(s.informers)
	s.ctx, s.stop = context.WithCancel(klog.NewContext(context.Background(), logr.Discard()))
	defer func() {
		if fault := recover(); fault != nil { // older releases crash on a strategy that lacks its shape
			err = fmt.Errorf("panic: %v", fault)
		}
		if err != nil {
			s.stop()
		}
	}()
	s.Scheduler, err = scheduler.New(s.ctx, s.client, s.informers, nil, recorder,
		scheduler.WithProfiles(s.config.Profiles...), scheduler.WithExtenders(s.config.Extenders...))
	return s, err
}

// recorder is generic because releases differ in the interface that they want.
func recorder[Recorder any](string) Recorder { return any(&events.FakeRecorder{}).(Recorder) }

// load does what kube-scheduler does with its --config.
func load(text string) (*config.KubeSchedulerConfiguration, error) {
	if text == "" {
		return latest.Default()
	}
	object, kind, err := configscheme.Codecs.UniversalDecoder().Decode([]byte(text), nil, nil)
	if err != nil {
		return nil, err
	}
	c, ok := object.(*config.KubeSchedulerConfiguration)
	if !ok {
		return nil, errors.New("not a KubeSchedulerConfiguration")
	}
	c.APIVersion = kind.GroupVersion().String()
	if err := validation.ValidateKubeSchedulerConfiguration(c); err != nil {
		return nil, err
	}
	return c, nil
}

// Close stops the scheduler's goroutines.
func (s *Scheduler) Close() {
	s.stop()
	s.SchedulingQueue.Close()
	s.informers.Shutdown()
}

// Run answers a request with a scheduler of its own.
func Run(request cycle.Request) (cycle.Response, error) {
	response := cycle.Response{Release: version.DefaultKubeBinaryVersion}
	s, err := Start(request.Config)
	if err != nil {
		response.Refusal = err.Error()
		return response, nil
	}
	defer s.Close()
	if len(request.Pods) == 0 {
		response.Profiles, err = s.profiles()
		return response, err
	}
	response.Outcomes, err = s.outcomes(request)
	return response, err
}

func (s *Scheduler) profiles() ([]cycle.Profile, error) {
	var profiles []cycle.Profile
	for _, given := range s.config.Profiles {
		p := cycle.Profile{
			SchedulerName: given.SchedulerName,
			Plugins:       map[string][]string{}, Weights: map[string]int32{}, Args: map[string]json.RawMessage{},
		}
		running := s.Profiles[given.SchedulerName].ListPlugins()
		for _, point := range reflect.VisibleFields(reflect.TypeFor[config.Plugins]()) {
			name := strings.ToLower(point.Name[:1]) + point.Name[1:]
			for _, plugin := range reflect.ValueOf(*running).FieldByIndex(point.Index).Interface().(config.PluginSet).Enabled {
				p.Plugins[name] = append(p.Plugins[name], plugin.Name)
			}
		}
		for _, plugin := range running.Score.Enabled {
			p.Weights[plugin.Name] = plugin.Weight
		}
		for _, plugin := range given.PluginConfig {
			args, err := json.Marshal(plugin.Args)
			if err != nil {
				return nil, err
			}
			p.Args[plugin.Name] = args
		}
		profiles = append(profiles, p)
	}
	return profiles, nil
}
