package transfer

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/weights/store"
	"github.com/goclust/goclust/ranks"
)

// A receiver is one rank's side of a transfer.
type receiver struct {
	*Model
	stream stream
	lack   region
	report reporter
}

// receive takes what it can from the local copy, then from the cache, and has
// the rest sent. After the first load, that is only what the sender can prove.
func (m *Model) receive(ctx context.Context, s stream, parts []checkpoint.Part) error {
	lack, err := m.lacking(parts)
	if err != nil {
		return err
	}
	r := receiver{Model: m, stream: s, lack: lack, report: reporter{comm: s.comm}}
	noCache := m.openCache(ctx) // a rank with a good copy needs none
	if m.local != nil && !m.loaded {
		if err := r.useCopy(ctx); err != nil {
			return err
		}
	}
	var wanted []store.Range
	if noCache == nil {
		if wanted, err = r.useCache(ctx); err != nil {
			return err
		}
	}
	rest := lack.ranges(m.tensors)
	offered, err := r.offered(ctx, rest)
	if err != nil {
		return err
	}
	wanted = append(wanted, chosen(rest, offered)...)
	switch {
	case m.bypassCache && !anyPaged(parts): // those are read after the load too
		m.borrow(s.peer, wanted)
		return r.download(ctx, nil)
	case len(wanted) > 0 && noCache != nil:
		m.cacheFailed = true
		return noCache
	}
	return r.download(ctx, wanted)
}

// offered reports of each range whether the sender has the model's bytes for it.
func (r *receiver) offered(ctx context.Context, ranges []store.Range) ([]bool, error) {
	if !r.loaded {
		return slices.Repeat([]bool{true}, len(ranges)), nil
	}
	if err := r.stream.ask(ctx, wantProofs, ranges); err != nil {
		return nil, err
	}
	// The sender reads them all first.
	right, _, err := exchange.Recv[[]bool](ranks.Idle(ctx), r.stream.comm, r.stream.peer, replyTag)
	return right, err
}

func (r *receiver) size(of store.Range) int64 { return byteSize(r.tensors[of.Tensor], of) }

// useCopy reads only this rank's share of the copy, while the source reads the
// same of its files.
func (r *receiver) useCopy(ctx context.Context) error {
	ranges := slices.DeleteFunc(r.lack.ranges(r.tensors), func(part store.Range) bool { return r.local.lacks(part.Tensor) })
	if err := r.stream.ask(ctx, wantStoredSums, ranges); err != nil {
		return err
	}
	for _, part := range ranges {
		own, unreadable := r.local.sum(ctx, r.local.stored, part, r.stream.buf)
		right, err := r.stream.receiveSum(ctx)
		if err != nil {
			return err
		}
		if unreadable != nil || own != right {
			r.report.Differing++
			continue
		}
		r.local.used.Store(true)
		r.addPiece(piece{Range: part})
		r.lack.remove(part)
	}
	return nil
}

// useCache returns the entries that are damaged. Each is to be fetched whole and
// so replaced, since deleting it could take away another rank's repair.
func (r *receiver) useCache(ctx context.Context) (damaged []store.Range, err error) {
	entries := slices.DeleteFunc(r.folder.Entries(), func(e store.Entry) bool {
		return !inside(r.tensors, e.Range) || !touches(r.lack[e.Tensor], e.Range)
	})
	// The last tensor goes first, so that the page cache is left with those that
	// load first.
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return b.Tensor - a.Tensor })
	ranges := make([]store.Range, len(entries))
	for i, e := range entries {
		ranges[i] = e.Range
	}
	offered, err := r.offered(ctx, ranges)
	if err != nil {
		return nil, err
	}
	if err := r.stream.ask(ctx, wantSums, chosen(ranges, offered)); err != nil {
		return nil, err
	}
	for _, e := range chosen(entries, offered) {
		right, err := r.stream.receiveSum(ctx)
		if err != nil {
			return nil, err
		}
		if e.Sum != right || !touches(r.lack[e.Tensor], e.Range) {
			continue
		}
		r.lack.remove(e.Range)
		if r.folder.Intact(e.Name(), e.Sum, r.stream.buf) {
			r.addPiece(cachedPiece(e))
		} else {
			damaged = append(damaged, e.Range)
		}
	}
	r.report.Damaged = len(damaged)
	return damaged, nil
}

func (r *receiver) download(ctx context.Context, ranges []store.Range) error {
	for _, part := range ranges {
		r.report.Total += r.size(part)
	}
	if len(ranges) > 0 {
		if err := r.folder.CheckRoom(r.report.Total); err != nil {
			r.cacheFailed = true
			return err
		}
	}
	if err := r.stream.ask(ctx, wantWeights, ranges); err != nil {
		return err
	}
	arrived := func(bytes int) error { return r.report.advance(ctx, bytes) }
	if err := arrived(0); err != nil {
		return err
	}
	for _, part := range ranges {
		entry := store.Entry{Range: part}
		err := r.folder.Put(
			func(w io.Writer) error { return r.stream.receive(ctx, w, r.size(part), arrived) },
			func(sum uint64) (string, error) {
				entry.Sum = sum
				return entry.Name(), r.stream.confirm(ctx, "tensor "+r.tensors[part.Tensor].Name, sum)
			})
		if err != nil {
			_, fromLink := errors.AsType[*ranks.OpError](err)
			r.cacheFailed = !fromLink
			return err
		}
		r.addPiece(cachedPiece(entry))
	}
	return nil
}
