package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// An envelope is all that a list may hold. A misspelt "items" must not pass
// for an empty list.
type envelope struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage `json:"metadata"`
	Items           []struct{}      `json:"items"`
}

// decode returns nil for a list, and for a kind to skip.
func (o *rawObject) decode() (runtime.Object, error) {
	k, kindErr := lookUp(o.Kind, o.APIVersion)
	if o.JSON[0] != '{' && (k != nil || kindErr != nil) {
		return nil, fmt.Errorf("expected a Kubernetes object, found %s", excerpt(o.JSON))
	}
	switch {
	case k == nil:
		// Broken syntax could hide other objects in one that is skipped.
		if err := o.checkSkipped(); err != nil {
			return nil, err
		}
		return nil, kindErr
	case k.create == nil:
		_, strict, err := unmarshal(o.JSON, func() *envelope { return new(envelope) })
		return nil, refusal(strict, err)
	}
	object, strict, err := unmarshal(o.JSON, k.create)
	if object.GetUID() != "" {
		strict = slices.DeleteFunc(strict, unknownField)
	}
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(k.apiVersion, k.name))
	return object, refusal(strict, err)
}

func (o *rawObject) checkSkipped() error {
	if o.JSON[0] != '{' {
		_, _, err := unmarshal(o.JSON, func() *json.RawMessage { return new(json.RawMessage) })
		return err
	}
	_, strict, err := unmarshal(o.JSON, func() *metav1.TypeMeta { return new(metav1.TypeMeta) })
	return refusal(slices.DeleteFunc(strict, unknownField), err)
}

// unmarshal decodes as the API server does. Unknown and repeated fields come
// back in strict.
func unmarshal[T any](text []byte, create func() T) (value T, strict []error, err error) {
	try := func(part []byte) error {
		part, _ = spoilExponents(part)
		return kjson.UnmarshalCaseSensitivePreserveInts(part, create())
	}
	value = create()
	if _, risky := spoilExponents(text); risky && json.Valid(text) {
		err = try(text)
	}
	if err == nil {
		if strict, err = kjson.UnmarshalStrict(text, value); err == nil {
			return value, strict, nil
		}
	}
	if syntax, offset := kjson.SyntaxErrorOffset(err); syntax {
		const before = 30
		return value, nil, fmt.Errorf("invalid JSON: %w, near %s", err, excerpt(text[max(0, offset-before):]))
	}
	return value, nil, locate(text, err, try)
}

func unknownField(err error) bool {
	return strings.HasPrefix(err.Error(), "unknown field")
}

func refusal(strict []error, err error) error {
	if len(strict) == 0 {
		return err
	}
	texts := make([]string, len(strict))
	for i, e := range strict {
		texts[i] = e.Error()
	}
	return errors.New(strings.Join(texts, "; "))
}

// blame says which object an error is about, as far as that can be read.
func (o *rawObject) blame(err error) error {
	var named struct {
		Metadata struct{ Namespace, Name string }
	}
	_ = json.Unmarshal(o.JSON, &named) // the fault may be in these very fields
	name := named.Metadata.Name
	if name != "" && named.Metadata.Namespace != "" {
		name = named.Metadata.Namespace + "/" + name
	}
	what := excerpt([]byte(o.Kind))
	switch {
	case name != "":
		what += " " + strconv.Quote(name)
	case o.Item > 0:
		what += fmt.Sprintf(" items[%d]", o.Item-1)
	case what == "":
		return &lineError{line: o.Line, err: err}
	}
	return errorAt(o.Line, "%s: %w", strings.TrimPrefix(what, " "), err)
}
