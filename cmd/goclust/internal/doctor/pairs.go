package doctor

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/goclust/goclust/internal/messaging/p2p"
	"github.com/goclust/goclust/ranks"
)

const (
	// budget is roughly what one measurement takes, whatever the link's speed.
	budget    = 40 * time.Millisecond
	mostPings = 200
	leastBulk = 64 << 10
	mostBulk  = 16 << 20
)

// partner returns whom seat meets in a round, of n. Everyone meets everyone
// else once, one at a time, and rests in the round that gives its own seat.
func partner(seat, round, n int) int { return (round - seat + n) % n }

// measurePairs returns the pairs in which seat is the lower.
func measurePairs(ctx context.Context, c *ranks.Comm, examiners []int, seat int) ([]Pair, error) {
	if len(examiners) == 1 {
		return nil, nil
	}
	p := prober{c: c, bulk: make([]byte, mostBulk)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(p.bulk) // so that compression cannot flatter a link
	var pairs []Pair
	for round := range examiners {
		var err error
		switch p.peer = examiners[partner(seat, round, len(examiners))]; {
		case p.peer > c.Rank():
			var pair Pair
			pair, err = p.lead(ctx)
			pairs = append(pairs, pair)
		case p.peer < c.Rank():
			err = p.follow(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

type prober struct {
	c    *ranks.Comm
	peer int
	bulk []byte
}

func (p prober) lead(ctx context.Context) (Pair, error) {
	pair := Pair{From: p.c.Member(p.c.Rank()).Host, To: p.c.Member(p.peer).Host}
	// The first trip opens the connection, and waits for the peer's last round.
	if _, err := p.trip(ranks.Idle(ctx), 0, 0); err != nil {
		return pair, err
	}
	var trips []time.Duration
	for start := time.Now(); len(trips) < 5 || len(trips) < mostPings && time.Since(start) < budget; {
		took, err := p.trip(ctx, 0, 0)
		if err != nil {
			return pair, err
		}
		trips = append(trips, took)
	}
	slices.Sort(trips)
	pair.LatencyMicros = trips[len(trips)/2].Seconds() * 1e6 / 2

	out, err := rate(func(size int) (time.Duration, error) { return p.trip(ctx, size, 0) })
	if err != nil {
		return pair, err
	}
	back, err := rate(func(size int) (time.Duration, error) { return p.trip(ctx, 0, size) })
	if err != nil {
		return pair, err
	}
	pair.BytesPerSecond, pair.Link, pair.Fallback = min(out, back), p.c.Link(p.peer), p2p.GroupOf(p.c).Fallback(p.peer)
	return pair, ranks.Send(ctx, p.c, p.peer, tagDone, []int{0, 0})
}

// rate moves ever more bytes until that takes long enough to tell, and takes the
// better of two tries at that size. Smaller ones can fit in a shaper's burst.
func rate(move func(size int) (time.Duration, error)) (float64, error) {
	for size := leastBulk; ; size *= 4 {
		took, err := move(size)
		if err != nil {
			return 0, err
		}
		if took > budget || size == mostBulk {
			again, err := move(size)
			return float64(size) / min(took, again).Seconds(), err
		}
	}
}

// trip times the sending of out bytes, and an answer of back bytes.
func (p prober) trip(ctx context.Context, out, back int) (time.Duration, error) {
	start := time.Now()
	err := ranks.Send(ctx, p.c, p.peer, tagProbe, []int{out, back})
	if err == nil && out > 0 {
		err = ranks.Send(ctx, p.c, p.peer, tagProbe, p.bulk[:out])
	}
	if err == nil {
		_, err = ranks.Recv(ctx, p.c, p.peer, tagProbe, p.bulk[:back])
	}
	return time.Since(start), err
}

// follow answers trips until the peer is done.
func (p prober) follow(ctx context.Context) error {
	sizes := make([]int, 2)
	for {
		status, err := ranks.Recv(ranks.Idle(ctx), p.c, p.peer, ranks.AnyTag, sizes)
		if err != nil || status.Tag == tagDone {
			return err
		}
		if sizes[0] > 0 {
			if _, err := ranks.Recv(ctx, p.c, p.peer, tagProbe, p.bulk); err != nil {
				return err
			}
		}
		if err := ranks.Send(ctx, p.c, p.peer, tagProbe, p.bulk[:sizes[1]]); err != nil {
			return err
		}
	}
}
