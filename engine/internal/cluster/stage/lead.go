package stage

import (
	"context"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/ranks"
)

// These methods are for rank 0.

// A Reply is the logits of one step. The zero value is ready for Issue.
type Reply struct {
	parts []replyPart // for each rank of the last stage
}

type replyPart struct {
	words, unread []int32
	request       *ranks.Request
}

// Issue starts a step, and does this rank's part of it.
func (w *Worker) Issue(ctx context.Context, ops []state.Op, tokens []int32, r *Reply) error {
	w.message.set(step, ops, len(tokens))
	if err := w.decoder.Embed(w.message.vectors(), tokens); err != nil {
		return err
	}
	last := w.lastStage()
	r.parts = slices.Grow(r.parts[:0], len(last))[:len(last)]
	for i, rank := range last {
		n := 0
		for _, op := range ops {
			n += int(op.Outputs) * rowWords(op.Keep, w.plan.Shares[rank].Vocab)
		}
		p := &r.parts[i]
		p.words = slices.Grow(p.words[:0], n)[:n]
		// A later stage must be able to finish while this rank waits to send it more.
		p.unread, p.request = p.words, nil
		if n > 0 && last[0] != 0 {
			p.request = ranks.StartRecv(w.comm, rank, logitsTag, p.words)
		}
	}
	packed, err := w.start(ctx)
	if last[0] == 0 {
		copy(r.parts[0].words, packed)
	}
	return err
}

func (w *Worker) lastStage() []int { return w.plan.Stages[len(w.plan.Stages)-1] }

// start sends the message on its way through the stages.
func (w *Worker) start(ctx context.Context) ([]int32, error) {
	if w.team.comm == nil {
		return nil, w.send(ctx, w.plan.Stages[0][0], messageTag, w.message.words)
	}
	if err := w.team.share(ctx, ctx, &w.message); err != nil {
		return nil, err
	}
	return w.work(ctx)
}

// Ready reports whether Await would wait for no other stage.
func (r *Reply) Ready() bool {
	for _, p := range r.parts {
		if p.request == nil {
			continue
		}
		select {
		case <-p.request.Done():
		default:
			return false
		}
	}
	return true
}

// Await waits for a step's logits. Replies are awaited in the order of their steps.
func (w *Worker) Await(ctx context.Context, r *Reply) (err error) {
	start := time.Now()
	for i, rank := range w.lastStage() {
		switch p := &r.parts[i]; {
		case err != nil || rank == 0 || len(p.words) == 0:
		case p.request != nil:
			_, err = p.request.Wait(ctx)
		default:
			_, err = ranks.Recv(ctx, w.comm, rank, logitsTag, p.words)
		}
	}
	w.passing += time.Since(start)
	return err
}

// NextRow sets the next row of a reply's logits, whose op has this Keep. Those
// that do not matter may be -Inf. A nil row skips one.
func (w *Worker) NextRow(r *Reply, keep int32, row []float32) {
	for i, rank := range w.lastStage() {
		p := &r.parts[i]
		p.unread = unpack(row, p.unread, keep, w.plan.Shares[rank].Vocab)
	}
}

// Stop makes every rank's Follow return, after the steps under way.
func (w *Worker) Stop(ctx context.Context) error { return w.tellAll(ctx, stop) }

func (w *Worker) tellAll(ctx context.Context, kind int32) error {
	w.message.set(kind, nil, 0)
	for rank, share := range w.plan.Shares {
		if rank == 0 || share.Layers.Len() > 0 {
			continue
		}
		if err := ranks.Send(ctx, w.comm, rank, messageTag, w.message.words); err != nil {
			return err
		}
	}
	_, err := w.start(ctx)
	return err
}
