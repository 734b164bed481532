package images

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/cow"
	"github.com/podfit/podfit/internal/rule"
	"github.com/podfit/podfit/internal/store"
)

var table = store.NewTable((*imageTable).fork)

// An imageTable holds the images that nodes report. Each name of an image has its own entry.
type imageTable struct {
	images cow.Table[string, image]
	rows   cow.Rows // by slot, the numbers of its images, as listed
	// The nodes that report another size than the image's, as those of another
	// architecture do.
	oddSizes cow.Map[report, int64]

	row []int32 // scratch for writes
}

type image struct {
	nodes cow.Set
	size  int64 // as the first node to report it gave it
	odd   int   // its entries in oddSizes
}

type report struct{ image, slot int32 }

func (t *imageTable) fork() imageTable {
	return imageTable{images: t.images.Fork(), rows: t.rows.Fork(), oddSizes: t.oddSizes.Fork()}
}

func (t *imageTable) sizeOn(id, slot int) int64 {
	if im := t.images.At(id); im.odd > 0 {
		if size := t.oddSizes.Get(report{int32(id), int32(slot)}); size != nil {
			return *size
		}
	}
	return t.images.At(id).size
}

// size is what the node with the smallest name reports. Upstream takes the first
// node that it happened to see.
func (t *imageTable) size(q *rule.Query, id int) int64 {
	im := t.images.At(id)
	if im.odd == 0 {
		return im.size
	}
	defer q.Release(q.Mark())
	holders := q.Borrow(nil)
	im.nodes.AddTo(holders)
	return t.sizeOn(id, q.FindNode(q.Roster().Best(holders, nil)))
}

func readNode(node *corev1.Node) (func(*store.Store, int), error) {
	return func(s *store.Store, slot int) {
		if !table.In(s).has(slot, node.Status.Images) {
			table.Edit(s).put(slot, node.Status.Images)
		}
	}, nil
}

// has reports whether a node's images are these already, as in most updates.
func (t *imageTable) has(slot int, images []corev1.ContainerImage) bool {
	row := t.rows.Get(slot)
	for _, im := range images {
		for _, name := range im.Names {
			if len(row) == 0 || t.images.Key(int(row[0])) != name || t.sizeOn(int(row[0]), slot) != im.SizeBytes {
				return false
			}
			row = row[1:]
		}
	}
	return len(row) == 0
}

func (t *imageTable) put(slot int, images []corev1.ContainerImage) {
	for _, id := range t.rows.Get(slot) {
		t.remove(int(id), slot)
	}
	for _, reported := range images {
		for _, name := range reported.Names {
			id, added := t.images.Intern(name)
			im := t.images.Edit(id)
			if im.nodes.Has(slot) {
				continue
			}
			im.nodes.Add(slot, t.images.Epoch())
			if t.row = append(t.row, int32(id)); added {
				im.size = reported.SizeBytes
			} else if im.size != reported.SizeBytes {
				im.odd++
				t.oddSizes.Put(report{int32(id), int32(slot)}, &reported.SizeBytes)
			}
		}
	}
	if len(t.row) == 0 {
		t.rows.Delete(slot)
	} else {
		t.rows.Set(slot, t.row)
	}
	t.row = t.row[:0]
}

func (t *imageTable) remove(id, slot int) {
	im := t.images.Edit(id)
	if key := (report{int32(id), int32(slot)}); im.odd > 0 && t.oddSizes.Get(key) != nil {
		im.odd--
		t.oddSizes.Put(key, nil)
	}
	if im.nodes.Remove(slot, t.images.Epoch()); im.nodes.Len() == 0 {
		t.images.Delete(id)
	}
}

func writeNode(s *store.Store, slot int, node *corev1.Node) {
	t := table.In(s)
	for _, id := range t.rows.Get(slot) {
		im := corev1.ContainerImage{Names: []string{t.images.Key(int(id))}, SizeBytes: t.sizeOn(int(id), slot)}
		node.Status.Images = append(node.Status.Images, im)
	}
}
