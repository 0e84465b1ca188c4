package stage

import (
	"context"
	"time"

	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// A Report is what a rank has done since it loaded its share.
type Report struct {
	Member                ranks.Member
	Compute, Wait, Paused time.Duration
	Resident              int64 // bytes
}

func (w *Worker) report() []int64 {
	summing := w.sums.waited
	return []int64{int64(w.busy - summing), int64(summing + w.passing), int64(w.sums.pauses.paused()), machine.Resident()}
}

// A Poll is reports on their way to rank 0. It is safe for concurrent use.
type Poll struct {
	members  []ranks.Member
	requests []*ranks.Request
	words    [][4]int64
}

// Poll asks every rank for its report, after the steps under way. It is for
// rank 0.
func (w *Worker) Poll(ctx context.Context) (*Poll, error) {
	p := &Poll{requests: make([]*ranks.Request, w.comm.Size()), words: make([][4]int64, w.comm.Size())}
	for rank := range p.requests {
		p.members = append(p.members, w.comm.Member(rank))
		p.requests[rank] = ranks.StartRecv(w.comm, rank, reportTag, p.words[rank][:])
	}
	if w.team.comm == nil { // then no message passes through this rank
		if err := ranks.Send(ctx, w.comm, 0, reportTag, w.report()); err != nil {
			return nil, err
		}
	}
	return p, w.tellAll(ctx, report)
}

// Reports returns every rank's, or nil if one has failed or ctx ends first. The
// poll goes on regardless.
func (p *Poll) Reports(ctx context.Context) (all []Report) {
	for rank, request := range p.requests {
		if !Arrives(ctx, request.Done()) {
			return nil
		}
		if _, err := request.Wait(context.WithoutCancel(ctx)); err != nil {
			return nil
		}
		words := p.words[rank]
		all = append(all, Report{p.members[rank], time.Duration(words[0]), time.Duration(words[1]), time.Duration(words[2]), words[3]})
	}
	return all
}

// Arrives reports whether done is closed by the time that ctx ends, which may be past.
func Arrives(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return IsClosed(done)
	}
}

// IsClosed does not wait.
func IsClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
