// Package config reads a KubeSchedulerConfiguration as kube-scheduler does when
// it starts: with its defaults, its merging of plugins, and its refusals.
//
// The types are podfit's own, because k8s.io/kube-scheduler would bring the API
// server and CEL into every importer's module graph.
package config

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/release"
)

const (
	apiVersion = "kubescheduler.config.k8s.io/v1"
	kind       = "KubeSchedulerConfiguration"

	// maxBytes is the most that a ConfigMap holds.
	maxBytes = 1 << 20
)

// A Config is what a configuration says about placement. It is plain data.
type Config struct {
	Profiles  []Profile // at least one
	Extenders []Extender
}

// A Profile serves the pods of one scheduler name. It is plain data.
type Profile struct {
	SchedulerName string
	// Plugins lists those that run at each point, in order. One that is not
	// upstream's and is enabled under multiPoint is listed at every point.
	Plugins map[Point][]string
	// Weights holds the weight of each plugin at Score.
	Weights map[string]int32
	Args
	// RawArgs holds the JSON of each plugin's arguments, as they were given.
	RawArgs map[string][]byte
}

// Enables reports whether any profile runs a plugin.
func (c *Config) Enables(name string) bool {
	for _, p := range c.Profiles {
		for point := range p.Plugins {
			if p.Runs(name, point) {
				return true
			}
		}
	}
	return false
}

// document is the whole of a configuration. Fields that placement does not read
// are here too, since the scheduler refuses unknown ones.
type document struct {
	metav1.TypeMeta `json:",inline"`
	process

	PercentageOfNodesToScore int32          `json:"percentageOfNodesToScore"`
	Profiles                 []givenProfile `json:"profiles"`
	Extenders                []Extender     `json:"extenders"`
}

type givenProfile struct {
	SchedulerName            *string      `json:"schedulerName"`
	PercentageOfNodesToScore int32        `json:"percentageOfNodesToScore"`
	Plugins                  givenPlugins `json:"plugins"`
	PluginConfig             []givenArgs  `json:"pluginConfig"`
}

// Default returns the profile of a scheduler with no configuration.
func Default(gates release.Gates) Profile {
	p := Profile{SchedulerName: corev1.DefaultSchedulerName, Args: defaultArgs(gates)}
	p.Plugins, p.Weights, _ = givenPlugins{}.resolve(gates) // the defaults have no fault
	return p
}

// Read reads YAML or JSON. An error names the first field that the release would
// refuse. A plugin that upstream lacks is taken to be built into the scheduler.
func Read(text []byte, gates release.Gates) (*Config, error) {
	d, err := decode(text)
	if err != nil {
		return nil, err
	}
	if err := first(d.check(), percentage("percentageOfNodesToScore", d.PercentageOfNodesToScore)); err != nil {
		return nil, err
	}
	ignored, err := checkExtenders(d.Extenders)
	if err != nil {
		return nil, err
	}
	if len(d.Profiles) == 0 {
		d.Profiles = make([]givenProfile, 1)
	}
	if len(d.Profiles) == 1 && d.Profiles[0].SchedulerName == nil {
		d.Profiles[0].SchedulerName = new(corev1.DefaultSchedulerName)
	}
	c, names := &Config{Extenders: d.Extenders}, sets.New[string]()
	for i, given := range d.Profiles {
		p, err := given.resolve(gates, ignored)
		switch {
		case err != nil:
		case names.Has(p.SchedulerName):
			err = fmt.Errorf("schedulerName: %q is repeated", p.SchedulerName)
		case !given.Plugins[QueueSort].sameAs(d.Profiles[0].Plugins[QueueSort]):
			err = errors.New("plugins.queueSort: differs from that of the first profile")
		}
		if err != nil {
			return nil, fmt.Errorf("profiles[%d].%w", i, err)
		}
		names.Insert(p.SchedulerName)
		c.Profiles = append(c.Profiles, p)
	}
	return c, nil
}

func decode(text []byte) (d document, err error) {
	if len(text) > maxBytes {
		return d, fmt.Errorf("%d bytes are more than the limit of %d", len(text), maxBytes)
	}
	if text, err = yaml.YAMLToJSONStrict(text); err != nil {
		return d, err
	}
	// Another kind of object is told by its kind, not by its first strange field.
	if json.UnmarshalCaseSensitivePreserveInts(text, &d.TypeMeta) != nil || d.Kind != kind {
		return d, fmt.Errorf("kind: %q is not %s", d.Kind, kind)
	}
	if d.APIVersion != apiVersion {
		return d, fmt.Errorf("apiVersion: %q is not %s", d.APIVersion, apiVersion)
	}
	return d, unmarshal(text, &d)
}

func unmarshal(text []byte, into any) error {
	unknown, err := json.UnmarshalStrict(text, into)
	return first(err, first(unknown...))
}

// resolve takes the resources that extenders exempt from NodeResourcesFit.
func (g *givenProfile) resolve(gates release.Gates, ignored []string) (p Profile, err error) {
	if p.SchedulerName = ptr.Deref(g.SchedulerName, ""); p.SchedulerName == "" {
		return p, errors.New("schedulerName: is required")
	}
	if err := percentage("percentageOfNodesToScore", g.PercentageOfNodesToScore); err != nil {
		return p, err
	}
	if p.Plugins, p.Weights, err = g.Plugins.resolve(gates); err != nil {
		return p, fmt.Errorf("plugins.%w", err)
	}
	for _, given := range g.PluginConfig {
		if p.RawArgs == nil {
			p.RawArgs = map[string][]byte{}
		}
		p.RawArgs[given.Name] = given.Args
	}
	p.Args, err = resolveArgs(g.PluginConfig, gates, g.Plugins.builds(NodeResourcesFit, gates), ignored)
	return p, err
}

func first(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func percentage(field string, n int32) error {
	if n < 0 || n > 100 {
		return fmt.Errorf("%s: %d is outside 0 to 100", field, n)
	}
	return nil
}

// within puts the path of a field before an error that starts with a field inside it.
func within(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%s.%w", path, err)
	}
	return nil
}
