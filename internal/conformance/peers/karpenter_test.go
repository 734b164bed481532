package peers

import (
	"math"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	fakeclient "sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpenter "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/fake"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/test"

	"github.com/podfit/podfit/fit/whatif"
)

func init() { log.SetLogger(logr.Discard()) }

// solve returns Karpenter's new nodes. Its time includes reading the pods' rules,
// as podfit's does.
func solve(b *testing.B, types []*cloudprovider.InstanceType, zones int, pods []*corev1.Pod) (claims []*scheduling.NodeClaim, o outcome) {
	pool := test.NodePool()
	pool.Spec.Limits = nil
	in := karpenter.NodeSelectorRequirementWithMinValues{Key: zone, Operator: corev1.NodeSelectorOpIn}
	for i := range zones {
		in.Values = append(in.Values, zoneName(i))
	}
	pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements, in)
	pools, offers := []*karpenter.NodePool{pool}, map[string][]*cloudprovider.InstanceType{pool.Name: types}
	ctx, client := options.ToContext(b.Context(), test.Options()), fakeclient.NewFakeClient()
	cluster := state.NewCluster(clock.RealClock{}, client, fake.NewCloudProvider())
	o.time = cpuTime(b, func() {
		topology, err := scheduling.NewTopology(ctx, client, cluster, nil, pools, offers, pods)
		require.NoError(b, err)
		results, err := scheduling.NewScheduler(ctx, client, pools, cluster, nil, topology, offers, nil,
			events.NewRecorder(&record.FakeRecorder{}), clock.RealClock{}, nil, nil, nil, nil).Solve(ctx, slices.Clone(pods))
		require.NoError(b, err)
		require.Empty(b, results.PodErrors)
		claims = results.NewNodeClaims
	})
	return claims, o
}

// groupsOf has a node group for each instance type in each zone.
func groupsOf(types []*cloudprovider.InstanceType, zones int, priced bool) (groups []whatif.NodeGroup) {
	for _, t := range types {
		for z := range zones {
			group := whatif.NodeGroup{Template: newNode(t.Name+"-"+zoneName(z), z, 0, 0, 0)}
			group.Template.Labels[corev1.LabelInstanceTypeStable] = t.Name
			group.Template.Status = corev1.NodeStatus{Capacity: t.Capacity, Allocatable: t.Allocatable()}
			if priced {
				group.Cost = t.Offerings.Cheapest().Price
			}
			groups = append(groups, group)
		}
	}
	return groups
}

func BenchmarkKarpenter(b *testing.B) {
	types := fake.InstanceTypes(400) // the nth has n cores, 2n GiB and room for 10n pods
	for _, zones := range []int{1, 3} {
		where := map[int]string{1: "one-zone", 3: "three-zones"}[zones]
		eachSeed(b, "one-type/"+where, func(b *testing.B, seed uint64) {
			pods, one := diverse(random(seed)), types[15:16]
			ours := estimate(b, nil, groupsOf(one, zones, false), whatif.Demands(pods...))
			claims, theirs := solve(b, one, zones, pods)
			theirs.amount = float64(len(claims))
			report(b, "nodes", ours, theirs)
		})
		eachSeed(b, "400-types/"+where, func(b *testing.B, seed uint64) {
			pods := diverse(random(seed))
			ours := estimate(b, nil, groupsOf(types, zones, true), whatif.Demands(pods...))
			claims, theirs := solve(b, types, zones, pods)
			for _, claim := range claims {
				price := math.Inf(1)
				for _, t := range claim.InstanceTypeOptions {
					price = min(price, t.Offerings.Cheapest().Price)
				}
				theirs.amount += price
			}
			report(b, "cost", ours, theirs)
		})
	}
}
