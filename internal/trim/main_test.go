package trim

import (
	"testing"

	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
