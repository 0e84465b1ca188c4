package stage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/ranks"
)

// Follow takes part in steps until rank 0 calls Stop.
func (w *Worker) Follow(ctx context.Context) error {
	idle := ranks.Idle(ctx)
	for {
		if w.team.isHead() {
			if err := w.receive(idle); err != nil {
				return err
			}
		}
		if err := w.share(ctx, idle); err != nil {
			return err
		}
		stops := w.message.kind() == stop
		reply, err := w.work(ctx)
		switch {
		case err != nil:
			return err
		case stops:
			return w.complete(ctx, &w.relay.answer)
		case reply == nil:
		case LaterStages(w.plan) == 0: // then nothing else is under way
			err = w.answerNow(ctx, reply)
		default:
			w.relay.answer = ranks.StartSend(w.comm, 0, logitsTag, reply)
		}
		if err != nil {
			return err
		}
	}
}

func (w *Worker) answerNow(ctx context.Context, reply []int32) error {
	if len(reply) == 1 {
		return nil
	}
	start := time.Now()
	err := ranks.Send(ctx, w.comm, 0, logitsTag, reply)
	w.passing += time.Since(start)
	return err
}

// share gives the stage the head's message, and its verdict on a tentative one.
func (w *Worker) share(ctx, idle context.Context) error {
	if w.team.isHead() && (w.message.kind() == tentative || w.message.kind() == skipped) {
		switch err := w.checkWanted(ctx); {
		case errors.Is(err, errWithdrawn):
			w.message.skip()
		case err != nil:
			return err
		}
	}
	return w.team.share(ctx, idle, &w.message)
}

// work does the stage's part of the message, and passes it on. In the last stage it
// returns this rank's reply to a step.
func (w *Worker) work(ctx context.Context) (reply []int32, err error) {
	switch w.message.kind() {
	case step, tentative, skipped:
		reply, err = w.compute(ctx)
	case report:
		err = ranks.Send(ctx, w.comm, 0, reportTag, w.report())
	}
	if err == nil && w.next != 0 && w.team.isHead() {
		err = w.pass(ctx, w.next)
	}
	return reply, err
}

func (w *Worker) compute(ctx context.Context) (reply []int32, _ error) {
	defer w.startSpan().End()
	start := time.Now()
	w.sums.pauses.endWait(start)
	defer func() { w.sums.pauses.beginWait(time.Now()) }() // for the next step
	logits, err := w.forward(ctx)
	w.busy += time.Since(start)
	if err != nil {
		return nil, err
	}
	if w.next == 0 {
		if reply, err = w.pack(ctx, logits); err != nil {
			return nil, err
		}
	}
	if w.comm.Rank() != 0 {
		w.message.addTime(time.Since(start))
	}
	if reply != nil {
		reply[0] = w.message.words[laterWord]
		if w.message.kind() == skipped {
			reply[0] = skippedReply
		}
	}
	return reply, nil
}

// startSpan shows this rank's part of a step in the job's trace.
func (w *Worker) startSpan() ranks.Span {
	name, tokens, sequences := "step", 0, 0
	for _, op := range w.message.ops() {
		switch op.Kind {
		case state.Feed:
			tokens, sequences = tokens+int(op.Count), sequences+1
		case state.Guess:
			name, tokens, sequences = "guess", tokens+1, sequences+1
		}
	}
	return w.comm.StartSpan(name).With("step", int(w.message.serial())).With("stage", w.stage).With("tokens", tokens).With("sequences", sequences)
}

// forward applies the message's ops, and computes its tokens unless they are withdrawn.
func (w *Worker) forward(ctx context.Context) (logits backend.HostRows, err error) {
	w.batch.reset()
	for _, op := range w.message.ops() {
		fed, err := w.caches.Apply(op)
		if err != nil {
			return logits, err
		}
		w.batch.add(op, fed)
	}
	w.count(w.WeightBytes() + w.caches.Bytes())
	stranded := slices.ContainsFunc(w.batch.segments, func(s nn.Segment) bool { return s.State.Stranded() })
	switch kind := w.message.kind(); {
	case kind == step && stranded:
		return logits, errStranded
	case kind != skipped && !stranded:
		if logits, err = w.batch.run(ctx, w.decoder, w.message.vectors()); !errors.Is(err, errWithdrawn) {
			return logits, err
		}
	}
	w.message.skip()
	for _, s := range w.batch.segments {
		s.State.Skip()
	}
	return backend.HostRows{}, nil
}

func (w *Worker) pack(ctx context.Context, logits backend.HostRows) ([]int32, error) {
	if err := w.complete(ctx, &w.relay.answer); err != nil {
		return nil, err
	}
	start, ops := time.Now(), w.message.ops()
	if logits.N == 0 {
		ops = nil
	}
	reply := w.packer.pack(logits, w.plan.Shares[w.comm.Rank()].Vocab, ops)
	w.busy += time.Since(start)
	return reply, nil
}
