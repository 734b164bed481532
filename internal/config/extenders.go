package config

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/rules/resources"
)

// An Extender is a web service that the scheduler consults. It is plain data.
type Extender struct {
	URLPrefix        string            `json:"urlPrefix"`
	FilterVerb       string            `json:"filterVerb"`
	PreemptVerb      string            `json:"preemptVerb"`
	PrioritizeVerb   string            `json:"prioritizeVerb"`
	BindVerb         string            `json:"bindVerb"`
	Weight           int64             `json:"weight"`
	EnableHTTPS      bool              `json:"enableHTTPS"`
	TLSConfig        tlsConfig         `json:"tlsConfig"`
	HTTPTimeout      *string           `json:"httpTimeout"`
	NodeCacheCapable bool              `json:"nodeCacheCapable"`
	ManagedResources []managedResource `json:"managedResources"`
	Ignorable        bool              `json:"ignorable"`
}

type tlsConfig struct {
	Insecure   bool   `json:"insecure"`
	ServerName string `json:"serverName"`
	CertFile   string `json:"certFile"`
	KeyFile    string `json:"keyFile"`
	CAFile     string `json:"caFile"`
	CertData   string `json:"certData"`
	KeyData    string `json:"keyData"`
	CAData     string `json:"caData"`
}

type managedResource struct {
	Name               corev1.ResourceName `json:"name"`
	IgnoredByScheduler bool                `json:"ignoredByScheduler"`
}

// Concerns reports whether the scheduler asks the extender about a pod, given
// which resources its containers name. It mirrors HTTPExtender.IsInterested.
func (e *Extender) Concerns(names func(corev1.ResourceName) bool) bool {
	return len(e.ManagedResources) == 0 ||
		slices.ContainsFunc(e.ManagedResources, func(r managedResource) bool { return names(r.Name) })
}

// checkExtenders returns the resources that the extenders exempt from NodeResourcesFit.
func checkExtenders(extenders []Extender) (ignored []string, err error) {
	binds, managed := false, sets.New[corev1.ResourceName]()
	for i, e := range extenders {
		_, err := duration("httpTimeout", e.HTTPTimeout, 0)
		switch {
		case e.PrioritizeVerb != "" && e.Weight <= 0:
			err = fmt.Errorf("weight: %d is not positive", e.Weight)
		case e.BindVerb != "" && binds:
			err = fmt.Errorf("bindVerb: %q is set, and an earlier extender binds too", e.BindVerb)
		}
		binds = binds || e.BindVerb != ""
		for j, r := range e.ManagedResources {
			switch {
			case err != nil:
			case !resources.IsExtended(r.Name):
				err = fmt.Errorf("managedResources[%d].name: %q is not an extended resource", j, r.Name)
			case managed.Has(r.Name):
				err = fmt.Errorf("managedResources[%d].name: %q is repeated", j, r.Name)
			case r.IgnoredByScheduler:
				ignored = append(ignored, string(r.Name))
			}
			managed.Insert(r.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("extenders[%d].%w", i, err)
		}
	}
	return ignored, nil
}
