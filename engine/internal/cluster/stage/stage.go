// Package stage is one rank's part in each step of a model.
//
// Rank 0 turns a step's tokens into vectors, and sends them with the step's ops
// to the head of the first stage. A head broadcasts that message within its
// stage, and after computing sends it on. The ranks of the last stage send their
// logits to rank 0. Steps keep their order, so several may be under way.
package stage

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/accelerator"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/nn"
	"github.com/goclust/goclust/engine/internal/nn/state"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

const (
	messageTag ranks.Tag = iota + 1
	logitsTag
	reportTag
	healthTag
	neverTag
	withdrawTag
	termTag
)

// A Worker is used by one goroutine at a time.
type Worker struct {
	comm *ranks.Comm
	plan *plan.Plan
	team team
	// A head gets messages from source, and passes them to next, unless that is 0.
	source, next int
	stage        int // this rank's, or -1

	sums    sums
	decoder *nn.Decoder
	shelf   *transfer.Shelf // or nil
	caches  *state.Caches
	message message
	batch   batch
	packer  packer

	relay      relay
	unregister func() // the messages' memory

	withdrawals withdrawals
	alarm       *ranks.Request // ends when the job fails
	serial      int32          // of rank 0's last step
	wanted      Wanted         // whether that is

	held    *atomic.Int64
	counted int64 // in held

	busy, passing time.Duration
}

// Join forms the stages of a plan. Every rank calls it.
func Join(ctx context.Context, c *ranks.Comm, p *plan.Plan) (*Worker, error) {
	w := &Worker{comm: c, plan: p, message: newMessage(0, 0), relay: relay{coming: newMessage(0, 0)}}
	i := slices.IndexFunc(p.Stages, func(stage []int) bool { return slices.Contains(stage, c.Rank()) })
	w.stage = i
	if i > 0 {
		w.source = p.Stages[i-1][0]
	}
	if i >= 0 && i+1 < len(p.Stages) {
		w.next = p.Stages[i+1][0]
	}
	own, err := c.Split(ctx, i, c.Rank())
	if own == nil {
		return w, err
	}
	share, sums := &p.Shares[c.Rank()], exact
	if share.SumIn8Bits {
		sums = in8Bits
	}
	w.team = team{comm: own, overlaps: share.Overlap}
	for _, rank := range slices.Sorted(slices.Values(p.Stages[i])) {
		w.team.shares = append(w.team.shares, p.Shares[rank].Share)
	}
	if own.Size() < c.Size() {
		w.team.job = c
	}
	seats, err := seatsOf(ctx, own)
	if err != nil {
		return w, err
	}
	return w, w.team.form(ctx, seats, sums)
}

// Settings are what Load needs besides the plan.
type Settings struct {
	Tokens      int // in the tokenizer
	Threads     int
	Cache       dtype.Type
	Accelerator accelerator.Accelerator // or nil
	// Held counts the bytes of weights and caches, of all the models in that memory.
	Held *atomic.Int64
}

// Load reads this rank's share. It involves no other rank.
func (w *Worker) Load(ctx context.Context, weights *transfer.Model, model *nn.Model, s Settings) (err error) {
	share := w.plan.Shares[w.comm.Rank()]
	if share.Layers.Len() == 0 && !share.Embeds {
		return nil
	}
	defer w.comm.StartSpan("load").With("layers", share.Layers.Len()).End()
	w.unregister, w.packer.tokens = w.makeMessages(model.StepTokens(), model.InputWidth()), s.Tokens
	t := &w.team
	if s.Accelerator != nil && share.Layers.Len() > 0 {
		t.accelerator = s.Accelerator.NewDevice()
		t.device = t.accelerator
		if w.plan.Reproducible {
			t.accelerator.KeepOrder()
		}
	} else {
		t.device = cpu.New(s.Threads)
	}
	w.sums = sums{device: t.device, alone: t.comm == nil || t.comm.Size() == 1, sum: t.complete, done: make(chan error, 1)}
	if w.sums.alone {
		w.sums.sum = w.betweenBlocks
	}
	if w.comm.Size() > 1 {
		w.sums.pauses = new(pauseMeter)
	}
	if share.ExpertRoom > 0 {
		if w.shelf, err = weights.OpenShelf(share.ReadBytes); err != nil {
			return err
		}
	}
	w.decoder, err = model.Load(ctx, weights.Checkpoint, share.Share, nn.Settings{
		Device: t.device, Reducer: &w.sums, Team: t.shares, Context: w.plan.Context, Cache: s.Cache, Overlap: share.Overlap, Shelf: w.shelf,
	})
	w.caches = state.NewCaches(state.NewPool(w.plan.State, w.decoder.StateBytes, t.device))
	w.held = s.Held
	w.count(w.WeightBytes())
	return err
}

// count records how much memory the worker has now.
func (w *Worker) count(bytes int64) {
	if bytes != w.counted {
		w.held.Add(bytes - w.counted)
		w.counted = bytes
	}
}

// Rest leaves the cores to another model.
func (w *Worker) Rest() {
	if d, ok := w.team.device.(*cpu.Device); ok {
		d.Rest()
	}
}

// WeightBytes returns the memory of this rank's weights.
func (w *Worker) WeightBytes() int64 {
	if w.decoder == nil {
		return 0
	}
	return w.decoder.WeightBytes
}

// Revoke makes the calls of the stage's other ranks fail.
func (w *Worker) Revoke(cause error) { w.team.revoke(cause) }

// Close frees the worker. With a cause it revokes, and waits for no other rank.
func (w *Worker) Close(ctx context.Context, cause error) (err error) {
	if cause != nil {
		w.Revoke(cause)
	}
	err = w.team.close(ctx)
	w.sums.pauses.close()
	if w.unregister != nil {
		w.unregister()
	}
	if w.team.device != nil {
		w.team.device.Close()
	}
	if w.shelf != nil {
		w.shelf.Close()
		w.shelf = nil
	}
	w.count(0)
	return err
}
