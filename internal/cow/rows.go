package cow

import (
	"slices"

	"github.com/podfit/podfit/internal/bitset"
)

// Rows is a sparse array of short lists, packed end to end in each page. The
// zero value is empty. It is safe for concurrent reads; Fork counts as a write.
type Rows struct {
	pages Vec[*rowPage]
	used  bitset.Set
}

type rowPage struct {
	data   []int32
	starts [PageSize + 1]int32
	epoch  Epoch
}

// Fork returns an independent copy.
func (r *Rows) Fork() Rows { return Rows{r.pages.Fork(), slices.Clone(r.used)} }

// Used returns the indexes in use, for reading until the next write.
func (r *Rows) Used() bitset.Set { return r.used }

// Get returns row i, or nil if it is not in use, for reading until the next write.
func (r *Rows) Get(i int) []int32 {
	if !r.used.Has(i) {
		return nil
	}
	page := *r.pages.At(i >> 6)
	return page.data[page.starts[i&63]:page.starts[i&63+1]]
}

// Set puts row i in use, with a copy of row.
func (r *Rows) Set(i int, row []int32) {
	page, at := r.edit(i>>6), i&63
	fills := r.used.Word(i>>6) == ^(uint64(1) << at)
	r.used = r.used.With(i)
	from, to := int(page.starts[at]), int(page.starts[at+1])
	growth := len(row) - (to - from)
	if need := len(page.data) + growth; need > cap(page.data) {
		// Rows mostly come in order, so reckon with the rest being like these.
		rows := r.used[i>>6 : i>>6+1].Len()
		page.data = append(slices.Grow([]int32(nil), min(need*PageSize/rows+len(row), 8*need)), page.data...)
	}
	if page.data = slices.Replace(page.data, from, to, row...); growth < 0 {
		page.data = bitset.Shrink(page.data)
	} else if fills && cap(page.data) > len(page.data)+len(page.data)/8 {
		page.data = slices.Clone(page.data)
	}
	for at++; at <= PageSize && growth != 0; at++ {
		page.starts[at] += int32(growth)
	}
}

// Delete takes row i out of use, if it is in use.
func (r *Rows) Delete(i int) {
	if !r.used.Has(i) {
		return
	}
	r.Set(i, nil)
	if r.used = r.used.Without(i); r.used.Word(i>>6) == 0 {
		r.pages.Delete(i >> 6)
	}
}

func (r *Rows) edit(p int) *rowPage {
	switch page := r.pages.Edit(p); {
	case *page == nil:
		*page = &rowPage{epoch: r.pages.epoch}
	case (*page).epoch != r.pages.epoch:
		*page = &rowPage{slices.Clone((*page).data), (*page).starts, r.pages.epoch}
	}
	return *r.pages.At(p)
}
