package manifest

import (
	goruntime "runtime"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kinds"
)

// A pipeline decodes the objects of one input on all processors, since that is
// most of the work, and visits them in order on the goroutine that adds them.
type pipeline struct {
	Reader
	name                 string
	visit                func(runtime.Object) error
	inDirectory, strayed bool

	filling []*item
	size    int
	running []chan []*item // oldest first
	err     error          // nothing is visited after it
}

func (p *pipeline) add(it *item) error {
	// Batches are large enough to be worth a goroutine, and few enough that memory stays small.
	const batchBytes, maxRunning = 256 << 10, 16
	p.filling = append(p.filling, it)
	if p.size += len(it.json); p.size >= batchBytes {
		p.advance(min(2*goruntime.GOMAXPROCS(0), maxRunning))
	}
	return p.err
}

// advance starts a batch, and visits the oldest ones until only keep are left.
func (p *pipeline) advance(keep int) {
	batch, done := p.filling, make(chan []*item, 1)
	p.filling, p.size, p.running = nil, 0, append(p.running, done)
	go func() {
		for _, it := range batch {
			it.err = it.decode()
		}
		done <- batch
	}()
	for ; len(p.running) > keep; p.running = p.running[1:] {
		for _, it := range <-p.running[0] {
			if p.err == nil {
				p.err = p.deliver(it)
			}
		}
	}
}

func (p *pipeline) deliver(it *item) error {
	if it.remark != nil {
		p.note(p.place(it.blame(it.remark)))
	}
	if it.err == nil && it.object != nil {
		it.err = p.visit(it.object)
	}
	switch {
	case it.err == nil:
	case p.inDirectory && it.stray():
		p.strayed = true
	case p.Odd != nil && it.typed() && kinds.Named(it.kind) != nil && it.metadata().UID != "":
		p.Odd(it.kind, p.place(it.blame(it.err)))
	default:
		return it.blame(it.err)
	}
	return nil
}

func (p *pipeline) note(remark error) {
	if p.Note != nil {
		p.Note(remark.Error())
	}
}

// finish visits what is left. An object's error comes before that of reading on.
func (p *pipeline) finish(reading error) error {
	if p.advance(0); p.err != nil {
		return p.err
	}
	return reading
}
