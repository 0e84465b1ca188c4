package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/goclust/goclust/engine/internal/backend/dtype"
	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/cluster/plan"
	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/schedule"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/internal/sys/machine"
	"github.com/goclust/goclust/ranks"
)

// ErrNoRoom is wrapped by the error on rank 0 when the ranks, or those that are
// left, lack the memory for a model.
var ErrNoRoom = plan.ErrNoRoom

// Load reads this rank's share of a model: a GGUF file, a Hugging Face folder,
// hf:OWNER/NAME[:FILE-OR-QUANT], or the name of one that Ollama has downloaded.
// Every rank of c calls it, and if one of them cannot load, all return its error.
// A nil opts means the defaults.
//
// The model need be on only one rank's host. The lowest rank that has it sends
// the others whatever their own copies and caches lack of their shares.
//
// If a rank other than 0 is lost later, the model calls [ranks.Comm.Shrink] on c,
// shares itself out among the survivors and carries on. After that c is good
// only for Close, so several models that should outlive a rank need a [Group].
//
// The model stays what its files held at this call. If one of them is written to
// later, the ranks take its bytes from elsewhere, or else requests fail and name it.
func Load(ctx context.Context, c *ranks.Comm, name string, opts *Options) (*Model, error) {
	m, err := prepare(ctx, c, name, opts)
	if err != nil {
		return nil, err
	}
	if err := m.held.Arrange(ctx); err != nil {
		_ = m.held.Group().Free(ctx, err) // it can only repeat the cause
		return nil, err
	}
	if m.scheduler != nil {
		m.held.Group().Start(ctx)
	}
	return m, nil
}

// prepare returns a model that has its headers but no weights yet.
func prepare(ctx context.Context, c *ranks.Comm, name string, opts *Options) (*Model, error) {
	opts = cmp.Or(opts, &Options{})
	s := opts.groupSettings()
	s.Single = true
	g, err := group.Form(ctx, c, s)
	if err != nil {
		return nil, err
	}
	m := &Model{}
	if m.held, err = g.Only(ctx, opts.draftOf); err == nil {
		err = m.open(ctx, name, opts)
	}
	if err != nil {
		_ = g.Free(ctx, err) // it can only repeat the cause
		return nil, err
	}
	return m, nil
}

func (m *Model) open(ctx context.Context, name string, opts *Options) error {
	c := m.held.Comm()
	if err := exchange.Error(ctx, c, cmp.Or(opts.check(), checkUlimit())); err != nil {
		return err
	}
	var cacheType *dtype.Type
	if opts.KVType != "" {
		cacheType = new(typeNames[strings.ToLower(opts.KVType)])
	}
	draft, err := chooseDraft(ctx, c, opts)
	if err != nil {
		return err
	}
	err = m.held.Open(ctx, name, transfer.Options{
		Quant: typeNames[strings.ToLower(opts.Quant)], Only16Bit: opts.draftOf != nil,
		Head: draft.head, Tower: opts.tower(), Download: opts.Download, Transfer: opts.Transfer,
	}, cacheType)
	if err != nil {
		return err
	}
	if c.Rank() == 0 {
		err = cmp.Or(m.lead(opts), m.prepareHead(draft, opts))
	}
	if err := exchange.Error(ctx, c, err); err != nil {
		return err
	}
	if err := m.held.OpenAccelerator(ctx); err != nil {
		return err
	}
	return m.loadDraft(ctx, draft.model != "" && m.encoder == nil, opts)
}

// checkUlimit refuses before the headers are read, since even those may need more.
func checkUlimit() error {
	if machine.Mappable() == 0 {
		return fmt.Errorf("%w: ulimit -v or -d leaves no room beside the program itself; raise it", ErrNoRoom)
	}
	return nil
}

// lead is rank 0's part of opening.
func (m *Model) lead(opts *Options) (err error) {
	blocks, context := m.held.Weights.Blocks, opts.Context
	encodes := blocks.Encoding != nil
	switch {
	case encodes && opts.draftOf != nil:
		return fmt.Errorf("%w: this one is for %s; name a small language model", ErrWrongKind, kindOf(blocks))
	case encodes: // so that one setting suits it and the language models beside it
		context = min(context, blocks.Context)
	case context > blocks.Context:
		return fmt.Errorf("a context of %d tokens is more than the model's %d; ask for that many at most", context, blocks.Context)
	}
	if m.vocab, err = m.held.Weights.Checkpoint.Tokenizer(); err != nil {
		return err
	}
	m.scheduler, m.speculation = schedule.New(m.held), schedule.Speculation{Most: opts.Speculate, Always: opts.guessAlways}
	m.held.Wishes = group.Wishes{
		Split: strings.ToLower(opts.Split), Context: context, Tokens: m.vocab.Size(),
		Work: opts.Workload.within(cmp.Or(context, blocks.Context)), Adapt: opts.Workload.Adapt && !encodes, Revise: opts.revise,
		Answers: opts.Parallel, ExtraRows: schedule.ExtraRows(opts.Speculate, opts.Parallel), Reproducible: opts.Reproducible, MakeRoom: opts.MakeRoom,
	}
	if encodes {
		m.encoder = schedule.NewEncoder(m.scheduler)
		m.held.Wishes.Work = plan.Work{Prompt: min(plan.CopyStep, m.held.WantedContext()), Clients: 4} // for a split: texts, and no answers
	}
	return m.openSight(opts)
}
