package config

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/utils/ptr"
)

// process holds the settings of the scheduler's process. They have no bearing
// on placement, but a bad one keeps it from starting.
type process struct {
	Parallelism               *int32 `json:"parallelism"`
	EnableProfiling           bool   `json:"enableProfiling"`
	EnableContentionProfiling bool   `json:"enableContentionProfiling"`
	PodInitialBackoffSeconds  *int64 `json:"podInitialBackoffSeconds"`
	PodMaxBackoffSeconds      *int64 `json:"podMaxBackoffSeconds"`
	DelayCacheUntilActive     bool   `json:"delayCacheUntilActive"`

	LeaderElection   leaderElection `json:"leaderElection"`
	ClientConnection struct {
		Kubeconfig         string  `json:"kubeconfig"`
		AcceptContentTypes string  `json:"acceptContentTypes"`
		ContentType        string  `json:"contentType"`
		QPS                float32 `json:"qps"`
		Burst              int32   `json:"burst"`
	} `json:"clientConnection"`
}

func (p *process) check() error {
	initial, longest := ptr.Deref(p.PodInitialBackoffSeconds, 1), ptr.Deref(p.PodMaxBackoffSeconds, 10)
	switch {
	case ptr.Deref(p.Parallelism, 1) <= 0:
		return fmt.Errorf("parallelism: %d is not positive", *p.Parallelism)
	case initial <= 0:
		return fmt.Errorf("podInitialBackoffSeconds: %d is not positive", initial)
	case longest < initial:
		return fmt.Errorf("podMaxBackoffSeconds: %d is less than podInitialBackoffSeconds", longest)
	case p.ClientConnection.Burst < 0:
		return fmt.Errorf("clientConnection.burst: %d is negative", p.ClientConnection.Burst)
	}
	return within("leaderElection", p.LeaderElection.check())
}

type leaderElection struct {
	LeaderElect       *bool   `json:"leaderElect"`
	LeaseDuration     *string `json:"leaseDuration"`
	RenewDeadline     *string `json:"renewDeadline"`
	RetryPeriod       *string `json:"retryPeriod"`
	ResourceLock      string  `json:"resourceLock"`
	ResourceName      string  `json:"resourceName"`
	ResourceNamespace string  `json:"resourceNamespace"`
}

func (l *leaderElection) check() error {
	lease, leaseErr := duration("leaseDuration", l.LeaseDuration, 0)
	renew, renewErr := duration("renewDeadline", l.RenewDeadline, 0)
	retry, retryErr := duration("retryPeriod", l.RetryPeriod, 0)
	if err := first(leaseErr, renewErr, retryErr); err != nil || !ptr.Deref(l.LeaderElect, true) {
		return err
	}
	lease, renew = cmp.Or(lease, 15*time.Second), cmp.Or(renew, 10*time.Second)
	switch {
	case renew < 0:
		return fmt.Errorf("renewDeadline: %s is negative", renew)
	case retry < 0:
		return fmt.Errorf("retryPeriod: %s is negative", retry)
	case lease <= renew:
		return fmt.Errorf("leaseDuration: %s is not longer than renewDeadline", lease)
	case cmp.Or(l.ResourceLock, "leases") != "leases":
		return fmt.Errorf("resourceLock: %q is not leases", l.ResourceLock)
	}
	return nil
}

// duration parses a field by hand, since metav1.Duration's errors name none.
func duration(field string, text *string, unset time.Duration) (time.Duration, error) {
	if text == nil {
		return unset, nil
	}
	d, err := time.ParseDuration(*text)
	if err != nil {
		return 0, fmt.Errorf("%s: %q is not a duration, such as 10s", field, *text)
	}
	return d, nil
}
