package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// verdicts returns "name verdict" for each line of JSON.
func verdicts(t *testing.T, got outcome) (list []string) {
	require.NotEqual(t, BadInput, got.Code, got.Stderr)
	for line := range strings.Lines(got.Stdout) {
		var h heading
		require.NoError(t, json.Unmarshal([]byte(line), &h))
		start, _ := json.Marshal(h)
		require.True(t, strings.HasPrefix(line, strings.TrimSuffix(string(start), "}")), line)
		list = append(list, h.Name+" "+h.Verdict)
	}
	return list
}

// The situations are model-written, most of them after public reports.
func TestSituations(t *testing.T) {
	for _, c := range []struct {
		file, question string
		verdicts       string
		firstLine      string
		also, never    string
	}{
		{"allowed-topologies", "", "default/queue-0 pending", "zone=c, where class zone-c-only makes volumes", "add a node like a-1 in zone c", "do without"},
		{"bin-packing-profile", "", "default/task-1 fits", "fits 2 of 2", "Best first:\n    busy-1", ""},
		{"cronjob", "", "default/c pending", "needs 99 of cpu", "", ""},
		{"daemon-too-many-pods", "", "default/warmer-1 pending", "small-1 is at its limit of 4 pods", "", "remove"},
		{"max-volume-count", "", "default/shard-4 pending", "2 attached, of a limit of 2", "2 node(s) exceed max volume count", "do without"},
		{"nodes-not-ready", "", "default/dns-1 pending", "not ready (KubeletNotReady: the network plugin is not initialised)", "", "add the toleration"},
		{"nominated-holds-room", "-pod default/small-1", "default/small-1 pending", "held for default/urgent-1", "1 Insufficient cpu", ""},
		{"one-absurd-pod", "", "default/wait fits,default/typo pending", "fits 3 of 3", "requests[memory]: 10E is beyond", ""},
		{"pinned-other-os", "", "default/w pending", "the kubelet refuses the pod", "", ""},
		{"preempts-filler", "", "default/checkout preempts", "room for 2 of 2 replicas, after evicting default/filler-1", "", ""},
		{"quota-exceeded", "", "default/render pending", `room for 2 of 3 replicas: the ResourceQuota "team"`, "", ""},
		{"reapplied-claim", "", "default/p fits", "fits 1 of 1", "", ""},
		{"repeated-label", "", "default/p fits", "fits 1 of 1", "", ""},
		{"rollout-surge-gpu", "", "default/model pending", "the rollout never ends", "set maxUnavailable: 1", "request "},
		{"selector-of-another-owner", "", "default/other pending", "room for 0 of 1", "", ""},

		{"daemon-template-affinity", "label a pool-", "a pending", "in breach of a rule: 1", "default/agent-abcde  a     NodeAffinity  evict it", ""},
		{"limitrange-daemon", "scale-up n-1", "n-1 pending", "With 0 more nodes", "", ""},
		{"max-volume-count", "drain n-1", "n-1 pending", "of a limit of 2", "", "uncordon"},
		{"pdb-blocks-drain", "drain n-1", "n-1 pending", `"gateway" allows no eviction`, "", ""},
		{"pdb-blocks-drain", "drain n-1 -disable-eviction", "n-1 fits", "can be drained", "", ""},
		{"static-pod-on-new-node", "scale-up a", "a pending", "With 0 more nodes", "", ""},
		{"terminating-stateful-pod", "drain a", "a pending", "default/db-0 is stuck: it needs 3 of cpu", "", "uncordon"},
	} {
		t.Run(c.file+" "+c.question, func(t *testing.T) {
			path, program := "testdata/situations/"+c.file+".yaml", ExplainMain
			if _, err := os.Stat(path); err != nil {
				path = "../../fit/whatif/testdata/" + c.file + ".yaml"
			}
			if c.question != "" && c.question[0] != '-' {
				program = WhatifMain
			}
			args := append(strings.Fields(c.question), "-f", path, "-fail")
			require.Equal(t, c.verdicts, strings.Join(verdicts(t, run(program, "", append(args, "-o", "json")...)), ","))

			got := run(program, "", args...)
			require.Equal(t, strings.Contains(c.verdicts, pending), got.Code == No)
			first, _, _ := strings.Cut(got.Stdout, "\n")
			require.Contains(t, first, c.firstLine)
			require.Contains(t, got.Stdout, c.also)
			if c.never != "" {
				require.NotContains(t, got.Stdout, c.never)
			}
		})
	}
}
