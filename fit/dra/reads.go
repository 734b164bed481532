package dra

import (
	"maps"
	"slices"
	"sync"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/lru"
)

// Each real GPU has attributes of its own, such as a UUID, so no two nodes would
// be alike if all counted. Only those count that a pod's claims can read.

// reads is a set of attributes, by their names less any domain.
type reads struct {
	all bool
	ids []string
}

func (r *reads) add(ids ...string) { r.ids = sets.List(sets.New(r.ids...).Insert(ids...)) }

func (r *reads) addSelectors(selectors []resourcev1.DeviceSelector) {
	for _, s := range selectors {
		more := readBy(s.CEL.Expression)
		r.all = r.all || more.all
		r.add(more.ids...)
	}
}

func (r *reads) addConstraints(constraints []resourcev1.DeviceConstraint) {
	for _, c := range constraints {
		for _, name := range []*resourcev1.FullyQualifiedName{c.MatchAttribute, c.DistinctAttribute} {
			if name != nil {
				r.add(attributeID(string(*name)))
			}
		}
	}
}

// appendDevice appends all that these attributes and its other fields say of a device.
func (r *reads) appendDevice(key []byte, d *device) []byte {
	key = append(key, d.shape[:]...)
	ids := r.ids
	if r.all {
		ids = slices.Sorted(maps.Keys(d.values))
	}
	for _, id := range ids {
		value := d.values[id]
		key = append(key, value[:]...)
	}
	return key
}

// cachedExpressions is how many expressions are kept parsed or compiled.
const cachedExpressions = 256

var (
	parsed = lru.New(cachedExpressions)
	// With no macros, has and exists are plain calls, which hide nothing.
	celParser = sync.OnceValues(func() (*parser.Parser, error) { return parser.NewParser(parser.EnableOptionalSyntax(true)) })
)

// readBy returns the attributes that an expression names, as in
// device.attributes["domain"].id, or all if it could get at them in another way.
func readBy(expression string) reads {
	if known, ok := parsed.Get(expression); ok {
		return known.(reads)
	}
	r := reads{all: true}
	if p, err := celParser(); err == nil {
		if tree, faults := p.Parse(common.NewTextSource(expression)); len(faults.GetErrors()) == 0 {
			r = readIn(ast.NavigateAST(tree))
		}
	}
	parsed.Add(expression, r)
	return r
}

func readIn(root ast.NavigableExpr) (r reads) {
	for _, e := range ast.MatchDescendants(root, ast.KindMatcher(ast.IdentKind)) {
		if name := e.AsIdent(); name != "device" && name != ".device" {
			continue
		}
		attributes, field := member(e)
		if attributes != nil && field != "attributes" {
			continue
		}
		domain, _ := member(attributes)
		value, id := member(domain)
		if value == nil {
			return reads{all: true}
		}
		r.add(id)
	}
	return r
}

// member returns the expression that takes a member of e by a constant name, and
// the name. It returns nil if anything else is done with e, or e is nil.
func member(e ast.NavigableExpr) (ast.NavigableExpr, string) {
	if e == nil {
		return nil, ""
	}
	switch parent, ok := e.Parent(); {
	case !ok:
	case parent.Kind() == ast.SelectKind:
		return parent, parent.AsSelect().FieldName()
	case parent.Kind() == ast.CallKind:
		call := parent.AsCall()
		if slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) &&
			call.Args()[1].Kind() == ast.LiteralKind {
			if name, ok := call.Args()[1].AsLiteral().Value().(string); ok {
				return parent, name
			}
		}
	}
	return nil, ""
}
