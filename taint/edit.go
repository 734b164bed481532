package taint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Errors that applying an [Edit] can wrap.
var (
	// ErrExists means that a taint to add has the key and effect of one present.
	ErrExists = errors.New("a taint with this key and effect exists")
	// ErrNotFound means that a removal matches no taint.
	ErrNotFound = errors.New("no such taint")
)

// An Edit is the changes of one kubectl taint command. The zero Edit changes
// nothing. It is immutable and safe for concurrent use.
type Edit struct {
	add    []corev1.Taint
	remove []corev1.Taint // an empty effect matches any
}

// Parse reads one taint, written key=value:Effect or key:Effect. It is the
// inverse of Taint.ToString for every taint that a node can have.
func Parse(text string) (corev1.Taint, error) {
	taint, err := parse(text, false)
	if err != nil {
		return corev1.Taint{}, fmt.Errorf("taint %q: %w", text, err)
	}
	return taint, nil
}

// ParseEdit reads the arguments of kubectl taint:
//
//	key=value:Effect   add a taint
//	key:Effect         add a taint with no value
//	key:Effect-        remove the taint with that key and effect
//	key-               remove every taint with that key
//
// A value in a removal is checked and then ignored. As in kubectl, it is an
// error to add one key and effect twice, or both to add and to remove it.
func ParseEdit(args ...string) (Edit, error) {
	var e Edit
	for _, arg := range args {
		if err := e.read(arg); err != nil {
			return Edit{}, fmt.Errorf("taint %q: %w", arg, err)
		}
	}
	for _, taint := range e.remove {
		if slices.ContainsFunc(e.add, selectedBy(taint)) {
			return Edit{}, fmt.Errorf("taint %q: both added and removed", taint.ToString())
		}
	}
	return e, nil
}

func (e *Edit) read(arg string) error {
	text, removal := strings.CutSuffix(arg, "-")
	taint, err := parse(text, removal)
	switch {
	case err != nil:
		return err
	case removal:
		e.remove = append(e.remove, corev1.Taint{Key: taint.Key, Effect: taint.Effect})
	case slices.ContainsFunc(e.add, selectedBy(taint)):
		return errors.New("its key and effect are added twice")
	default:
		e.add = append(e.add, taint)
	}
	return nil
}

// Apply returns a new list: the added taints, then those that remain, which is
// kubectl's order. It fails with [ErrExists] if an added taint would replace
// one, and with [ErrNotFound] if a removal matches none.
func (e Edit) Apply(taints []corev1.Taint) ([]corev1.Taint, error) {
	for _, taint := range e.add {
		if slices.ContainsFunc(taints, selectedBy(taint)) {
			return nil, fmt.Errorf("adding taint %q: %w", taint.ToString(), ErrExists)
		}
	}
	return e.Overwrite(taints)
}

// Overwrite is [Edit.Apply] with kubectl's --overwrite: an added taint replaces
// the one with its key and effect.
func (e Edit) Overwrite(taints []corev1.Taint) ([]corev1.Taint, error) {
	out := append(make([]corev1.Taint, 0, len(e.add)+len(taints)), e.add...)
	for i := range taints {
		if !slices.ContainsFunc(out, func(t corev1.Taint) bool { return t.MatchTaint(&taints[i]) }) {
			out = append(out, *taints[i].DeepCopy())
		}
	}
	for _, taint := range e.remove {
		before := len(out)
		if out = slices.DeleteFunc(out, selectedBy(taint)); len(out) == before {
			return nil, fmt.Errorf("removing taint %q: %w", taint.ToString(), ErrNotFound)
		}
	}
	return out, nil
}

// selectedBy tests for the pattern's key, and for its effect if it has one.
func selectedBy(pattern corev1.Taint) func(corev1.Taint) bool {
	return func(t corev1.Taint) bool {
		return t.Key == pattern.Key && (pattern.Effect == "" || t.Effect == pattern.Effect)
	}
}

// parse reads key[=value]:effect, or with bareKey also a key alone.
func parse(text string, bareKey bool) (corev1.Taint, error) {
	pair, effect, hasEffect := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	switch taint.Effect {
	case corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute:
	default:
		if hasEffect {
			return taint, fmt.Errorf("effect %q is not NoSchedule, PreferNoSchedule or NoExecute", effect)
		}
		if hasValue || !bareKey {
			return taint, errors.New("no effect: write key=value:Effect or key:Effect")
		}
	}
	if why := validation.IsQualifiedName(key); len(why) > 0 {
		return taint, fmt.Errorf("key %q: %s", key, strings.Join(why, "; "))
	}
	if why := validation.IsValidLabelValue(value); len(why) > 0 {
		return taint, fmt.Errorf("value %q: %s", value, strings.Join(why, "; "))
	}
	return taint, nil
}
