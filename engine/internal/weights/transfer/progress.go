package transfer

import (
	"context"
	"fmt"
	"time"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/ranks"
)

const reportEvery = 200 * time.Millisecond

// progress is what a receiver tells rank 0. Its last has Done equal to Total.
type progress struct {
	Done, Total        int64
	Differing, Damaged int // ranges of its host's copy, and of its cache
}

type reporter struct {
	progress
	comm *ranks.Comm
	last time.Time
}

func (r *reporter) advance(ctx context.Context, bytes int) error {
	r.Done += int64(bytes)
	if r.Done < r.Total && time.Since(r.last) < reportEvery {
		return nil
	}
	r.last = time.Now()
	return exchange.Send(ctx, r.comm, 0, progressTag, r.progress)
}

// watch adds up the receivers' progress by host, until all have finished.
func (m *Model) watch(ctx context.Context, c *ranks.Comm, receivers []int) error {
	latest, announced := map[int]progress{}, map[string]bool{}
	for left := len(receivers); left > 0; {
		p, rank, err := exchange.Recv[progress](ranks.Idle(ctx), c, ranks.AnySource, progressTag)
		if err != nil {
			return err
		}
		latest[rank] = p
		if p.Done == p.Total {
			left--
		}
		host := c.Member(rank).Host
		sum, complete := addUp(c, host, receivers, latest)
		if !complete {
			continue
		}
		if !announced[host] {
			announced[host] = true
			m.tellOfDamage(host, sum)
		}
		if sum.Total > 0 && m.opts.Transfer != nil {
			m.opts.Transfer(host, sum.Done, sum.Total)
		}
	}
	return nil
}

// addUp returns a host's progress, once each of its receivers has given its total.
func addUp(c *ranks.Comm, host string, receivers []int, latest map[int]progress) (sum progress, complete bool) {
	for _, r := range receivers {
		if c.Member(r).Host != host {
			continue
		}
		p, heard := latest[r]
		if !heard {
			return sum, false
		}
		sum = progress{sum.Done + p.Done, sum.Total + p.Total, sum.Differing + p.Differing, sum.Damaged + p.Damaged}
	}
	return sum, true
}

func (m *Model) tellOfDamage(host string, p progress) {
	if p.Differing > 0 {
		m.notice(fmt.Sprintf("the model on %s differs in %d of its ranges from that on %s, which is used for those; one of the two is damaged or changed",
			host, p.Differing, m.source.Host))
	}
	if p.Damaged > 0 {
		m.notice(fmt.Sprintf("the cache on %s is damaged in %d of its ranges; fetching those again", host, p.Damaged))
	}
}
