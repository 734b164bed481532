// Package testkit holds the checks that the tests of several packages share.
package testkit

import (
	"flag"
	"log"
	"reflect"
	"runtime"
	"testing"
)

// Main runs a package's tests with seeded properties, unless the command line
// gives a seed.
func Main(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// NoAllocs runs a subtest that fails if op allocates once warm, or reports that
// it did not succeed. It counts many calls as one, so that a rare allocation is
// not rounded away.
func NoAllocs(t *testing.T, name string, op func() bool) {
	t.Run(name, func(t *testing.T) {
		succeeded := true
		allocations := testing.AllocsPerRun(2, func() {
			for range 10 {
				succeeded = op() && succeeded
			}
		})
		if allocations != 0 || !succeeded {
			t.Errorf("%v allocations in 10 calls; succeeded: %v", allocations, succeeded)
		}
	})
}

// LiveHeap returns the bytes that survive a collection.
func LiveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first leaves what pools and finalizers hold
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Scribble overwrites the exported strings, numbers, flags and maps that v points to,
// which exposes code that has kept them.
func Scribble(v any) { scribble(reflect.ValueOf(v)) }

func scribble(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.IsValid() || !v.CanInterface():
	case kind == reflect.Pointer:
		scribble(v.Elem())
	case kind == reflect.Map:
		v.Clear()
	case kind == reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			scribble(field)
		}
	case kind == reflect.String && v.CanSet():
		v.SetString("scribbled")
	case kind == reflect.Bool && v.CanSet():
		v.SetBool(!v.Bool())
	case v.CanInt() && v.CanSet():
		v.SetInt(77)
	}
}
