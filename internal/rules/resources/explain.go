package resources

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/podfit/podfit/internal/bitset"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/text"
)

func explain(s *rule.Survey) {
	t, own := table.In(s.Store), ownOf(s.Store, s.Self)
	for amount := range demandOf(&s.Pod.Spec).Wanted.Amounts {
		if amount.Value = enforced(s.Query, amount); amount.Value > 0 {
			s.RecordRejected(s.Candidates, func(nodes bitset.Set) { filterAmount(s.Query, nodes, amount, &own) }, func() rule.Finding {
				return shortage(s, amount, t.Snapshot(amount.Name, &own))
			})
		}
	}
}

func shortage(s *rule.Survey, amount Amount, stocks Snapshot) rule.Finding {
	f := rule.Finding{
		Reason: reason(amount.Name), Needs: "room for one more pod",
		Detail:       func(slot int, f *rule.Failure) { setShortfall(f, amount, stocks.Stock(slot)) },
		Alike:        func(a, b int) bool { return stocks.Stock(a) == stocks.Stock(b) },
		ResolvableOn: func(slot int) bool { return resolvable(amount, stocks.Stock(slot).Allocatable) },
	}
	l := lack{amount, stocks}
	if f.Advice = l.advice(s); amount.Name != corev1.ResourcePods {
		f.Needs, f.Field = l.of(amount.Value), "spec.containers[*].resources.requests["+string(amount.Name)+"]"
		f.Cure = l.offerLess(s, f.Field)
	}
	return f
}

func setShortfall(f *rule.Failure, request Amount, stock Stock) {
	quantity := func(n int64) resource.Quantity { return Amount{request.Name, n}.Quantity() }
	s := &rule.Shortfall{
		Name: request.Name, Requested: request.Quantity(),
		Allocatable: quantity(stock.Allocatable), Used: quantity(stock.Used), Short: request.Quantity(),
	}
	s.Short.Sub(quantity(stock.Allocatable - stock.Used))
	f.Resource = s

	switch {
	case !stock.Offered:
		f.Found = fmt.Sprintf("no %s in status.allocatable", request.Name)
	case request.Name == corev1.ResourcePods:
		f.Found = fmt.Sprintf("%d of %d pods", stock.Used, stock.Allocatable)
	default:
		f.Found = fmt.Sprintf("%s free of %s", text.Size(quantity(stock.Free())), text.Size(s.Allocatable))
	}
}
