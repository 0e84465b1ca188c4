package stage

import (
	"context"
	"time"

	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// A Report is what a rank has done since it loaded its share.
type Report struct {
	Compute, Wait time.Duration
	Resident      int64 // bytes
}

func (w *Worker) report() []int64 {
	summing := w.sums.waited
	return []int64{int64(w.busy - summing), int64(summing + w.passing), machine.Resident()}
}

// A Poll is reports on their way to rank 0. It is safe for concurrent use.
type Poll struct {
	requests []*ranks.Request
	words    [][3]int64
}

// Poll asks every rank for its report, after the steps under way. It is for
// rank 0.
func (w *Worker) Poll(ctx context.Context) (*Poll, error) {
	p := &Poll{make([]*ranks.Request, w.comm.Size()), make([][3]int64, w.comm.Size())}
	for rank := range p.requests {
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
		select {
		case <-request.Done():
		case <-ctx.Done():
			return nil
		}
		if _, err := request.Wait(context.WithoutCancel(ctx)); err != nil {
			return nil
		}
		words := p.words[rank]
		all = append(all, Report{time.Duration(words[0]), time.Duration(words[1]), words[2]})
	}
	return all
}
