package collectives

import (
	"cmp"
	"context"
	"fmt"
	"unsafe"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
)

// A rank with a GPU's buffers follows the same plan as any other, so the ranks
// need not agree on where their buffers lie.

// mirrorUpTo is the length up to which one copy to the host and one back beat a
// copy for each step.
const mirrorUpTo = 128 << 10

// onGPU is the part of a run that has a buffer on a GPU.
type onGPU struct {
	buffers []elem.Span // dst, src, and scratch memory
	loans   []func()
	err     error // the first, after which nothing more is done
}

// use tells the run its buffers, and waits for the streams of those on a GPU.
func (r *run) use(ctx context.Context, dst, src *elem.Span) {
	if dst.GPU != nil || src.GPU != nil {
		r.useGPU(ctx, *dst, *src)
	}
}

func (r *run) useGPU(ctx context.Context, dst, src elem.Span) {
	r.gpu = &onGPU{buffers: []elem.Span{dst, src}}
	if r.gpu.err = r.group.AwaitStream(ctx, src.GPU); r.gpu.err == nil && dst.GPU != src.GPU {
		r.gpu.err = r.group.AwaitStream(ctx, dst.GPU)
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

// move is the function move, wherever the bytes lie.
func (r *run) move(dst, src []byte) {
	if r.gpu != nil {
		r.gpu.copy(dst, src)
	} else {
		move(dst, src)
	}
}

// executeOnGPU is execute for a run that has a buffer on a GPU.
func (r *run) executeOnGPU(ctx context.Context, out, in []byte) (err error) {
	g := r.gpu
	r.gpu = nil
	defer g.repay(0)
	to, from := g.span(out), g.span(in)
	gpu := cmp.Or(to.GPU, from.GPU)
	holds := func(s elem.Span) bool { return len(s.Bytes) == 0 || s.GPU != nil && s.GPU.Device == gpu.Device }
	switch {
	case g.err != nil:
	case max(len(out), len(in)) > mirrorUpTo && gpu != nil && holds(to) && holds(from):
		err = r.stepOnGPU(ctx, g, gpu, out, in)
	default:
		err = r.stepOnMirrors(ctx, g, out, in)
	}
	if g.err == nil && err == nil {
		return nil
	}
	r.group.Revoke(cmp.Or(g.err, err)) // the others cannot finish, or not the next one
	_ = r.turn.Wait(ctx)               // for what was started before the failure
	return r.group.Explain(r.call.Collective.String(), r.group.Err())
}

// stepOnMirrors runs the plan on copies in the host's memory.
func (r *run) stepOnMirrors(ctx context.Context, g *onGPU, out, in []byte) error {
	mirror := func(b []byte, fill bool) []byte {
		if g.span(b).GPU == nil {
			return b
		}
		twin := r.borrow(len(b))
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
	err := r.step(ctx, hostOut, hostIn)
	for i := range r.plan.Steps {
		if s := &r.plan.Steps[i]; err == nil && s.Action != schedule.Send && s.Dst.Buffer == schedule.Out {
			g.copy(out, hostOut)
			break
		}
	}
	return err
}

func offsetIn(whole, part []byte) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(whole)))
}

// stepOnGPU runs the plan in a GPU's memory, and folds with its kernels.
func (r *run) stepOnGPU(ctx context.Context, g *onGPU, gpu *elem.GPU, out, in []byte) error {
	width := r.call.Type.Size()
	buffers := [schedule.Buffers][]byte{schedule.Out: out, schedule.In: in, schedule.Scratch: g.borrow(gpu, r.plan.Scratch*width)}
	lent := len(g.loans)
	var late []func() error
	for i := 0; i < len(r.plan.Steps) && g.err == nil; i++ {
		step := &r.plan.Steps[i]
		at := func(ref schedule.Ref, skip int) []byte {
			return buffers[ref.Buffer][(ref.At+skip)*width:][:step.Count*width]
		}
		switch step.Action {
		case schedule.Send:
			r.turn.SendGPU(step.Peer, at(step.Src, 0), gpu.Device)
		case schedule.Recv:
			r.turn.RecvGPU(step.Peer, at(step.Dst, 0), gpu.Device, elem.Fold{})
		case schedule.Fold:
			dst, with := at(step.Dst, 0), elem.Fold{Type: r.call.Type, Op: r.call.Op, Local: at(step.Src, 0), LocalFirst: step.SrcFirst}
			if len(late) == 0 && !r.turn.Uses(dst) {
				r.turn.RecvGPU(step.Peer, dst, gpu.Device, with)
				break
			}
			arrived := g.borrow(gpu, len(dst))
			if g.err == nil {
				r.turn.RecvGPU(step.Peer, arrived, gpu.Device, elem.Fold{})
				late = append(late, func() error { return gpu.Combine(dst, with, arrived) })
			}
		case schedule.Copy:
			for n := range step.Times {
				g.copy(at(step.Dst, n*step.DstStride), at(step.Src, n*step.SrcStride))
			}
		}
		if step.EndsRound && g.err == nil {
			if err := r.turn.Wait(ctx); err != nil {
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
