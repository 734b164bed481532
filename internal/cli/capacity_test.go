package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCapacityQuestions(t *testing.T) {
	var all strings.Builder
	for _, question := range []string{
		"room shop/checkout", "room -l disk=hdd shop/web-1", "room shop/cache",
		"scale-up -l disk", "scale-up -price east-1=3 -price west-1=2 east-1 west-1", "scale-up -limit 2 east-2",
		"removable", "removable -force -l disk=hdd",
		"scale-down", "scale-down -l disk=hdd", "outage", "outage -l disk=hdd", "outage topology.kubernetes.io/zone", "outage -l disk=hdd topology.kubernetes.io/zone",
	} {
		got := ask(question)
		require.Empty(t, got.Stderr, question)
		fmt.Fprintf(&all, "$ whatif %s\n%sexit %d\n\n", question, got.Stdout, got.Code)
		for line := range strings.Lines(ask("-o json " + question).Stdout) {
			require.Regexp(t, `^\{"kind":"\w+","name":"[^"]*","verdict":"(fits|unchecked|pending)",`, line)
		}
	}
	golden(t, "capacity", all.String())
}

func TestBadCapacityQuestions(t *testing.T) {
	for question, want := range map[string]string{
		"room checkout":                        "write NAMESPACE/NAME",
		"room -l disk=tape shop/checkout":      "no node matches",
		"scale-down north-1":                   "unknown node",
		"outage rack":                          "no node has the label",
		"outage -l disk rack":                  "has the label",
		"scale-up":                             "name the nodes",
		"scale-up -limit -1 east-1":            "negative",
		"scale-up -price east-1=free east-1":   "NAME=PRICE",
		"scale-up -price east-1=1 -l disk=hdd": `none for the node "east-2"`,
	} {
		got := ask(question)
		require.Equal(t, BadInput, got.Code, question)
		require.Contains(t, got.Stderr, want)
		require.Empty(t, got.Stdout)
	}
}
