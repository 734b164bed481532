// Package fit answers where a pod may run, and why not elsewhere, as
// kube-scheduler v1.37.2 does with its default profile when it looks at every
// node.
//
// Feed a [Cluster] with Set and Delete, [Compile] a pod, and ask: Filter for the
// feasible nodes, Rank for their scores too, Check for one node, or Explain for
// the reasons. Simulate gives a private copy to try changes on. Once their
// memory has grown to fit, Filter, Score, Rank and Check do not allocate.
//
// A pod never counts against itself: queries leave out the stored pod of the
// same namespace and name. An object without a UID is taken for a manifest, and
// gets the defaults that the API server would give it.
package fit

import (
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/index"
	"github.com/podfit/podfit/internal/match"
	"github.com/podfit/podfit/internal/owners"
	"github.com/podfit/podfit/internal/pool"
	"github.com/podfit/podfit/internal/rules/ports"
	"github.com/podfit/podfit/internal/rules/resources"
	"github.com/podfit/podfit/internal/rules/volumes"
)

// Errors that others wrap, for errors.Is.
var (
	// ErrUnsupportedKind means that placement does not read objects of this type.
	ErrUnsupportedKind = errors.New("unsupported kind")
	// ErrUnknownNode means that no node has the given name.
	ErrUnknownNode = errors.New("unknown node")
	// ErrStaleCheckpoint means that a checkpoint has been rolled past, or is
	// another Simulation's.
	ErrStaleCheckpoint = errors.New("stale checkpoint")
)

// A Cluster is an index of nodes, pods and the other objects that placement
// reads. It is safe for concurrent readers and writers, and must not be copied.
// The zero value is an empty cluster with the default profile.
type Cluster struct {
	state
}

// NewCluster returns an empty cluster.
func NewCluster(options ...Option) (*Cluster, error) {
	p := defaultProfile
	for i, option := range options {
		if option == nil {
			return nil, fmt.Errorf("option %d is nil", i)
		}
		if err := option(&p); err != nil {
			return nil, err
		}
	}
	return &Cluster{state{profile: &p}}, nil
}

// state is what a Cluster and a Simulation have in common.
type state struct {
	mu      sync.RWMutex
	profile *profile // nil for the default
	tables
	journal journal

	queries   pool.Pool[query]
	peakWords int          // the most slots that queries may have grown for
	labels    match.Labels // scratch for writes
}

type tables struct {
	index     index.Index
	resources resources.Table
	ports     ports.Table
	volumes   volumes.Table
	owners    owners.Table
	ledger    ledger
	uids      cow.Map[objectKey, uint64] // hashed, of all but pods
	nodeUIDs  cow.Vec[types.UID]         // by slot
	replicas  int                        // nameless pods placed so far
}

func (t *tables) fork() tables {
	return tables{
		t.index.Fork(), t.resources.Clone(), t.ports.Fork(), t.volumes.Fork(), t.owners.Fork(),
		t.ledger.fork(), t.uids.Fork(), t.nodeUIDs.Fork(), t.replicas,
	}
}
