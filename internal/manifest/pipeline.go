package manifest

import (
	goruntime "runtime"

	"k8s.io/apimachinery/pkg/runtime"
)

// A pipeline decodes objects on all processors, since that is most of the work,
// and visits them in order on the goroutine that adds them.
type pipeline struct {
	visit func(runtime.Object) error

	filling []rawObject
	size    int
	running []*batch // oldest first
	err     error    // from decoding or visiting; nothing is visited after it
}

// Batches are large enough to be worth a goroutine, and few enough that memory
// stays small.
const (
	batchBytes = 256 << 10
	maxRunning = 16
)

type batch struct {
	raw     []rawObject
	objects []runtime.Object // nil for skipped ones; stops short at err
	err     error
	done    chan struct{}
}

func (p *pipeline) add(o rawObject) error {
	p.filling = append(p.filling, o)
	if p.size += len(o.JSON); p.size >= batchBytes {
		p.start()
		p.drain(min(2*goruntime.GOMAXPROCS(0), maxRunning))
	}
	return p.err
}

func (p *pipeline) start() {
	b := &batch{raw: p.filling, done: make(chan struct{})}
	p.filling, p.size, p.running = nil, 0, append(p.running, b)
	go func() {
		defer close(b.done)
		for i := range b.raw {
			object, err := b.raw[i].decode()
			if err != nil {
				b.err = b.raw[i].blame(err)
				return
			}
			b.objects = append(b.objects, object)
		}
	}()
}

// drain visits the oldest batches until only keep are left.
func (p *pipeline) drain(keep int) {
	for len(p.running) > keep {
		b := p.running[0]
		p.running[0], p.running = nil, p.running[1:]
		<-b.done
		if p.err == nil {
			p.err = b.visit(p.visit)
		}
	}
}

func (b *batch) visit(visit func(runtime.Object) error) error {
	for i, object := range b.objects {
		if object == nil {
			continue
		}
		if err := visit(object); err != nil {
			return b.raw[i].blame(err)
		}
	}
	return b.err
}

// finish visits what is left and returns the earliest error. That of reading
// comes after those of the objects read.
func (p *pipeline) finish(reading error) error {
	p.start()
	p.drain(0)
	if p.err != nil {
		return p.err
	}
	return reading
}
