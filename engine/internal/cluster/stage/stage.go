// Package stage is one rank's part in each step of a model.
//
// Rank 0 turns a step's tokens into vectors, and sends them with the step's ops
// to the head of the first stage. A head broadcasts that message within its
// stage, and after computing sends it on. The ranks of the last stage send their
// logits to rank 0. Steps keep their order, so several may be under way.
package stage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/model"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
	"github.com/goclust/goclust/engine/internal/schedule/kvcache"
	"github.com/goclust/goclust/ranks"
)

const (
	messageTag ranks.Tag = iota + 1
	logitsTag
	reportTag
	healthTag
	neverTag
)

// A Worker is used by one goroutine at a time.
type Worker struct {
	comm *ranks.Comm
	plan *plan.Plan
	team team
	// A head gets messages from source, and passes them to next, unless that is 0.
	source, next int

	device   device.Device
	decoder  *model.Decoder
	pool     *kvcache.Pool
	caches   map[int32]*kvcache.Sequence
	message  message
	segments []model.Segment
	packer   packer

	unregister func() // the message's memory

	busy, passing time.Duration
}

// Join forms the stages of a plan. Every rank calls it. With a nil plan there
// are none, and it involves no other rank.
func Join(ctx context.Context, c *ranks.Comm, p *plan.Plan) (*Worker, error) {
	w := &Worker{comm: c, plan: p, caches: map[int32]*kvcache.Sequence{}, message: newMessage(0)}
	if p == nil {
		w.plan = &plan.Plan{Shares: make([]plan.Share, c.Size())}
		return w, nil
	}
	i := slices.IndexFunc(p.Stages, func(stage []int) bool { return slices.Contains(stage, c.Rank()) })
	if i > 0 {
		w.source = p.Stages[i-1][0]
	}
	if i >= 0 && i+1 < len(p.Stages) {
		w.next = p.Stages[i+1][0]
	}
	own, err := c.Split(ctx, i, c.Rank())
	w.team = team{comm: own, narrow: p.Shares[c.Rank()].Narrow}
	if own != nil && own.Size() < c.Size() {
		w.team.job = c
	}
	return w, err
}

// Settings are what Load needs besides the plan.
type Settings struct {
	Tokens  int // in the tokenizer
	Threads int
	Cache   dtype.Type
	GPU     device.GPU // or nil
}

// Load reads this rank's share. It involves no other rank.
func (w *Worker) Load(ctx context.Context, file *checkpoint.Checkpoint, s Settings) (err error) {
	share := w.plan.Shares[w.comm.Rank()]
	if share.Layers.Len() == 0 && !share.Embeds {
		return nil
	}
	w.message, w.packer.tokens = newMessage(file.Params.Width), s.Tokens
	w.unregister = ranks.Register(w.message.room())
	if s.GPU != nil && share.Layers.Len() > 0 {
		w.team.far = s.GPU.NewDevice()
		w.device = w.team.far
	} else {
		w.device = device.NewCPU(s.Threads)
	}
	if w.decoder, err = model.Load(ctx, file, share, w.plan.Context, w.device, w.team.sum); err == nil {
		w.decoder.Alone = w.team.comm == nil || w.team.comm.Size() == 1
		w.pool, err = w.device.NewPool(w.decoder.CacheShape(s.Cache))
	}
	return err
}

// WeightBytes returns the memory of this rank's weights.
func (w *Worker) WeightBytes() int64 {
	if w.decoder == nil {
		return 0
	}
	return w.decoder.WeightBytes
}

// Revoke makes the calls of the stage's other ranks fail.
func (w *Worker) Revoke(cause error) {
	if w.team.comm != nil {
		w.team.comm.Revoke(cause)
	}
}

