package survey

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/ranks"
)

// probeTag is apart from those of a model's steps.
const probeTag ranks.Tag = 100

const (
	// A shaper lets a burst through at any speed, so between hosts only the time
	// that a longer probe adds counts. Under suspectSeconds, the long one follows.
	probeBytes, longProbeBytes = 128 << 10, 2 << 20
	suspectSeconds             = 500e-6

	// Beside a model's steps, fewer trips find the link and its far end free.
	triesBesideSteps = 4

	// A model under this size is not worth the bytes of those probes.
	leastForLongProbes = 256 << 20
)

// anchor returns the rank to which a rank's link is measured: the first of its
// host, or for that one rank 0.
func anchor(c *ranks.Comm, rank int) int {
	for other := range rank {
		if c.Member(other).Host == c.Member(rank).Host {
			return other
		}
	}
	return 0
}

// measureLinks returns this rank's link, unless that is known. An anchor takes its
// ranks in turn, so that each has the link to itself.
func measureLinks(ctx context.Context, c *ranks.Comm, known Known, thorough, busy bool) (link plan.Link, err error) {
	unknown := func(rank int) bool {
		_, ok := known.Links[linkOf(c, rank)]
		return !ok
	}
	longest := probeBytes
	if thorough {
		longest = longProbeBytes
	}
	noise := make([]byte, longest) // which no link can compress
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if c.Rank() > 0 && unknown(c.Rank()) {
		peer := anchor(c, c.Rank())
		link, err = gauge(thorough && c.Member(peer).Host != c.Member(c.Rank()).Host, func(n int) (float64, error) {
			least, err := oneWay(ctx, c, peer, noise[:n])
			for try := 1; busy && try < triesBesideSteps && err == nil; try++ {
				var took float64
				took, err = oneWay(ctx, c, peer, noise[:n])
				least = min(least, took)
			}
			return least, err
		})
		if err == nil {
			err = ranks.Send(ctx, c, peer, probeTag, noise[:0])
		}
	}
	for rank := c.Rank() + 1; rank < c.Size() && err == nil; rank++ {
		if anchor(c, rank) == c.Rank() && unknown(rank) {
			err = echo(ctx, c, rank, noise)
		}
	}
	return link, err
}

// gauge takes the best of a few trips, since a busy moment says nothing of a link.
func gauge(pastBursts bool, seconds func(bytes int) (float64, error)) (link plan.Link, err error) {
	best := func(trips, bytes int) float64 {
		least := math.Inf(1)
		for ; trips > 0 && err == nil; trips-- {
			var took float64
			took, err = seconds(bytes)
			least = min(least, took)
		}
		return least
	}
	link.Latency = best(12, 8)
	first := best(3, probeBytes)
	link.PerByte = max(0, first-link.Latency) / probeBytes
	if pastBursts {
		added, bytes := best(3, 2*probeBytes)-first, probeBytes
		if added < suspectSeconds {
			added, bytes = best(3, longProbeBytes)-first, longProbeBytes-probeBytes
		}
		link.PerByte = max(link.PerByte, added/float64(bytes))
	}
	return link, err
}

// oneWay returns half the time of a round trip to a peer that echoes.
func oneWay(ctx context.Context, c *ranks.Comm, peer int, buf []byte) (float64, error) {
	start := time.Now()
	if err := ranks.Send(ctx, c, peer, probeTag, buf); err != nil {
		return 0, err
	}
	_, err := ranks.Recv(ctx, c, peer, probeTag, buf)
	return time.Since(start).Seconds() / 2, err
}

// echo returns a peer's messages until an empty one comes.
func echo(ctx context.Context, c *ranks.Comm, peer int, buf []byte) error {
	for {
		got, err := ranks.Recv(ctx, c, peer, probeTag, buf)
		if err != nil || got.Count == 0 {
			return err
		}
		if err := ranks.Send(ctx, c, peer, probeTag, buf[:got.Count]); err != nil {
			return err
		}
	}
}
