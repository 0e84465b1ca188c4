package collectives

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// A rank with a GPU's buffers follows the same plan as any other, so the ranks
// need not agree on where their buffers lie.

// mirrorUpTo is the length up to which one copy to the host and one back beat a
// copy for each step.
const mirrorUpTo = 128 << 10

// onGPU is the part of a run that has a buffer on a GPU.
type onGPU struct {
	streams []*elem.GPU    // each awaits what its stream held when the collective was called
	first   [][2]elem.Span // copies that must wait for those, as dst and src
	buffers []elem.Span    // dst, src, and scratch memory
	loans   []func()
	err     error // the first, after which nothing more is done
}

// heldWork is a Device whose stream holds what it held at some moment, and nothing later.
type heldWork struct {
	elem.Device
	wait func(context.Context) error
}

func (h heldWork) Pending(uintptr) func(context.Context) error { return h.wait }

func newOnGPU(dst, src *elem.GPU) *onGPU {
	g := new(onGPU)
	for _, gpu := range slices.Compact([]*elem.GPU{src, dst}) {
		if gpu != nil {
			g.streams = append(g.streams, &elem.GPU{Device: heldWork{gpu.Device, gpu.Pending(gpu.Stream)}})
		}
	}
	return g
}

// prepare waits for the streams, and makes the first copies.
func (g *onGPU) prepare(ctx context.Context, group *p2p.Group) {
	for _, stream := range g.streams {
		g.err = cmp.Or(g.err, group.AwaitStream(ctx, stream))
	}
	for _, c := range g.first {
		if g.err == nil {
			g.check(elem.Copy(c[0], c[1]))
		}
	}
}

func (g *onGPU) check(err error) {
	if g.err == nil && err != nil {
		g.err = fmt.Errorf("its GPU failed: %w", err)
	}
}

// span says where some bytes of the run's buffers lie.
func (g *onGPU) span(b []byte) elem.Span {
	for _, buffer := range g.buffers {
		if elem.Overlap(buffer.Bytes, b) {
			return elem.Span{Bytes: b, GPU: buffer.GPU}
		}
	}
	return elem.Span{Bytes: b}
}

func (g *onGPU) copy(dst, src []byte) {
	if g.err == nil && !sameStart(dst, src) {
		g.check(elem.Copy(g.span(dst), g.span(src)))
	}
}

// borrow returns scratch memory on a GPU, or nil after a failure.
func (g *onGPU) borrow(gpu *elem.GPU, n int) []byte {
	if g.err != nil || n == 0 {
		return nil
	}
	memory, release, err := gpu.Borrow(n)
	g.check(err)
	if err == nil {
		g.buffers, g.loans = append(g.buffers, elem.Span{Bytes: memory, GPU: gpu}), append(g.loans, release)
	}
	return memory
}

// repay gives back all but the first loans.
func (g *onGPU) repay(kept int) {
	for _, release := range g.loans[kept:] {
		release()
	}
	g.buffers, g.loans = g.buffers[:2+kept], g.loans[:kept]
}

// carryOutOnGPU is carryOut for a run that has a buffer on a GPU.
func (r *run) carryOutOnGPU(ctx context.Context, turn *p2p.Collective) (err error) {
	g, group := r.gpu, r.home.group
	defer func() {
		g.repay(0)
		r.gpu = nil
	}()
	g.prepare(ctx, group)
	to, from := g.span(r.out), g.span(r.in)
	gpu := cmp.Or(to.GPU, from.GPU)
	holds := func(s elem.Span) bool { return len(s.Bytes) == 0 || s.GPU != nil && s.GPU.Device == gpu.Device }
	switch {
	case g.err != nil:
	case max(len(r.out), len(r.in)) > mirrorUpTo && gpu != nil && holds(to) && holds(from) && r.suitsGPU():
		err = r.stepOnGPU(ctx, turn, gpu)
	default:
		err = r.stepOnMirrors(ctx, turn)
	}
	if g.err == nil && err == nil {
		r.deliver()
	}
	if g.err == nil && err == nil {
		return nil
	}
	group.Revoke(cmp.Or(g.err, err)) // the others cannot finish, or not the next one
	_ = turn.Wait(ctx)               // for what was started before the failure
	return group.Err()
}

