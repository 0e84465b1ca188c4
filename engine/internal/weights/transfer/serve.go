package transfer

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// A request asks the sender for something about each of some ranges.
type request struct {
	Want   want
	Ranges []store.Range
}

type want int

const (
	wantStoredSums want = iota // of the bytes in the files, before any quantising
	wantSums
	wantProofs  // whether the files still hold the model there
	wantLoan    // the weights, with more requests to come
	wantWeights // a rank's last request
)

func (s stream) ask(ctx context.Context, what want, ranges []store.Range) error {
	return exchange.Send(ctx, s.comm, s.peer, requestTag, request{what, ranges})
}

// rangesAhead keeps the disk ahead of the link. A share skips through the file,
// which the kernel's own read-ahead cannot foresee.
const rangesAhead = 4

// placeOnDisk returns where some rows of a tensor lie.
func placeOnDisk(t checkpoint.Tensor, rows interval.Range) (file *os.File, offset, size int64) {
	stride := int64(t.Type.RowBytes(t.Cols))
	offset, size = int64(rows.Lo)*stride, int64(rows.Len())*stride
	for section := t.Data; section != nil; {
		outer, start, _ := section.Outer()
		offset += start
		file, _ = outer.(*os.File)
		section, _ = outer.(*io.SectionReader)
	}
	return file, offset, size
}

// serve answers one rank's requests.
func (l *localCopy) serve(ctx context.Context, s stream) error {
	for {
		// The rank may be checking its cache, on a slow disk.
		req, _, err := exchange.Recv[request](ranks.Idle(ctx), s.comm, s.peer, requestTag)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(req.Ranges, func(r store.Range) bool { return !inside(l.tensors, r) }); i >= 0 {
			return fmt.Errorf("%s asked for %+v, which is not in the model", s.comm.Member(s.peer), req.Ranges[i])
		}
		if req.Want == wantProofs {
			if err := l.sendProofs(ctx, s, req.Ranges); err != nil {
				return err
			}
			continue
		}
		next := 0
		for i, r := range req.Ranges {
			for ; req.Want == wantWeights && next < min(i+rangesAhead, len(req.Ranges)); next++ {
				if file, offset, size := placeOnDisk(l.stored[req.Ranges[next].Tensor], req.Ranges[next].Rows); file != nil {
					modelfile.WillRead(file, offset, size)
				}
			}
			if err := l.answer(ctx, s, req.Want, r); err != nil {
				return err
			}
		}
		if req.Want == wantWeights {
			return nil
		}
	}
}

func (l *localCopy) sendProofs(ctx context.Context, s stream, ranges []store.Range) error {
	right, err := l.proven(ctx, ranges)
	if err != nil {
		return err
	}
	return exchange.Send(ctx, s.comm, s.peer, replyTag, right)
}

func (l *localCopy) answer(ctx context.Context, s stream, what want, r store.Range) error {
	tensors := l.tensors
	switch what {
	case wantWeights, wantLoan:
		t := tensors[r.Tensor]
		sum, err := s.send(ctx, "tensor "+t.Name+" of "+l.paths[r.Tensor], readRange(t, r))
		if err == nil {
			l.sums.Set(r, t.Type, sum)
		}
		return err
	case wantStoredSums:
		tensors = l.stored
	}
	sum, err := l.sum(ctx, tensors, r, s.buf)
	if err != nil {
		return err
	}
	return s.sendSum(ctx, sum)
}
