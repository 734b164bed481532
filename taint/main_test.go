package taint_test

import (
	"testing"

	"github.com/podfit/podfit/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