// suitsGPU reports whether a GPU has the kernel for the run's folds.
func (r *run) suitsGPU() bool {
	return r.isPlainArithmetic() && (r.op != elem.Mean || !fold.DividesFirst(r.typ)) || r.op == 0
}

// stepOnMirrors runs the plan on copies in the host's memory.
func (r *run) stepOnMirrors(ctx context.Context, turn *p2p.Collective) error {
	g, out, in := r.gpu, r.out, r.in
	mirror := func(b []byte, fill bool) []byte {
		if g.span(b).GPU == nil {
			return b
		}
		twin := r.scratch.borrow(len(b))
		if fill {
			g.copy(twin, b)
		}
		return twin
	}
	var hostOut, hostIn []byte
	switch { // if the two overlap, one holds the other
	case !elem.Overlap(out, in):
		hostOut, hostIn = mirror(out, len(in) == 0), mirror(in, true)
	case len(out) >= len(in):
		hostOut = mirror(out, true)
		hostIn = hostOut[offsetIn(out, in):][:len(in)]
	default:
		hostIn = mirror(in, true)
		hostOut = hostIn[offsetIn(in, out):][:len(out)]
	}
	if g.err != nil {
		return nil
	}
	if err := r.stepOnHost(ctx, turn, hostOut, hostIn); err != nil {
		return err
	}
	for at, n := range r.written() {
		if !r.sparse {
			g.copy(out, hostOut)
			break
		}
		g.copy(out[at:][:n], hostOut[at:][:n])
	}
	return nil
}

func offsetIn(whole, part []byte) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
}

// stepOnGPU runs the plan in a GPU's memory, and folds with its kernels.
func (r *run) stepOnGPU(ctx context.Context, turn *p2p.Collective, gpu *elem.GPU) error {
	r.buffers = buffers{schedule.Out: r.out, schedule.In: r.in, schedule.Scratch: r.gpu.borrow(gpu, r.plan.Scratch*r.typ.Size())}
	for piece := range r.plan.Pieces() {
		turn.EnterPiece(piece)
		if err := r.followOnGPU(ctx, turn, gpu, r.plan.Piece(piece)); err != nil {
			return err
		}
	}
	if r.op == elem.Mean {
		r.endMeanOnGPU(r.out)
	}
	return nil
}

func (r *run) followOnGPU(ctx context.Context, turn *p2p.Collective, gpu *elem.GPU, steps []schedule.Step) error {
	g, width := r.gpu, r.typ.Size()
	typ, op := fold.Lower(r.typ, r.op)
	lent := len(g.loans)
	var late []func() error
	for i := 0; i < len(steps) && g.err == nil; i++ {
		step := &steps[i]
		at := func(ref schedule.Ref, skip int) []byte {
			return r.buffers[ref.Buffer][(ref.At+skip)*width:][:step.Count*width]
		}
		switch step.Action {
		case schedule.Send:
			turn.SendGPU(step.Peer, at(step.Src, 0), gpu.Device)
		case schedule.Recv:
			turn.RecvGPU(step.Peer, at(step.Dst, 0), gpu.Device, elem.Fold{})
		case schedule.Fold:
			dst, with := at(step.Dst, 0), elem.Fold{Type: typ, Op: op, Local: at(step.Src, 0), LocalFirst: step.SrcFirst}
			if len(late) == 0 && !turn.Uses(dst) {
				turn.RecvGPU(step.Peer, dst, gpu.Device, with)
				break
			}
			arrived := g.borrow(gpu, len(dst))
			if g.err == nil {
				turn.RecvGPU(step.Peer, arrived, gpu.Device, elem.Fold{})
				late = append(late, func() error { return gpu.Combine(dst, with, arrived) })
			}
		case schedule.Copy:
			for n := range step.Times {
				g.copy(at(step.Dst, n*step.DstStride), at(step.Src, n*step.SrcStride))
			}
		}
		if step.EndsRound && g.err == nil {
			if err := turn.Wait(ctx); err != nil {
				return err
			}
			for _, combine := range late {
				g.check(combine())
			}
			late = late[:0]
			g.repay(lent)
		}
	}
	return nil
}
