package collectives

import (
	"context"
	"fmt"

	"github.com/goclust/goclust/collectives/internal/schedule"
	"github.com/goclust/goclust/internal/messaging/elem"
	"github.com/goclust/goclust/internal/messaging/fold"
	"github.com/goclust/goclust/internal/messaging/p2p"
)

// strand follows steps of a plan in the host's memory, a round at a time.
type strand struct {
	run     *run
	steps   []schedule.Step // that have not begun, in the background
	late    []lateFold
	scratch arena // for those
	sums    arena // the plan's Scratch, unless this is the first strand
}

// lateFold is a fold that waits for the end of its round.
type lateFold struct {
	with         p2p.Fold
	dst, arrived []byte
}

// buffers is the memory that a plan's Refs name.
type buffers [schedule.Buffers][]byte

// follow carries out the whole plan, and waits for it.
func (s *strand) follow(ctx context.Context, turn *p2p.Collective, memory *buffers) error {
	plan := &s.run.plan
	for piece := range plan.Pieces() {
		turn.EnterPiece(piece)
		for steps, begun := plan.Piece(piece), false; len(steps) > 0; s.endRound() {
			if steps, begun = s.beginRound(turn, steps, memory, true); !begun {
				break
			}
			if err := turn.Wait(ctx); err != nil {
				s.dropLate()
				return err
			}
		}
	}
	return nil
}

// beginRound starts steps up to the end of a round that must be waited for, if there is one,
// and returns the rest. If mayLinger is set, it may wait a microsecond or two for a message.
func (s *strand) beginRound(turn *p2p.Collective, steps []schedule.Step, memory *buffers, mayLinger bool) (rest []schedule.Step, begun bool) {
	r := s.run
	width := r.typ.Size()
	bytesAt := func(ref schedule.Ref, skip, count int) []byte {
		return memory[ref.Buffer][(ref.At+skip)*width:][:count*width]
	}
	for i := range steps {
		step := &steps[i]
		switch step.Action {
		case schedule.Send:
			turn.Send(step.Peer, bytesAt(step.Src, 0, step.Count))
		case schedule.Recv, schedule.Fold:
			var with p2p.Fold
			dst := bytesAt(step.Dst, 0, step.Count)
			if step.Action == schedule.Fold {
				with.Kernel, with.Local, with.LocalFirst = fold.For(r.typ, r.op), bytesAt(step.Src, 0, step.Count), step.SrcFirst
				if !fold.Builtin(r.typ, r.op) && !r.isPlainArithmetic() || len(s.late) > 0 {
					if s.foldLate(turn, step.Peer, dst, with, step.EndsRound && mayLinger) {
						continue
					}
					break
				}
			}
			if step.EndsRound && mayLinger && turn.RecvShort(step.Peer, dst, &with) {
				continue // nothing else was under way, so the round is over
			}
			switch {
			case with.Kernel != nil && turn.Uses(dst):
				s.foldLate(turn, step.Peer, dst, with, false)
			case r.roomy:
				turn.RecvUpTo(step.Peer, dst)
			default:
				turn.Recv(step.Peer, dst, with)
			}
		case schedule.Copy:
			for n := range step.Times {
				move(bytesAt(step.Dst, n*step.DstStride, step.Count), bytesAt(step.Src, n*step.SrcStride, step.Count))
			}
		}
		if step.EndsRound {
			return steps[i+1:], true
		}
	}
	return nil, false
}

// isPlainArithmetic reports whether the run may fold any part of a message as it arrives,
// on the host or on a GPU.
func (r *run) isPlainArithmetic() bool { return fold.Builtin(fold.Lower(r.typ, r.op)) }

// move is copy, but does not touch what is already in place.
func move(dst, src []byte) {
	if !sameStart(dst, src) {
		elem.CopyBytes(dst, src)
	}
}

// foldLate reports whether it has ended the round already, which it may only if asked to.
func (s *strand) foldLate(turn *p2p.Collective, peer int, dst []byte, with p2p.Fold, mayEndRound bool) bool {
	arrived := s.scratch.borrow(len(dst))
	s.late = append(s.late, lateFold{with, dst, arrived})
	if mayEndRound && turn.RecvShort(peer, arrived, &p2p.Fold{}) {
		s.applyLate()
		return true
	}
	turn.Recv(peer, arrived, p2p.Fold{})
	return false
}

// endRound follows a round that has gone well.
func (s *strand) endRound() {
	if len(s.late) > 0 {
		s.applyLate()
	}
}

// applyLate may run the user's code. If that panics, the other ranks must not wait for this one.
func (s *strand) applyLate() {
	returned := false
	defer func() {
		s.dropLate()
		if r := s.run; !returned {
			cause := recover()
			if cause == nil {
				r.home.group.Revoke(fmt.Errorf("its %v ended the goroutine", r.op))
				return
			}
			r.home.group.Revoke(fmt.Errorf("its %v panicked: %v", r.op, cause))
			panic(cause)
		}
	}()
	for _, f := range s.late {
		f.with.Apply(f.dst, 0, f.arrived)
	}
	returned = true
}

func (s *strand) dropLate() {
	clear(s.late)
	s.late = s.late[:0]
	s.scratch.endLoans()
}
