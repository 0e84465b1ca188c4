package collectives

import (
	"cmp"
	"math/bits"

	"github.com/goclust/goclust/internal/messaging/fold"
)

// A Mean is a sum, which each rank divides for itself. Where a sum would overflow, the
// terms are first made smaller by a power of two, which rounds none but the very least.

// headroom is the least power of two that is no less than the number of ranks.
func (r *run) headroom() int { return 1 << bits.Len(uint(r.home.group.Shape().Size-1)) }

// beginMean returns the terms to sum.
func (r *run) beginMean(in []byte) []byte {
	if !fold.DividesFirst(r.typ) {
		return in
	}
	terms := r.scratch.borrow(len(in))
	copy(terms, in)
	fold.Divide(r.typ, terms, float64(r.headroom()))
	return terms
}

func (r *run) endMean(sum []byte) {
	divisor := float64(cmp.Or(r.terms, r.home.group.Shape().Size))
	if fold.DividesFirst(r.typ) {
		divisor /= float64(r.headroom())
	}
	fold.Divide(r.typ, sum, divisor)
}

// meanPiece is how much of a sum on a GPU comes to the host at a time, to be divided.
const meanPiece = 4 << 20

func (r *run) endMeanOnGPU(sum []byte) {
	host := r.scratch.borrow(min(len(sum), max(meanPiece/r.typ.Size(), 1)*r.typ.Size()))
	for ; len(sum) > 0 && r.gpu.err == nil; sum = sum[len(host):] {
		host = host[:min(len(host), len(sum))]
		r.gpu.copy(host, sum[:len(host)])
		r.endMean(host)
		r.gpu.copy(sum[:len(host)], host)
	}
}
