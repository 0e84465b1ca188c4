//go:build !race

package schedule

import (
	"cmp"
	"fmt"
	"math/big"
	"math/bits"
	"slices"
	"testing"
	"unsafe"

	"github.com/goclust/goclust/internal/messaging/elem"
)

// Schedules have no goroutines, so the race detector would only slow these tests.

// value stands for an element. sum shows which inputs it holds, and order is a
// hash of how they were combined. If they were combined in rank order, they are
// those of the ranks from first up to end; otherwise both are -1.
type value struct {
	sum, order uint32
	first, end int16
}

// combine is an operation that neither commutes nor, in order, associates.
func combine(a, b value) value {
	v := value{a.sum + b.sum, bits.RotateLeft32(a.order*31, 17) + b.order, a.first, b.end}
	if a.end != b.first {
		v.first, v.end = -1, -1
	}
	return v
}

func input(rank, i int) value {
	x := (uint64(rank)<<32 + uint64(i) + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	return value{uint32(x >> 32), uint32(x >> 32), int16(rank), int16(rank + 1)}
}

func inputs(rank, count int) []value {
	values := make([]value, count)
	for i := range values {
		values[i] = input(rank, i)
	}
	return values
}

// cost is what a collective asks of the rank that it asks most of.
type cost struct {
	depth int // the longest series of messages of which each waits for the last
	sent  int // elements
	peers int
}

// node is one simulated rank.
type node struct {
	rank    int
	pieces  int
	steps   []Step // of the rounds that have not begun
	buffers [Buffers][]value
	open    []*Step // the messages of its round that have not moved
	folds   []arrival

	joined *node // leads towards the one node that stands for its part

	cost
	began       int      // its depth when the round began
	heard, told *big.Int // the ranks that it knows to have started: now, and when the round began
}

// arrival is a fold that takes effect at the end of its round.
type arrival struct {
	step    *Step
	payload []value
}

// world is a simulated job.
type world struct {
	t *testing.T
	*Topology
	name    string
	nodes   []*node
	ready   []*node // those whose round is over
	parts   int     // sets of ranks that no message has joined
	crossed int     // elements that went from one host to another
}

func (w *world) fatalf(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s: %s", w.name, fmt.Sprintf(format, args...))
}

// simulate runs a collective with no buffering at all: a message moves only
// while its send and its receive are both open. That is the worst case for
// deadlock. setUp makes a rank's plan and returns its buffers.
func simulate(t *testing.T, l layout, setUp func(p *Plan) (out, in []value)) *world {
	t.Helper()
	w := &world{t: t, Topology: NewTopology(l.Facts), name: l.name, parts: l.size()}
	var p Plan
	for rank := range w.size {
		p = Plan{Steps: p.Steps[:0], Topology: w.Topology, rank: rank, Ordered: l.ordered}
		n := &node{rank: rank, heard: new(big.Int).Lsh(big.NewInt(1), uint(rank))}
		n.buffers[Out], n.buffers[In] = setUp(&p)
		n.buffers[Scratch], n.peers, n.pieces = make([]value, p.Scratch), countPeers(&p), p.Pieces()
		for piece := p.Pieces() - 1; piece >= 0; piece-- { // any order must do
			n.steps = append(n.steps, p.Piece(piece)...)
		}
		if rank > 0 && n.pieces != w.nodes[0].pieces {
			w.fatalf("rank %d has %d pieces, and rank 0 has %d", rank, n.pieces, w.nodes[0].pieces)
		}
		w.nodes = append(w.nodes, n)
	}
	for w.ready = slices.Clone(w.nodes); len(w.ready) > 0; {
		n := w.ready[0]
		w.ready = w.ready[1:]
		n.endRound()
		if len(n.steps) > 0 {
			w.beginRound(n)
		}
	}
	for _, n := range w.nodes {
		if len(n.open) > 0 {
			w.fatalf("rank %d is stuck at %+v", n.rank, *n.open[0])
		}
	}
	return w
}

func countPeers(p *Plan) (n int) {
	seen := make([]bool, p.size)
	seen[p.rank] = true
	for _, s := range p.Steps {
		if !seen[s.Peer] {
			seen[s.Peer] = true
			n++
		}
	}
	return n
}

func (n *node) at(ref Ref, count int) []value {
	buffer := n.buffers[ref.Buffer]
	return buffer[ref.At : ref.At+count : len(buffer)]
}

func (w *world) beginRound(n *node) {
	end := 1 + slices.IndexFunc(n.steps, func(s Step) bool { return s.EndsRound })
	if end == 0 {
		w.fatalf("the plan of rank %d ends in the middle of a round", n.rank)
	}
	round := n.steps[:end]
	n.steps, n.began, n.told = n.steps[end:], n.depth, n.heard
	for i := range round {
		s := &round[i]
		if s.Action != Send && s.Dst.Buffer == In || s.Action != Copy && s.Peer == n.rank {
			w.fatalf("rank %d writes to In or talks to itself in %+v", n.rank, *s)
		}
		if s.Action != Copy {
			w.checkRaces(n, s)
			n.open = append(n.open, s)
		}
		for k := range s.Times {
			once := Step{Action: Copy, Dst: s.Dst.plus(k * s.DstStride), Src: s.Src.plus(k * s.SrcStride), Count: s.Count}
			if src, dst := n.touches(&once); &dst[0] != &src[0] {
				w.checkRaces(n, &once)
				copy(dst, src)
			}
		}
	}
	n.open = slices.DeleteFunc(n.open, func(s *Step) bool { return w.meet(n, s) })
	if len(n.open) == 0 {
		w.ready = append(w.ready, n)
	}
}

// checkRaces holds a step to the rule on what its round may touch. It takes
// quadratic time, so in a large job it looks only at the first and last ranks.
func (w *world) checkRaces(n *node, later *Step) {
	if n.rank > 32 && n.rank < w.size-32 {
		return
	}
	read, written := n.touches(later)
	for _, s := range n.open {
		alsoRead, alsoWritten := n.touches(s)
		var race bool
		switch {
		case later.Action == Fold && s.Action == Send:
		case later.Action == Fold && s.Action == Fold && s.Dst == later.Dst:
		default:
			race = overlap(written, alsoRead) || overlap(written, alsoWritten) || overlap(read, alsoWritten)
		}
		if race {
			w.fatalf("on rank %d, %+v races with %+v", n.rank, *s, *later)
		}
	}
}

func (n *node) touches(s *Step) (read, written []value) {
	if s.Action != Recv {
		read = n.at(s.Src, s.Count)
	}
	if s.Action != Send {
		written = n.at(s.Dst, s.Count)
	}
	return read, written
}

func overlap(a, b []value) bool { return elem.Overlap(bytesOf(a), bytesOf(b)) }

func bytesOf(values []value) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), uintptr(len(values))*unsafe.Sizeof(value{}))
}

