package collectives

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/frame"
	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/internal/messaging/trace"
	"github.com/goclust/goclust/ranks"
)

// Each collective is one function of a caller, which serves its blocking and its Start
// form. It checks its arguments, calls begin, plans, and calls execute. It reads all
// arguments but the buffers before it returns, and touches those only through the run.

// caller says how a collective was called.
type caller struct {
	ctx     context.Context //nolint:containedctx // it lasts for one call
	comm    *ranks.Comm
	request *ranks.Request // nil if the caller waits
}

func blocking(ctx context.Context, c *ranks.Comm) caller { return caller{ctx: ctx, comm: c} }

func starting(c *ranks.Comm) caller { return caller{context.Background(), c, new(ranks.Request)} }

// started returns the Request of a Start form, given what its function returned.
func (by caller) started(err error) *ranks.Request {
	if err != nil {
		p2p.GroupOf(by.comm).Refuse(p2p.RequestOf(by.request), err)
	}
	return by.request
}

// run is one rank's way through a collective.
type run struct {
	home *workspace
	turn *p2p.Collective // the caller's, until execute returns
	name frame.Collective
	typ  elem.Type
	op   elem.Op

	plan   schedule.Plan
	starts []int // the memory of uneven blocks

	// A collective may set these between begin and execute.
	terms  int                     // how many a Mean is of, if not all ranks
	sparse bool                    // only parts of dst are written, and the rest must not be touched
	roomy  bool                    // less may arrive than the plan says
	then   func() (out, in []byte) // plans again once the plan is over; only for slices in the host's memory

	out, in []byte
	buffers buffers
	scratch arena
	outside
	gpu *onGPU // nil if no buffer is on one

	strands    []strand
	nextPiece  atomic.Int32
	unfinished atomic.Int32 // strands

	traced *trace.Call
}

// workspace is what a Comm keeps between collectives.
type workspace struct {
	group    *p2p.Group
	topology *schedule.Topology
	oneHost  bool
	blocking *run
	spare    sync.Pool // of runs for Start forms, of which there may have been thousands
}

func newWorkspace(c *ranks.Comm) *workspace {
	g := p2p.GroupOf(c)
	hosts := make([]string, c.Size())
	for rank := range hosts {
		hosts[rank] = c.Member(rank).Host
	}
	facts := schedule.Facts{Hosts: hosts, Crowded: g.Shape().Crowded, SharedMemory: g.Shape().SharedMemory}
	w := &workspace{group: g, topology: schedule.NewTopology(facts)}
	w.oneHost = len(slices.Compact(slices.Clone(hosts))) == 1
	w.blocking = w.newRun()
	w.spare.New = func() any { return w.newRun() }
	return w
}

func (w *workspace) newRun() *run {
	r := &run{home: w, plan: schedule.NewPlan(w.topology, w.group.Rank())}
	r.strands = []strand{{run: r}}
	return r
}

// begin enters a collective that reads src and writes dst, either of which may be empty.
// It replaces one that has a Layout by contiguous memory. Unless it fails, the caller must
// plan and execute.
func begin(by caller, call *frame.Call, dst, src *elem.Span) (*run, error) {
	if dst.Layout != nil && dst.Layout.Repeats() {
		return nil, reject(by.comm, call.Collective, elem.ErrRepeats)
	}
	g, op := p2p.GroupOf(by.comm), call.Op
	call.Op = op.Shared()
	turn, err := g.Begin(by.ctx, call)
	if err != nil {
		return nil, g.Explain(call.Collective.String(), err)
	}
	w, ok := turn.Workspace.(*workspace)
	if !ok {
		w = newWorkspace(by.comm)
		turn.Workspace = w
	}
	r := w.blocking
	if by.request != nil {
		r = w.spare.Get().(*run)
	}
	r.turn, r.name, r.typ, r.op = turn, call.Collective, call.Type, op
	r.plan.Ordered, r.terms, r.sparse, r.roomy = op.Ordered(), 0, false, false
	if t := g.Trace; t != nil {
		r.traced = t.Collective(tracedBytes(dst, src))
	}
	if dst.GPU != nil || src.GPU != nil || dst.Layout != nil || src.Layout != nil {
		r.useUnusual(dst, src)
	}
	return r, nil
}

