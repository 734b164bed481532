package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

type kind uint8

const (
	deployment kind = iota
	statefulSet
	job // each replica is a Job of one pod
	daemonSet
)

// rules is a set of the placement rules that an app's pods carry.
type rules uint8

const (
	antiHost rules = 1 << iota
	antiZone
	preferApart
	spreadOut
	sameZone
	inPool
)

// An app is a workload: replicas of one pod template.
type app struct {
	id, namespace   int
	first, replicas int  // its range of Cluster.homes
	request         size // of the main container
	kind            kind
	rules           rules
	pool            uint8 // where inPool holds it
	sidecar         bool
	service         bool
}

var (
	daemonRequest  = size{50, 96}
	sidecarRequest = size{100, 128}
)

func (a *app) total() size {
	if a.sidecar {
		return a.request.plus(sidecarRequest)
	}
	return a.request
}

// A planner draws apps and finds nodes for their pods.
type planner struct {
	*Cluster
	r       *rand.Rand
	free    []size
	pods    []int
	lastApp []int // the last app placed on each node

	// A node holds tickets in proportion to its size and its luck, so that usage varies.
	open   [zones][]int32
	pooled [len(pools)][zones][]int32
}

func (c *Cluster) planApps() {
	n := len(c.nodes)
	p := planner{Cluster: c, r: c.random(planStream, 1), free: make([]size, n), pods: make([]int, n), lastApp: make([]int, n)}
	for i, nd := range c.nodes {
		pool := &pools[nd.pool]
		p.free[i] = pool.allocatable()
		tickets := slices.Repeat([]int32{int32(i)}, int(pool.cores/8)*(2+p.r.IntN(5)))
		p.pooled[nd.pool][nd.zone] = append(p.pooled[nd.pool][nd.zone], tickets...)
		if int(nd.pool) < batchPool {
			p.open[nd.zone] = append(p.open[nd.zone], tickets...)
		}
	}
	for d := range daemons {
		a := p.start(app{kind: daemonSet, request: daemonRequest})
		for i, nd := range c.nodes {
			if d < pools[nd.pool].daemons {
				p.bind(a, int32(i))
			}
		}
	}
	total := n * PodsPerNode
	if c.full() {
		total -= n
	}
	for len(c.homes) < total {
		p.addApp(total - len(c.homes))
	}
	if c.full() {
		p.fill()
	}
}

func (p *planner) start(a app) *app {
	a.id, a.first = len(p.apps), len(p.homes)
	p.apps = append(p.apps, a)
	return &p.apps[a.id]
}

func (p *planner) bind(a *app, node int32) {
	p.homes = append(p.homes, node)
	a.replicas++
	p.free[node] = p.free[node].minus(a.total())
	p.pods[node]++
	p.lastApp[node] = a.id
}

func (p *planner) chance(probability float64) bool { return p.r.Float64() < probability }

func (p *planner) addApp(room int) {
	a := p.start(app{
		namespace: 1 + p.r.IntN(p.namespaces()-1),
		request:   drawRequest(p.r),
		kind:      pick(p.r, deployment, deployment, deployment, deployment, deployment, deployment, deployment, deployment, statefulSet, job),
		sidecar:   p.chance(0.2),
	})
	switch {
	case p.config.Mix == Jobs:
		a.kind = job
	case p.config.Mix == DefaultSpreading && a.kind == job:
		a.kind = deployment
	}
	a.service = a.kind != job && (p.config.Mix == DefaultSpreading || p.chance(0.5))

	replicas := min(p.drawReplicas(), room)
	p.drawRules(a, replicas)
	if a.rules&inPool != 0 {
		replicas = min(replicas, max(1, len(p.nodes)*pools[a.pool].percent/200))
	}
	zone := p.r.IntN(zones)
	for range replicas {
		p.bind(a, p.findNode(a, zone))
		if a.rules&sameZone == 0 {
			zone = (zone + 1) % zones
		}
	}
}

func drawRequest(r *rand.Rand) size {
	cpu := pick[int64](r, 50, 100, 100, 200, 250, 250, 500, 500, 1000, 2000)
	return size{cpu, max(1, cpu/125) * pick[int64](r, 128, 256, 256, 512, 1024)}
}

