package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/config"
	"github.com/podfit/podfit/internal/release"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/rules/plugins"
	"github.com/podfit/podfit/internal/store"
)

// A Config is what a State is set up with. It is immutable.
type Config struct {
	Origin  Origin
	Plugins plugins.List
	// Profile is the default scheduler's, or else the first. It also answers for
	// the pods of schedulers that have none.
	Profile rule.Profile

	others  map[string]*rule.Profile // by scheduler name
	kubelet *rule.Profile            // for pods that name their node; nil if Profile will do
}

// ProfileOf returns the profile that answers for a pod.
func (c *Config) ProfileOf(p *rule.Pod) *rule.Profile {
	if p.Pinned != "" && c.kubelet != nil {
		return c.kubelet
	}
	if other := c.others[p.SchedulerName]; other != nil {
		return other
	}
	return &c.Profile
}

// A Setup collects the options of package fit, which may come in any order. The
// zero value is a scheduler of the newest release with no configuration. It is for
// one goroutine.
type Setup struct {
	Origin        Origin
	Gates         release.Gates
	File          []byte // a KubeSchedulerConfiguration, unless nil
	SchedulerName string // replaces that of the only profile, unless ""
	Plugins       plugins.List

	// These edit each profile: before it is compiled, and after.
	Args  []func(*config.Args)
	Edits []func(*rule.Profile)
}

// Build returns the configuration, which keeps nothing of the Setup.
func (s *Setup) Build() (*Config, error) {
	c, defaults := &Config{Origin: s.Origin, Plugins: s.Plugins}, config.Default(s.Gates)
	file := &config.Config{Profiles: []config.Profile{defaults}}
	if s.File != nil {
		var err error
		if file, err = config.Read(s.File, s.Gates); err != nil {
			return nil, fmt.Errorf("KubeSchedulerConfiguration: %w", err)
		}
		c.kubelet = s.compile(&defaults, &config.Config{}) // no scheduler has a say there
	}
	if s.SchedulerName != "" {
		if len(file.Profiles) > 1 {
			return nil, errors.New("WithSchedulerName: the configuration has several profiles, and names each")
		}
		file.Profiles[0].SchedulerName = s.SchedulerName
	}
	served := map[string]bool{}
	main := max(0, slices.IndexFunc(file.Profiles, func(p config.Profile) bool { return p.SchedulerName == corev1.DefaultSchedulerName }))
	for i := range file.Profiles {
		p := s.compile(&file.Profiles[i], file)
		served[p.SchedulerName], p.Served = true, served
		if i == main {
			c.Profile = *p
			continue
		}
		if c.others == nil {
			c.others = map[string]*rule.Profile{}
		}
		c.others[p.SchedulerName] = p
	}
	return c, nil
}

var defaultConfig, _ = new(Setup).Build() // only a file can be at fault

// Configure replaces the configuration. Call it while the journal is not open.
func (s *State) Configure(c *Config) error {
	return s.Write(func(st *store.Store) error {
		if old := s.config.Load(); old != nil || st.Words() > 0 {
			if err := samePlugins(s.Config().Plugins, c.Plugins); err != nil {
				return err
			}
		}
		if gates := c.Profile.Gates; gates != st.Gates { // releases charge some pods differently
			holdAll(st, false)
			st.Gates = gates
			holdAll(st, true)
		}
		s.config.Store(c)
		return nil
	})
}

func holdAll(s *store.Store, holds bool) {
	for id := range s.Pods().All() {
		hold(s, id, s.Spec(id), holds)
	}
}

// Config returns the configuration, for reading.
func (s *State) Config() *Config { return cmp.Or(s.config.Load(), defaultConfig) }