func tracedBytes(dst, src *elem.Span) int {
	if len(src.Bytes) == 0 {
		return dst.Size()
	}
	return src.Size()
}

// execute carries out the plan, or has that done in the background, and leaves the
// collective. out lies in dst, or else in src if it is moved to dst afterwards.
func (r *run) execute(by caller, out, in []byte) error {
	if by.request != nil || r.used || r.gpu != nil || r.then != nil || r.op >= elem.Mean || r.traced != nil {
		return r.executeFully(by, out, in)
	}
	// This is all that most calls need, and the rest would add a tenth to a short one's time.
	var memory buffers
	memory[schedule.Out], memory[schedule.In] = out, in
	if r.plan.Scratch > 0 {
		memory[schedule.Scratch] = r.scratch.borrow(r.plan.Scratch * r.typ.Size())
	}
	s := &r.strands[0]
	err := s.follow(by.ctx, r.turn, &memory)
	if len(r.scratch) > 0 || cap(s.scratch) > 0 {
		r.keepScratch()
	}
	if err != nil {
		err = r.home.group.Explain(r.name.String(), err)
	}
	r.turn.End()
	return err
}

func (r *run) executeFully(by caller, out, in []byte) error {
	r.out, r.in = out, in
	if r.traced != nil {
		defer r.traced.End()
	}
	if by.request != nil {
		r.continueIn(p2p.RequestOf(by.request))
		return nil
	}
	defer r.turn.End()
	defer r.reset()
	return r.home.group.Explain(r.name.String(), r.carryOut(by.ctx, r.turn))
}

// carryOut does all that is left, and waits for it.
func (r *run) carryOut(ctx context.Context, turn *p2p.Collective) error {
	if r.gpu != nil {
		return r.carryOutOnGPU(ctx, turn)
	}
	if err := r.stepOnHost(ctx, turn, r.out, r.in); err != nil {
		return err
	}
	r.deliver()
	return nil
}

// stepOnHost follows the plan in the host's memory.
func (r *run) stepOnHost(ctx context.Context, turn *p2p.Collective, out, in []byte) error {
	s := &r.strands[0]
	for r.bind(out, in); ; {
		if err := s.follow(ctx, turn, &r.buffers); err != nil {
			return err
		}
		if !r.conclude() {
			return nil
		}
	}
}

// bind gives the plan its memory.
func (r *run) bind(out, in []byte) {
	if r.op == elem.Mean {
		in = r.beginMean(in)
	}
	r.buffers[schedule.Out], r.buffers[schedule.In] = out, in
	r.buffers[schedule.Scratch] = r.scratch.borrow(r.plan.Scratch * r.typ.Size())
}

// conclude follows the plan's last step, and reports whether there is now another plan.
func (r *run) conclude() (again bool) {
	if r.op == elem.Mean {
		r.endMean(r.buffers[schedule.Out])
	}
	then := r.then
	if then == nil {
		return false
	}
	r.then = nil
	r.bind(then())
	return true
}

// reset lets go of the caller's memory, and readies r for another collective.
func (r *run) reset() {
	r.then, r.traced, r.out, r.in, r.buffers = nil, nil, nil, nil, buffers{}
	if r.used {
		r.outside = outside{moved: r.moved[:0]}
	}
	r.keepScratch()
}

// keptScratch is the most scratch memory that outlives a call.
const keptScratch = 16 << 20

func (r *run) keepScratch() {
	room := r.scratch.keep(keptScratch)
	for i := range r.strands {
		s := &r.strands[i]
		room = s.sums.keep(s.scratch.keep(room))
	}
}
