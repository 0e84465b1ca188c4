package stage

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/ranks"
)

// These methods are for rank 0.

// A Reply is the outcome of one step. The zero value is ready for Issue.
type Reply struct {
	// Await sets these.
	Skipped bool          // the step was withdrawn, and has no logits
	Later   time.Duration // that it took in the stages without rank 0

	serial int32
	parts  []replyPart // for each rank of the last stage
}

// A replyPart is a word, which is skippedReply or else the step's laterWord, and then logits.
type replyPart struct {
	words, unread []int32
	request       *ranks.Request
}

const skippedReply = -1

// Wanted is asked now and then whether rank 0 should go on with a tentative step.
type Wanted func(context.Context) (bool, error)

// Issue starts a step, and does this rank's part of it. With wanted, the step is tentative.
func (w *Worker) Issue(ctx context.Context, ops []state.Op, text nn.Text, r *Reply, wanted Wanted) error {
	kind := step
	if wanted != nil {
		kind = tentative
	}
	w.message.set(kind, ops, len(text.Tokens))
	w.serial = w.serial%math.MaxInt32 + 1
	w.message.words[serialWord], r.serial, w.wanted = w.serial, w.serial, wanted
	if err := w.decoder.Embed(w.message.vectors(), text.Tokens); err != nil {
		return err
	}
	if err := w.decoder.EmbedNGrams(w.message.vectors(), ops, text); err != nil {
		return err
	}
	w.decoder.Inlay(w.message.vectors(), len(text.Tokens), text.Inlays)
	last := w.lastStage()
	r.parts = slices.Grow(r.parts[:0], len(last))[:len(last)]
	for i, rank := range last {
		n := 1
		for _, op := range ops {
			n += int(op.Outputs) * rowWords(op.Keep, w.plan.Shares[rank].Vocab)
		}
		p := &r.parts[i]
		p.words = slices.Grow(p.words[:0], n)[:n]
		// A later stage must be able to finish while this rank waits to send it more.
		p.unread, p.request = p.words[1:], nil
		if last[0] != 0 {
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
		return nil, w.pass(ctx, w.plan.Stages[0][0])
	}
	if err := w.share(ctx, ctx); err != nil {
		return nil, err
	}
	return w.work(ctx)
}

// Ready reports whether Await would wait for no other stage.
func (r *Reply) Ready() bool { return r.Pending() == nil }

// Pending returns a channel that is closed when more of it has come, or nil if it is Ready.
func (r *Reply) Pending() <-chan struct{} {
	for _, p := range r.parts {
		if p.request != nil && !IsClosed(p.request.Done()) {
			return p.request.Done()
		}
	}
	return nil
}

// Words returns the memory that it holds.
func (r *Reply) Words() (n int) {
	for _, p := range r.parts {
		n += cap(p.words)
	}
	return n
}

// Await waits for a step's logits. Replies are awaited in the order of their steps.
func (w *Worker) Await(ctx context.Context, r *Reply) (err error) {
	start := time.Now()
	for i, rank := range w.lastStage() {
		switch p := &r.parts[i]; {
		case err != nil || rank == 0:
		case p.request != nil:
			_, err = p.request.Wait(ctx)
		case len(p.words) > 1:
			_, err = ranks.Recv(ctx, w.comm, rank, logitsTag, p.words)
		}
	}
	w.passing += time.Since(start)
	if err == nil && r.parts[0].request != nil {
		word := r.parts[0].words[0]
		r.Skipped, r.Later = word == skippedReply, time.Duration(word)*time.Microsecond
	}
	return err
}

// CountWait adds the time since start to that spent waiting for other ranks.
func (w *Worker) CountWait(start time.Time) { w.passing += time.Since(start) }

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
