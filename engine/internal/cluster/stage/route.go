package stage

import (
	"context"
	"slices"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/ranks"
)

// leastRouted is the tokens for each rank from which routing saves more bytes
// than its extra rounds cost.
const leastRouted = 4

// A router sums what experts on different ranks have made of a batch. Each
// token has a home rank. An all-to-all takes to it only the results of the ranks
// that the token visited, and an allgather hands out the sums.
type router struct {
	visited         []uint8 // by rank, then token
	leaving, coming []float32
	sent, got, held []int // elements, by rank
}

func (r *router) sum(ctx context.Context, c *ranks.Comm, x backend.HostRows) error {
	n, me, stride := c.Size(), c.Rank(), len(x.Data)/x.N
	row := func(token int) []float32 { return x.Data[token*stride:][:stride] }
	firstAt := func(home int) int { return home * x.N / n }

	r.visited, r.leaving = zeros(r.visited, n*x.N), r.leaving[:0]
	r.sent, r.got, r.held = zeros(r.sent, n), zeros(r.got, n), zeros(r.held, n)
	mine := r.visited[me*x.N:][:x.N]
	for home := range n {
		for token := firstAt(home); token < firstAt(home+1); token++ {
			r.held[home] += stride
			if slices.ContainsFunc(row(token), func(v float32) bool { return v != 0 }) {
				mine[token], r.leaving, r.sent[home] = 1, append(r.leaving, row(token)...), r.sent[home]+stride
			}
		}
	}
	if err := collectives.AllGather(ctx, c, r.visited, mine); err != nil {
		return err
	}

	lo, hi, total := firstAt(me), firstAt(me+1), 0
	for from := range n {
		for _, visited := range r.visited[from*x.N:][lo:hi] {
			r.got[from] += int(visited) * stride
		}
		total += r.got[from]
	}
	r.coming = zeros(r.coming, total)
	if err := collectives.AllToAllV(ctx, c, r.coming, r.leaving, r.got, r.sent); err != nil {
		return err
	}

	home, rest := x.Data[lo*stride:hi*stride], r.coming
	clear(home)
	for from := range n {
		for token := lo; token < hi; token++ {
			if r.visited[from*x.N+token] == 0 {
				continue
			}
			to := row(token)
			for i, v := range rest[:stride] {
				to[i] += v
			}
			rest = rest[stride:]
		}
	}
	return collectives.AllGatherV(ctx, c, x.Data, home, r.held)
}

func zeros[T any](s []T, n int) []T { return append(s[:0], make([]T, n)...) }