// drawReplicas is log-normal with median 2 and 99th percentile 100, which puts
// about 60% of pods in apps of more than 20. No app needs over half the nodes.
func (p *planner) drawReplicas() int {
	for {
		n := math.Round(2 * math.Exp(1.7*p.r.NormFloat64()))
		if n <= float64(min(600, len(p.nodes)/2)) {
			return max(1, int(n))
		}
	}
}

func (p *planner) drawRules(a *app, replicas int) {
	scale := 1.0
	if p.config.Mix == Heavy {
		scale = 3
	}
	if p.chance(0.10 * scale) {
		a.rules = antiHost
		if replicas < zones && p.chance(0.2) {
			a.rules = antiZone
		}
	}
	if p.chance(0.20 * scale) {
		a.rules |= preferApart
	}
	if p.chance(0.15 * scale) {
		a.rules |= spreadOut
	}
	if a.rules&(antiZone|spreadOut) == 0 && p.chance(0.035*scale) {
		a.rules |= sameZone
	}
	if p.chance(0.15 * scale) {
		a.rules |= inPool
		a.pool = pick[uint8](p.r, 0, 0, 1, 2, 3, 5)
		if p.chance(0.85 / scale) { // as many pods as the tainted pools can hold
			a.pool = uint8(pick(p.r, batchPool, batchPool, batchPool, gpuPool))
		}
	}
}

// findNode draws a node that meets the app's rules. If there is none, the rules
// give way and resources do not, as if labels had changed since the pod was bound.
func (p *planner) findNode(a *app, zone int) int32 {
	tickets := p.open[zone]
	if a.rules&inPool != 0 {
		tickets = p.pooled[a.pool][zone]
	}
	for range 100 {
		if n := pick(p.r, tickets...); p.hasRoom(a, n) && (a.rules&antiHost == 0 || p.lastApp[n] != a.id) {
			return n
		}
	}
	for { // ends, because pods ask for about half of the cluster
		if n := int32(p.r.IntN(len(p.nodes))); p.hasRoom(a, n) {
			return n
		}
	}
}

func (p *planner) hasRoom(a *app, node int32) bool {
	left := p.free[node].minus(a.total())
	return left.milliCPU >= 0 && left.mebibytes >= 0 && p.pods[node] < maxPods-1 // one is kept for fill
}

// fill gives each node a Job that takes nearly all that is left.
func (p *planner) fill() {
	for i, free := range p.free {
		left := size{p.r.Int64N(300), p.r.Int64N(4096)}
		if p.chance(0.1) {
			left = size{p.r.Int64N(6000), p.r.Int64N(24576)}
		}
		request := free.minus(left)
		request = size{max(0, request.milliCPU), max(0, request.mebibytes)}
		p.bind(p.start(app{kind: job, request: request, rules: inPool, pool: p.nodes[i].pool}), int32(i))
	}
}

// planTargets lists apps once per pod, since large apps create pods more often.
func (c *Cluster) planTargets() {
	var apps []*app
	for i := range c.apps {
		if a := &c.apps[i]; a.namespace != 0 {
			apps = append(apps, a)
		}
	}
	cost := func(a *app) int {
		if a.service {
			return a.replicas + len(c.homes)
		}
		return a.replicas
	}
	slices.SortStableFunc(apps, func(a, b *app) int { return cmp.Compare(cost(a), cost(b)) })
	for _, a := range apps {
		seen := 0
		for pod := a.first; pod < a.first+a.replicas; pod++ {
			seen |= 1 << c.nodes[c.homes[pod]].zone
			c.targets = append(c.targets, int32(pod))
		}
		if seen == 1<<zones-1 {
			c.targetsInAllZones = append(c.targetsInAllZones, c.targets[len(c.targets)-a.replicas:]...)
		}
	}
}

// sample returns the app and replica of the i-th draw from pods. It steps by the
// golden ratio, so that a slow benchmark's few draws are as typical as a fast one's many.
func (c *Cluster) sample(pods []int32, i int) (a *app, replica int) {
	_, fraction := math.Modf(float64(i+1) * math.Phi)
	pod := int(pods[int(fraction*float64(len(pods)))])
	a = &c.apps[sort.Search(len(c.apps), func(j int) bool { return c.apps[j].first > pod })-1]
	return a, pod - a.first
}
