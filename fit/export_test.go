package fit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/podfit/podfit/internal/budgets"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

// Leftovers returns the path of whatever the tables still hold. It walks them by
// reflection, so that a table which is added later is covered too.
func (s *state) Leftovers() (found []string) {
	s.engine().Read(func(st *store.Store) { found = leftovers("store", reflect.ValueOf(st).Elem()) })
	return found
}

// bookkeeping names the fields that say nothing about the objects.
var bookkeeping = []string{".epoch", ".mask", ".cells.used", ".cells.owned", ".Index.identity", ".Index.departures", ".Index.podWrites", "Labels.old", "Labels.row", ".Index.labels", "store.tables[uint64]", "store.Journal", "store.Forked"}

func leftovers(path string, v reflect.Value) (found []string) {
	switch {
	case v.IsZero() || slices.ContainsFunc(bookkeeping, func(s string) bool { return strings.HasSuffix(path, s) }):
	case path == "store.tables":
		for i := range v.Len() {
			table := v.Index(i).FieldByName("value").Elem().Elem()
			found = append(found, leftovers(path+"["+table.Type().String()+"]", table)...)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			found = append(found, leftovers(path+"."+v.Type().Field(i).Name, v.Field(i))...)
		}
	case strings.HasSuffix(path, ".cells.pages") && v.Len() == 1: // a hash table keeps one blank page
		return leftovers(path+"[0]", v.Index(0).Elem())
	case v.Kind() != reflect.Slice && v.Kind() != reflect.Map:
		return []string{path}
	case v.Len() > 0:
		return []string{fmt.Sprintf("%s (%d)", path, v.Len())}
	}
	return found
}

// TermsExamined returns how many terms of bound pods a query tests against the pod.
func (s *state) TermsExamined(p *Pod) (n int, err error) {
	err = s.engine().Ask(p.compiled(), func(q *rule.Query) error {
		q.Repelling()
		n = reflect.ValueOf(&q.Query).Elem().FieldByName("candidates").Len()
		return nil
	})
	return n, err
}

// TaintGroups returns how many lists of taints a query tests.
func (s *state) TaintGroups() (n int) {
	s.engine().Read(func(st *store.Store) {
		for range st.TaintGroups {
			n++
		}
	})
	return n
}

// Entries returns the size of a cow.Table that is a field of one of the rules' tables.
func (s *state) Entries(table, field string) (n int) {
	s.engine().Read(func(st *store.Store) {
		tables := reflect.ValueOf(st).Elem().FieldByName("tables")
		for i := range tables.Len() {
			if t := tables.Index(i).FieldByName("value").Elem().Elem(); t.Type().Name() == table {
				n = int(t.FieldByName(field).FieldByName("count").Int())
			}
		}
	})
	return n
}

// BudgetsExamined returns a bound on how many budgets are tested against a pod's labels.
func (s *state) BudgetsExamined(p *Pod) int {
	var finder budgets.Finder
	s.engine().Read(func(st *store.Store) { finder.Numbers(st, p.compiled().Namespace, p.compiled().Labels) })
	return reflect.ValueOf(finder).FieldByName("candidates").Cap()
}