// meet moves the message of a step if its other end is open.
func (w *world) meet(n *node, s *Step) bool {
	peer := w.nodes[s.Peer]
	i := slices.IndexFunc(peer.open, func(o *Step) bool { return o.Peer == n.rank && (o.Action == Send) != (s.Action == Send) })
	if i < 0 {
		return false
	}
	if s.Action == Send {
		w.deliver(n, s, peer, peer.open[i])
	} else {
		w.deliver(peer, peer.open[i], n, s)
	}
	if peer.open = slices.Delete(peer.open, i, i+1); len(peer.open) == 0 {
		w.ready = append(w.ready, peer)
	}
	return true
}

func (w *world) deliver(from *node, send *Step, to *node, recv *Step) {
	if send.Count != recv.Count {
		w.fatalf("%+v of rank %d meets %+v", *send, from.rank, *recv)
	}
	payload := from.at(send.Src, send.Count)
	if recv.Action == Fold {
		to.folds = append(to.folds, arrival{recv, slices.Clone(payload)})
	} else {
		copy(to.at(recv.Dst, recv.Count), payload)
	}
	if a, b := from.part(), to.part(); a != b {
		a.joined = b
		w.parts--
	}
	from.sent += send.Count
	to.depth = max(to.depth, from.began+1)
	if len(to.buffers[Out])+len(to.buffers[In]) == 0 { // only then does it matter
		to.heard = new(big.Int).Or(to.heard, from.told)
	}
	if w.positions[from.rank].host != w.positions[to.rank].host {
		w.crossed += send.Count
	}
}

func (n *node) part() *node {
	if n.joined == nil {
		return n
	}
	n.joined = n.joined.part()
	return n.joined
}

func (n *node) endRound() {
	// Steps lie in one array, so their addresses give their order.
	slices.SortFunc(n.folds, func(a, b arrival) int {
		return cmp.Compare(uintptr(unsafe.Pointer(a.step)), uintptr(unsafe.Pointer(b.step)))
	})
	for _, f := range n.folds {
		dst, src := n.at(f.step.Dst, f.step.Count), n.at(f.step.Src, f.step.Count)
		for i, a := range f.payload {
			b := src[i]
			if f.step.SrcFirst {
				a, b = b, a
			}
			dst[i] = combine(a, b)
		}
	}
	n.folds = n.folds[:0]
}

// wantSums checks which inputs each element of each rank's Out holds.
func (w *world) wantSums(want func(rank, i int) uint32) *world {
	w.t.Helper()
	for _, n := range w.nodes {
		for i, got := range n.buffers[Out] {
			if got.sum != want(n.rank, i) {
				w.fatalf("rank %d has the wrong element %d", n.rank, i)
			}
		}
	}
	return w
}

// wantRankOrder checks that every element of every Out was combined in rank order.
func (w *world) wantRankOrder() *world {
	w.t.Helper()
	for _, n := range w.nodes {
		if i := slices.IndexFunc(n.buffers[Out], func(v value) bool { return v.first < 0 }); i >= 0 {
			w.fatalf("element %d of rank %d was combined out of order", i, n.rank)
		}
	}
	return w
}

func (w *world) wantAtMost(limit cost) {
	w.t.Helper()
	for _, n := range w.nodes {
		if n.depth > limit.depth || n.sent > limit.sent || n.peers > limit.peers {
			w.fatalf("rank %d pays %+v, want at most %+v", n.rank, n.cost, limit)
		}
	}
}

func (w *world) wantCrossingAtMost(elements int) {
	w.t.Helper()
	if w.crossed > elements {
		w.fatalf("%d elements cross between hosts, want at most %d", w.crossed, elements)
	}
}
