package selector_test

import (
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/selector"
)

func ExampleCompile() {
	web, err := selector.Compile(&metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(web.Matches(map[string]string{"app": "web", "tier": "front"}))
	fmt.Println(web.Matches(map[string]string{"app": "db"}))
	// Output:
	// true
	// false
}

// Could two disruption budgets claim the same pod?
func ExampleSelector_Overlap_conflictingBudgets() {
	stable, _ := selector.Parse("app=web,track!=canary")
	front, _ := selector.Parse("tier=front")
	fmt.Println(stable.Overlap(front))
	// Output: map[app:web tier:front] true
}

func ExampleSelector_Covers_redundantPolicy() {
	broad, _ := selector.Parse("app in (web,api)")
	narrow, _ := selector.Parse("app=web,tier=front")
	fmt.Println(broad.Covers(narrow), narrow.Covers(broad))
	// Output: true false
}

func ExampleSelector_MatchesPartial_emptyNodeGroup() {
	group := selector.Partial{Labels: map[string]string{"disk": "ssd"}, Absent: []string{"gpu"}}
	for _, text := range []string{"disk=ssd", "gpu", "zone=a"} {
		s, _ := selector.Parse(text)
		fmt.Println(text, s.MatchesPartial(group))
	}
	// Output:
	// disk=ssd yes
	// gpu no
	// zone=a maybe
}

func ExampleIndex_servicesAndPods() {
	var index selector.Index[string, string]
	web := map[string]string{"app": "web"}
	index.SetObject("web-0", web)
	index.SetObject("db-0", map[string]string{"app": "db"})
	index.SetSelector("storefront", selector.FromMap(web))

	fmt.Println("pods:", index.AppendObjects(nil, selector.FromMap(web)))
	fmt.Println("services:", index.AppendSelectors(nil, selector.NewLabels(web)))
	// Output:
	// pods: [web-0]
	// services: [storefront]
}
