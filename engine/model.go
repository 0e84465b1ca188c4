package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/format/checkpoint"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
)

var (
	errClosed   = errors.New("the model is closed")
	errNotFirst = errors.New("only rank 0 uses the model; the other ranks call Follow")
)

// A Model is one rank's share of a language model. Its methods are safe to call
// from many goroutines.
type Model struct {
	opts    Options
	weights *transfer.Model
	file    *checkpoint.Checkpoint // of weights
	kvType  dtype.Type
	gpu     device.GPU   // or nil
	first   ranks.Member // rank 0

	// These are set on rank 0 only.
	vocab     *tokenizer.Tokenizer
	draft     *Model
	leader    *leader
	admission admission

	// turn is held by whatever runs the steps, and guards the fields below.
	turn   chan struct{}
	job    *ranks.Comm // the caller's, or what has replaced it
	comm   *ranks.Comm // of the same ranks, for the model's messages
	lost   []ranks.Member
	worker *stage.Worker
	gpus   []device.Facts // by rank of comm
	ended  bool           // the steps have
	broken error          // why, if not by Close
	closed bool

	mu             sync.Mutex // guards the fields below, and the leader's queue
	info           Info
	placement      Placement
	mostCacheBytes float64
}

// Info describes a loaded model as one rank has it.
type Info struct {
	Name        string // as the model's files give it, which may be empty
	Layers      int
	Context     int   // the most tokens in one sequence
	WeightBytes int64 // of this rank's share
	Threads     int   // of this rank

	_ [0]func()
}

// Info describes the model.
func (m *Model) Info() Info {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.info
}

// Kernels names the instruction set that models use on this CPU, such as
// "AVX2", or "Go" where there is no assembly for it.
func Kernels() string { return cpu.Kernels() }

// Tokenizer returns the model's tokenizer on rank 0. The other ranks do not
// load one, and get nil.
func (m *Model) Tokenizer() *Tokenizer {
	if m.vocab == nil {
		return nil
	}
	return &Tokenizer{vocab: m.vocab}
}

// Encode returns the tokens of a raw prompt, as Generate would read it. It
// panics on any rank but 0.
func (m *Model) Encode(text string) []int32 { return m.mustTokenize().Encode(text, nil) }

// Decode returns the text of tokens. It panics on any rank but 0.
func (m *Model) Decode(tokens []int32) string { return m.mustTokenize().Decode(tokens) }

func (m *Model) mustTokenize() *Tokenizer {
	if m.vocab == nil {
		panic(errNotFirst)
	}
	return m.Tokenizer()
}

// Follow does this rank's part of whatever rank 0 asks of the model, and
// returns nil once rank 0 has closed it. It is for all ranks but 0.
func (m *Model) Follow(ctx context.Context) error {
	if m.leader != nil {
		return errors.New("rank 0 leads the model; only the other ranks call Follow")
	}
	if err := m.takeTurn(ctx); err != nil {
		return err
	}
	defer m.endTurn()
	if m.closed {
		return errClosed
	}
	m.run(ctx, func(ctx context.Context) error {
		if err := m.worker.Follow(ctx); err != nil || !m.worker.Interrupted() {
			return err
		}
		return transfer.ErrChanged // as rank 0 has found
	})
	return m.broken
}

// Close frees the model. Every rank calls it; rank 0's call makes the others'
// Follow return.
func (m *Model) Close(ctx context.Context) error {
	if m.leader != nil {
		m.leader.stop(ctx)
	}
	if err := m.takeTurn(ctx); err != nil {
		return err
	}
	defer m.endTurn()
	if m.closed {
		return nil
	}
	if !m.ended {
		m.broken = fmt.Errorf("%s closed the model before rank 0 did; it should call Follow first", m.comm.Member(m.comm.Rank()))
	}
	return m.free(ctx, m.broken)
}

// free does not wait for the other ranks if there is a cause.
func (m *Model) free(ctx context.Context, cause error) error {
	var workerErr, draftErr error
	m.closed = true
	if cause != nil {
		m.comm.Revoke(cause)
	}
	if m.worker != nil {
		workerErr = m.worker.Close(ctx, cause)
	}
	if m.gpu != nil {
		workerErr = cmp.Or(workerErr, m.gpu.Close())
	}
	if m.draft != nil {
		draftErr = cmp.Or(m.draft.Close(ctx), m.draft.job.Close(ctx))
	}
	if m.weights != nil {
		m.weights.Close()
	}
	return cmp.Or(m.comm.Close(ctx), workerErr, draftErr)
}

func (m *Model) takeTurn(ctx context.Context) error {
	select {
	case m.turn <- struct{}{}: // a free turn is taken even after cancellation, so that Close frees
		return nil
	default:
	}
	select {
	case m.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *Model) endTurn() { <-m.turn }
