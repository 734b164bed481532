package manifest

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/podfit/podfit/internal/kinds"
	"github.com/podfit/podfit/internal/trim"
)

// decoded is what comes of an item.
type decoded struct {
	object      runtime.Object // nil for a list, and for a kind to skip
	remark, err error
}

// An envelope is all that a list may hold. A misspelt "items" must not pass for
// an empty list.
type envelope struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        jsontext.Value `json:"metadata"`
	Items           []struct{}     `json:"items"`
}

var (
	errKustomization = errors.New("a kustomization is not rendered; for that, pipe in the output of kubectl kustomize")
	podTemplate      = regexp.MustCompile(`"containers"\s*:\s*\[|"workloadRef"\s*:`)
)

func (it *item) decode() error {
	k, isList, err := lookUp(it.kind, it.apiVersion)
	switch {
	case it.json[0] != '{' && (k != nil || isList || err != nil):
		return fmt.Errorf("expected a Kubernetes object, found %s", excerpt(string(it.json)))
	case it.json[0] != '{':
		return nil
	case isList:
		return it.unmarshal(new(envelope), json.RejectUnknownMembers(true))
	case k != nil:
		return it.decodeAs(k)
	}
	if err = cmp.Or(it.unmarshal(new(metav1.TypeMeta)), err); err != nil {
		return err
	} else if it.kind == "Kustomization" && !strings.Contains(it.apiVersion, "fluxcd") {
		it.remark = errKustomization
	} else if it.kind == "KubeSchedulerConfiguration" || podTemplate.Match(it.json) {
		object := new(unstructured.Unstructured)
		it.object, err = object, kjson.UnmarshalCaseSensitivePreserveInts(it.json, &object.Object)
		object.SetKind(it.kind)
		object.SetAPIVersion(it.apiVersion)
	}
	return err
}

func (it *item) decodeAs(k *kinds.Kind) error {
	object := k.New()
	err := it.unmarshal(object, json.WithUnmarshalers(quantities))
	if err != nil && it.metadata().UID != "" { // the cluster took it, so only what is read has to make sense
		object = k.New()
		err = it.unmarshal(object, json.WithUnmarshalers(json.JoinUnmarshalers(skipUnread(k), quantities)))
	}
	object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	if driver, ok := object.(*storagev1.CSIDriver); ok {
		it.keepRequired(driver)
	}
	if it.object = object; err != nil || object.GetUID() != "" {
		return err
	}

	// Unlike the other decoder, the API server's lists every unknown field.
	const mostListed = 100
	unknown, err := kjson.UnmarshalStrict(it.json, k.New(), kjson.DisallowUnknownFields)
	var faults, newer []string
	for _, e := range unknown {
		if field := kjson.FieldError(nil); len(unknown) < mostListed && errors.As(e, &field) && !mayBeRule(k.Fields, field.FieldPath()) {
			newer = append(newer, e.Error())
		} else {
			faults = append(faults, e.Error())
		}
	}
	if faults != nil {
		return errors.New(strings.Join(faults, "; "))
	} else if newer != nil {
		it.remark = errors.New("ignored " + strings.Join(newer, "; "))
	}
	return err
}

// keepRequired saves a field that changes answers, and that this build's k8s.io/api may lack.
func (it *item) keepRequired(driver *storagev1.CSIDriver) {
	var newer struct {
		Spec struct {
			Required bool `json:"preventPodSchedulingIfMissing"`
		} `json:"spec"`
	}
	_, known := reflect.TypeOf(driver.Spec).FieldByName("PreventPodSchedulingIfMissing")
	if !known && json.Unmarshal(it.json, &newer) == nil && newer.Spec.Required {
		metav1.SetMetaDataAnnotation(&driver.ObjectMeta, trim.DriverRequired, "true")
	}
}

// Arithmetic on a quantity such as 1e-999999999 takes hours, beginning with its parsing.
var vastExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)

var quantities = json.UnmarshalFunc(func(value []byte, q *resource.Quantity) error {
	if vastExponent.Match(value) {
		return resource.ErrNumeric
	}
	return q.UnmarshalJSON(value)
})

func skipUnread(k *kinds.Kind) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ any) error {
		if kind, length := d.StackIndex(d.StackDepth()); kind == '{' && length%2 == 1 { // at a member's value
			if _, read := follow(k.Fields, slices.Collect(d.StackPointer().Tokens())); !read {
				return d.SkipValue()
			}
		}
		return errors.ErrUnsupported // which leaves the value to the decoder
	})
}

// unmarshal speaks of the input where the decoder speaks of Go types.
func (it *item) unmarshal(into any, options ...json.Options) error {
	err := json.Unmarshal(it.json, into, options...)
	if e := (*jsontext.SyntacticError)(nil); errors.As(err, &e) && errors.Is(e, jsontext.ErrDuplicateName) {
		return fmt.Errorf("duplicate field %q", fieldPath(e.JSONPointer))
	}
	var e *json.SemanticError
	if !errors.As(err, &e) {
		return err
	}
	value, _ := jsontext.NewDecoder(strings.NewReader(string(it.json[e.ByteOffset:]))).ReadValue()
	_ = value.Compact()
	path, found, want := fieldPath(e.JSONPointer), excerpt(string(value)), ""
	switch kind := e.GoType.Kind(); {
	case errors.Is(e, json.ErrUnknownName):
		return fmt.Errorf("unknown field %q", path)
	case e.GoType == reflect.TypeFor[resource.Quantity]() || e.GoType == reflect.TypeFor[*resource.Quantity]():
		return fmt.Errorf("%s: %s is not a quantity such as 2, 500m or 4Gi", path, found)
	case kind == reflect.String && value.Kind() != '[' && value.Kind() != '{':
		return fmt.Errorf("%s: expected a string, found %s; put it in quotes", path, found)
	case kind >= reflect.Int && kind <= reflect.Float64:
		want = "a number (" + kind.String() + ")"
	case e.Err != nil:
		return fmt.Errorf("%s: %s: %w", path, found, e.Err)
	default:
		want = cmp.Or(map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list"}[kind], "a map")
	}
	return fmt.Errorf("%s: expected %s, found %s", path, want, found)
}

// fieldPath turns "/spec/containers/0" into "spec.containers[0]".
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for name := range pointer.Tokens() {
		if isIndex(name) {
			path.WriteString("[" + name + "]")
		} else {
			path.WriteString("." + name)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

type metadata struct{ Namespace, Name, UID string }

// metadata reads what it can, as the fault may be in these very fields.
func (it *item) metadata() metadata {
	var object struct {
		Metadata struct{ Namespace, Name, UID jsontext.Value }
	}
	_ = json.Unmarshal(it.json, &object, json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true))
	return metadata{unquote(object.Metadata.Namespace), unquote(object.Metadata.Name), unquote(object.Metadata.UID)}
}

// stray reports whether an item looks like no Kubernetes object, even a faulty one.
func (it *item) stray() bool {
	return !it.typed() && (it.kind+it.apiVersion == "" || it.metadata().Name == "")
}

// blame says which object an error is about.
func (it *item) blame(err error) error {
	what, m := excerpt(it.kind), it.metadata()
	switch {
	case m.Name != "":
		what += fmt.Sprintf(" %q", strings.TrimPrefix(m.Namespace+"/"+m.Name, "/"))
	case it.index > 0:
		what += fmt.Sprintf(" items[%d]", it.index-1)
	case what == "":
		return &inputError{line: it.line, err: err}
	}
	return errorAt(it.line, "%s: %w", strings.TrimPrefix(what, " "), err)
}
