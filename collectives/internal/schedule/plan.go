// Package schedule holds the algorithms of the collectives. A schedule is a pure
// function from a rank, and facts that all ranks share, to a list of steps.
//
// Steps come in rounds. All the steps of a round start, in order, and all must
// end before the next round starts. Between two ranks, sends and receives pair
// up in the order of their steps. A copy ends as it starts, and does nothing if
// its two places are the same memory. No step writes what another of its round
// uses, except that a fold may write what earlier sends read and earlier folds
// write, and then takes effect after them.
//
// No schedule needs a link to buffer anything. Each sends its empty messages
// too, since their headers show whether the ranks agree on the call.
package schedule

// Action is what a step does.
type Action uint8

// The actions.
const (
	Send Action = iota // Src goes to Peer
	Recv               // Dst comes from Peer
	Fold               // Dst becomes Src combined with what comes from Peer
	Copy               // Dst becomes Src
)

// Buffer is one of a collective's buffers.
type Buffer uint8

// No step writes to In, though it may be the same memory as Out.
const (
	Out Buffer = iota
	In
	Scratch
	Buffers // how many there are
)

// Ref is the place of an element.
type Ref struct {
	Buffer Buffer
	At     int
}

var out, in = Ref{Buffer: Out}, Ref{Buffer: In}

func (r Ref) plus(elements int) Ref { return Ref{r.Buffer, r.At + elements} }

// Step moves Count elements.
type Step struct {
	Action    Action
	SrcFirst  bool // Src is a fold's left operand
	EndsRound bool
	Peer      int
	Dst, Src  Ref
	Count     int

	// A copy is made Times times, and its places move on by their strides.
	Times, DstStride, SrcStride int
}

// Plan is one rank's part in a collective. Each exported method makes it anew,
// from nothing but Ordered, the arguments of NewPlan and its own. It reuses its memory.
type Plan struct {
	Steps   []Step
	Scratch int // elements that the steps need in the Scratch buffer

	// Ordered makes the reductions that are planned next combine their operands in
	// rank order, for an operation that does not commute. Scans always do.
	Ordered bool

	*Topology
	rank     int
	cuts     []int // the step at which each piece but the first begins
	children []int // the memory of the last tree

	planned call // that Steps are, if it is one that is remembered
}

// call is all that some plans depend on.
type call struct {
	kind               callKind
	ordered            bool
	root, count, width int
}

type callKind uint8

const (
	allReducing callKind = iota + 1
	broadcasting
	reducing
	meeting
)

// repeats reports whether Steps are this call already, and else makes room for it.
// Programs repeat their calls, and a short one takes as long to plan as to send.
func (p *Plan) repeats(kind callKind, root, count, width int) bool {
	if last := &p.planned; last.kind == kind && last.ordered == p.Ordered && last.root == root && last.count == count && last.width == width {
		return true
	}
	p.reset()
	p.planned = call{kind, p.Ordered, root, count, width}
	return false
}

// NewPlan returns an empty plan for a rank.
func NewPlan(topology *Topology, rank int) Plan { return Plan{Topology: topology, rank: rank} }

func (p *Plan) reset() {
	p.Steps, p.cuts, p.Scratch, p.planned.kind = p.Steps[:0], p.cuts[:0], 0, 0
}

func (p *Plan) reserve(count int) Ref {
	p.Scratch += count
	return Ref{Scratch, p.Scratch - count}
}

// add fills a step in where it lies, which is much faster than copying it there.
func (p *Plan) add(action Action, peer int, dst, src Ref, count int) *Step {
	p.Steps = append(p.Steps, Step{})
	s := &p.Steps[len(p.Steps)-1]
	s.Action, s.Peer, s.Dst, s.Src, s.Count = action, peer, dst, src, count
	return s
}

func (p *Plan) send(to int, src Ref, count int) { p.add(Send, to, Ref{}, src, count) }

func (p *Plan) recv(from int, dst Ref, count int) { p.add(Recv, from, dst, Ref{}, count) }

// fold puts the lower rank's operand first, so that two ranks that swap their
// operands get the same bits.
func (p *Plan) fold(from int, dst, src Ref, count int) {
	p.add(Fold, from, dst, src, count).SrcFirst = p.rank < from
}

func (p *Plan) copy(dst, src Ref, count int) { p.copyStrided(dst, 0, src, 0, count, 1) }

func (p *Plan) copyStrided(dst Ref, dstStride int, src Ref, srcStride, count, times int) {
	if count > 0 && times > 0 {
		s := p.add(Copy, p.rank, dst, src, count)
		s.Times, s.DstStride, s.SrcStride = times, dstStride, srcStride
	}
}

// wait ends the round, if one has begun.
func (p *Plan) wait() {
	if len(p.Steps) > 0 {
		p.Steps[len(p.Steps)-1].EndsRound = true
	}
}