// Close frees the worker. With a cause it revokes, and waits for no other rank.
func (w *Worker) Close(ctx context.Context, cause error) (err error) {
	if cause != nil {
		w.Revoke(cause)
	}
	if w.team.comm != nil {
		err = w.team.comm.Close(ctx)
	}
	w.team.release()
	if w.unregister != nil {
		w.unregister()
	}
	if w.pool != nil {
		w.pool.Close()
	}
	if w.device != nil {
		w.device.Close()
	}
	return err
}

// Follow takes part in steps until rank 0 calls Stop.
func (w *Worker) Follow(ctx context.Context) error {
	idle := ranks.Idle(ctx)
	for {
		if w.team.isHead() {
			status, err := ranks.Recv(idle, w.comm, w.source, messageTag, w.message.room())
			if err != nil {
				return err
			}
			w.message.words = w.message.words[:status.Count]
		}
		if err := w.team.share(ctx, idle, &w.message); err != nil {
			return err
		}
		packed, err := w.work(ctx)
		if err == nil && len(packed) > 0 {
			err = w.send(ctx, 0, logitsTag, packed)
		}
		if err != nil || w.message.kind() == stop {
			return err
		}
	}
}

// work does the stage's part of the message, and passes it on. It returns this
// rank's logits, if it has any.
func (w *Worker) work(ctx context.Context) (packed []int32, err error) {
	switch w.message.kind() {
	case step:
		packed, err = w.compute(ctx)
	case report:
		err = ranks.Send(ctx, w.comm, 0, reportTag, w.report())
	}
	if err == nil && w.next != 0 && w.team.isHead() {
		err = w.send(ctx, w.next, messageTag, w.message.words)
	}
	return packed, err
}

func (w *Worker) send(ctx context.Context, to int, tag ranks.Tag, words []int32) error {
	start := time.Now()
	err := ranks.Send(ctx, w.comm, to, tag, words)
	w.passing += time.Since(start)
	return err
}

func (w *Worker) compute(ctx context.Context) ([]int32, error) {
	start, ops := time.Now(), w.message.ops()
	w.segments = w.segments[:0]
	for _, op := range ops {
		if err := w.apply(op); err != nil {
			return nil, err
		}
	}
	if len(w.segments) == 0 {
		return nil, nil
	}
	logits, err := w.decoder.Forward(ctx, w.message.vectors(), w.segments)
	if err != nil || logits.N == 0 {
		w.busy += time.Since(start)
		return nil, err
	}
	packed := w.packer.pack(logits, w.plan.Shares[w.comm.Rank()].Vocab, ops)
	w.busy += time.Since(start)
	return packed, nil
}

func (w *Worker) apply(op batch.Op) error {
	cache := w.caches[op.Cache]
	switch op.Kind {
	case batch.Fork:
		w.caches[op.Cache] = w.caches[op.From].Fork(int(op.Position))
	case batch.Release:
		if cache != nil { // it may never have been fed
			cache.Free()
			delete(w.caches, op.Cache)
		}
	case batch.Feed:
		if cache == nil {
			cache = w.pool.NewSequence()
			w.caches[op.Cache] = cache
		}
		s := model.Segment{Cache: cache, Position: int(op.Position), Count: int(op.Count), Outputs: int(op.Outputs)}
		w.segments = append(w.segments, s)
		return cache.Prepare(s.Position, s.Count)
	}
	return nil
}

// Health returns the error with which a Comm has failed, if it has.
func Health(ctx context.Context, c *ranks.Comm) error {
	_, err := ranks.SendRecv(ctx, c, c.Rank(), healthTag, []byte(nil), c.Rank(), healthTag, nil)
	return err
}

// Watch returns a context that also ends when a Comm fails, with that cause.
func Watch(ctx context.Context, c *ranks.Comm) (_ context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := ranks.Recv(ranks.Idle(watched), c, ranks.AnySource, neverTag, []byte(nil))
		cancel(err)
	}()
	return watched, func() {
		cancel(errors.New("no longer watched"))
		<-done
	}
}
