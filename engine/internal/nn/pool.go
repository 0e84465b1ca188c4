package nn

import (
	"encoding/gob"

	"github.com/goclust/goclust/engine/internal/backend"
)

// A Pool makes one vector of each input's, in place. The blocks after it see only those.
type Pool int

// The ways to pool.
const (
	PoolMean Pool = iota
	PoolFirst
	PoolLast
	PoolMax
)

func init() {
	gob.Register(PoolMean)
	gob.Register(Tanh{})
}

func (p Pool) build(b *builder, in value) value {
	x, e := b.complete(in), b.decoder.encoder
	if e == nil { // a decoder is asked for the last token alone
		return value{Rows: x}
	}
	var pooled []float32
	b.step(func(l *lane) {
		tokens, err := l.Result(l.ctx, l.of(x))
		if err != nil {
			l.rows = 0 // and Run meets the error again
			return
		}
		pooled = pooled[:0]
		first := 0
		for _, n := range e.packed.Lengths {
			pooled = p.appendTo(pooled, tokens, first, n)
			first += n
		}
		l.rows = len(e.packed.Lengths)
		l.Write(l.of(x), pooled)
	})
	return value{Rows: x}
}

func (p Pool) appendTo(pooled []float32, tokens backend.HostRows, first, n int) []float32 {
	switch p {
	case PoolFirst:
		return append(pooled, tokens.Row(first)...)
	case PoolLast:
		return append(pooled, tokens.Row(first+n-1)...)
	}
	pooled = append(pooled, tokens.Row(first)...)
	own := pooled[len(pooled)-tokens.Width:]
	for t := first + 1; t < first+n; t++ {
		if p == PoolMax {
			for i, x := range tokens.Row(t) {
				own[i] = max(own[i], x)
			}
			continue
		}
		addTo(own, tokens.Row(t))
	}
	for i := 0; p == PoolMean && i < len(own); i++ {
		own[i] /= float32(n)
	}
	return pooled
}

func addTo(sum, x []float32) {
	for i, v := range x[:len(sum)] {
		sum[i] += v
	}
}

// Tanh changes its input in place.
type Tanh struct{}

func (Tanh) build(b *builder, in value) value {
	x := b.complete(in)
	b.step(func(l *lane) { l.Cap(l.of(x), 1) })
	return value{Rows: x}
}
