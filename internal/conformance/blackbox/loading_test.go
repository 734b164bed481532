package blackbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/podfit/podfit/internal/testing/answer"
	"github.com/podfit/podfit/internal/testing/cycle"
	"github.com/podfit/podfit/internal/testing/gen"
)

func loadsAsTheSchedulerDoes(t *rapid.T) {
	for range 5 {
		r := ask(t, cycle.Request{Config: gen.FaultyConfig().Draw(t, "config")})
		require.NoError(t, answer.VerifyLoading(r), r.Request.Config)
		if r.Response.Refusal == "" {
			counts["configurations loaded"]++
		} else {
			counts["configurations refused"]++
		}
	}
}

func TestConfigurationsLoadAsTheSchedulersDo(t *testing.T) { rapid.Check(t, loadsAsTheSchedulerDoes) }

func FuzzConfigurationsLoadAsTheSchedulersDo(f *testing.F) { gen.Fuzz(f, loadsAsTheSchedulerDoes) }
