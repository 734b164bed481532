package taint_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain seeds the property tests, unless the command line gives a seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
