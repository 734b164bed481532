package engine

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An Origin is fit.Origin. It is a plain value.
type Origin uint8

// The origins.
const (
	ByUID Origin = iota
	Stored
	Manifest
)

// IsManifest reports whether an object has yet to pass the API server. Nothing else
// decides that.
func (o Origin) IsManifest(object metav1.Object) bool {
	return o == Manifest || o == ByUID && object.GetUID() == ""
}

// Check returns an error unless o is one of the constants.
func (o Origin) Check() error {
	if o > Manifest {
		return fmt.Errorf("unknown origin %d", o)
	}
	return nil
}
