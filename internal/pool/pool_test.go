package pool_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/podfit/podfit/internal/pool"
	"github.com/podfit/podfit/internal/testing/testkit"
)

func TestPoolLendsEachValueOnceAndKeepsIt(t *testing.T) {
	var p pool.Pool[int]
	first := p.Get()
	p.Put(first)
	runtime.GC()
	runtime.GC()
	require.Same(t, first, p.Get())
	require.NotSame(t, first, p.Get())
	p.Put(first)
	testkit.NoAllocs(t, "Get and Put", func() bool {
		v := p.Get()
		p.Put(v)
		return v == first
	})
	p.Drop()
	require.NotSame(t, first, p.Get())
}
