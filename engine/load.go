package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/goclust/goclust/engine/internal/cluster/exchange"
	"github.com/goclust/goclust/engine/internal/model"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// Load reads this rank's share of a model: a GGUF file, a Hugging Face folder,
// or hf:OWNER/NAME[:FILE-OR-QUANT]. Every rank of c calls it, and if one of
// them cannot load, all return its error. A nil opts means the defaults.
//
// The model need be on only one rank's host. The lowest rank that has it sends
// the others whatever their own copies and caches lack of their shares.
//
// If a rank other than 0 is lost later, the model calls [ranks.Comm.Shrink] on c,
// shares itself out among the survivors and carries on. After that c is good
// only for Close.
//
// The model stays what its files held at this call. If one of them is written to
// later, the ranks take its bytes from elsewhere, or else requests fail and name it.
func Load(ctx context.Context, c *ranks.Comm, name string, opts *Options) (*Model, error) {
	m, err := prepare(ctx, c, name, opts)
	if err != nil {
		return nil, err
	}
	if err = m.arrange(ctx); err == nil {
		err = exchange.FirstLeavesLast(ctx, m.comm)
	}
	if err != nil {
		_ = m.free(ctx, err) // it can only repeat the cause
		return nil, err
	}
	if m.leader != nil {
		m.leader.start(ctx)
	}
	return m, nil
}

// prepare returns a model that has its headers but no weights yet.
func prepare(ctx context.Context, c *ranks.Comm, name string, opts *Options) (*Model, error) {
	// A Comm of its own keeps the model's messages apart from the caller's.
	own, err := c.Split(ctx, 0, c.Rank())
	if err != nil {
		return nil, err
	}
	m := &Model{opts: *cmp.Or(opts, &Options{}), first: c.Member(0), job: c, comm: own, turn: make(chan struct{}, 1)}
	if c.Rank() == 0 {
		m.leader = newLeader(m)
	}
	if err = m.open(ctx, name); err == nil {
		err = exchange.Error(ctx, own, m.readVocabulary())
	}
	if err == nil {
		err = m.openGPU(ctx)
	}
	if err == nil {
		err = m.loadDraft(ctx)
	}
	if err != nil {
		_ = m.free(ctx, err) // it can only repeat the cause
		return nil, err
	}
	return m, nil
}

// open gives every rank the model's headers, from whichever host has them.
func (m *Model) open(ctx context.Context, name string) error {
	opts := &m.opts
	err := exchange.Error(ctx, m.comm, cmp.Or(opts.check(), checkUlimit()))
	if err != nil {
		return err
	}
	m.weights, err = transfer.Open(ctx, m.comm, name, transfer.Options{
		Quant: typeNames[strings.ToLower(opts.Quant)], Download: opts.Download, Transfer: opts.Transfer,
		Notice: func(text string) { cmp.Or(opts.Logger, slog.Default()).Warn(text) },
	})
	if err != nil {
		return err
	}
	m.file = m.weights.Checkpoint
	m.kvType = typeNames[strings.ToLower(opts.KVType)]
	if opts.KVType == "" {
		m.kvType = model.CacheType(m.file)
	}
	return nil
}

// checkUlimit refuses before the headers are read, since even those may need more.
func checkUlimit() error {
	if machine.Mappable() == 0 {
		return fmt.Errorf("%w: ulimit -v or -d leaves no room beside the program itself; raise it", ErrNoRoom)
	}
	return nil
}

// readVocabulary is rank 0's part of opening.
func (m *Model) readVocabulary() (err error) {
	if m.comm.Rank() != 0 {
		return nil
	}
	if trained := m.file.Params.Context; m.opts.Context > trained {
		return fmt.Errorf("a context of %d tokens is more than the model's %d; ask for that many at most", m.opts.Context, trained)
	}
	m.vocab, err = m.file.Tokenizer()
	return err
}
