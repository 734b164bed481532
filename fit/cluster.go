// Package fit answers where a pod may run, and why not elsewhere, as
// kube-scheduler does when it looks at every node. That is v1.37.3 with its
// default profile, unless [WithRelease] or [WithConfig] say otherwise.
//
// Feed a [Cluster] with Set and Delete, [Compile] a pod, and ask: Filter for the
// feasible nodes, Rank for their scores too, Check for one node, or Explain for
// the reasons. Simulate gives a private copy to try changes on. Once their
// memory has grown to fit, Filter, Score, Rank and Check do not allocate.
//
// A pod never counts against itself: queries leave out the stored pod of the
// same namespace and name. An object without a UID is taken for a manifest, and
// gets the defaults that the API server would give it; see [Origin].
package fit

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/engine"
	"github.com/podfit/podfit/internal/opaque"
)

// Errors that others wrap, for errors.Is.
var (
	// ErrUnsupportedKind means that placement does not read objects of this type.
	ErrUnsupportedKind = errUnsupportedKind
	// ErrUnknownNode means that no node has the given name.
	ErrUnknownNode = errUnknownNode
	// ErrStaleCheckpoint means that a checkpoint has been released or rolled past,
	// or is another Simulation's.
	ErrStaleCheckpoint = errStaleCheckpoint
)

// These keep the engine out of the documentation.
var errUnsupportedKind, errUnknownNode, errStaleCheckpoint = engine.ErrUnsupportedKind, engine.ErrUnknownNode, engine.ErrStaleCheckpoint

// A Cluster is an index of nodes, pods and the other objects that placement
// reads. It is safe for concurrent readers and writers, and must not be copied.
// The zero value is an empty cluster with the default profile.
type Cluster struct {
	state
}

// NewCluster returns an empty cluster.
func NewCluster(options ...Option) (*Cluster, error) {
	c := new(Cluster)
	if err := c.Configure(options...); err != nil {
		return nil, err
	}
	return c, nil
}

// Configure replaces all the cluster's options and keeps its objects, for a caller
// who learns the scheduler's release or configuration late. Its plugins must stay the
// same. Simulations keep the options that they had. On an error nothing changes.
func (c *Cluster) Configure(options ...Option) error {
	var setup engine.Setup
	for i, option := range options {
		if option == nil {
			return fmt.Errorf("option %d is nil", i)
		}
		if err := option.apply(&setup); err != nil {
			return err
		}
	}
	config, err := setup.Build()
	if err != nil {
		return err
	}
	return c.engine().Configure(config)
}

// state is what a Cluster and a Simulation have in common.
type state struct{ stateBox }

type stateBox = opaque.Box[engine.State]

func (s *state) engine() *engine.State { return opaque.In(&s.stateBox) }

// Set adds or updates a Node, Pod, Namespace, Service, ReplicationController,
// ReplicaSet, StatefulSet, PersistentVolume, PersistentVolumeClaim, StorageClass,
// CSINode, CSIDriver, CSIStorageCapacity, VolumeAttachment, PodDisruptionBudget,
// DeviceClass, or one of the kinds below. Any other
// type gives ErrUnsupportedKind. Objects may come in any order, and for one
// object the last call wins. Setting a pod that is finished or has no node
// takes it off its node. A stored pod that is pending is kept until Delete: it holds
// room on its nominated node, and package whatif reads it. Set keeps no reference to
// the object, and on an error changes nothing.
//
// Admission reads LimitRanges, PriorityClasses and RuntimeClasses. Package whatif
// also reads ResourceQuotas, Deployments, DaemonSets and Jobs.
func (s *state) Set(object runtime.Object) error { return s.engine().Set(object) }

// Delete removes an object. It reads only the type, namespace, name and UID,
// and does nothing if the object is unknown or is stored with another UID. An
// empty UID matches any. The pods of a deleted node count again if it returns.
func (s *state) Delete(object runtime.Object) error { return s.engine().Delete(object) }

// Has reports whether an object of this type, namespace and name is stored. Of
// pods, only those that are bound and not finished are.
func (s *state) Has(object runtime.Object) bool { return s.engine().Has(object) }
