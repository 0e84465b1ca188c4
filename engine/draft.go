package engine

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/goclust/goclust/engine/internal/exchange"
	"github.com/goclust/goclust/engine/internal/schedule"
	"github.com/goclust/goclust/engine/internal/weights/hub"
	"github.com/goclust/goclust/ranks"
)

// draftQuant halves the time of a 16-bit draft, and its guesses are as good.
const draftQuant = "q8_0"

// loadDraft is a collective. It runs before the plan, which then leaves the draft its memory.
func (m *Model) loadDraft(ctx context.Context, wanted bool, opts *Options) error {
	color := -1
	if wanted {
		color = 0
	}
	alone, err := m.held.Comm().Split(ctx, color, 0)
	if err != nil {
		return err
	}
	if alone != nil {
		err = m.addDraft(ctx, alone, opts)
	}
	return exchange.Error(ctx, m.held.Comm(), err)
}

func (m *Model) addDraft(ctx context.Context, alone *ranks.Comm, opts *Options) (err error) {
	ctx = hub.WithOutline(ctx, nil) // even a plan runs the draft, to learn its speed
	m.draft, err = Load(ctx, alone, opts.Draft, &Options{
		Device: opts.Device, Threads: opts.Threads, Memory: opts.Memory, KVType: opts.KVType, Quant: cmp.Or(opts.Quant, draftQuant),
		Parallel: 1, Logger: opts.Logger, Download: opts.Download, MakeRoom: opts.MakeRoom, draftOf: m.held,
	})
	if err != nil {
		_ = alone.Close(ctx) // it has no other rank to fail
		return fmt.Errorf("the draft model: %w", err)
	}
	m.held.AtClose = append(m.held.AtClose, m.draft.Close, alone.Close)
	m.speculation.Most = cmp.Or(opts.Speculate, schedule.MostGuesses)
	m.speculation.Source = schedule.Draft{Model: m.draft.scheduler, Tokens: m.vocab.Size()}
	m.held.Wishes.ExtraRows = schedule.ExtraRows(m.speculation.Most, opts.Parallel)
	return m.checkDraft()
}

// checkDraft allows the few special tokens in which a family's models differ.
func (m *Model) checkDraft() error {
	ours, theirs, differ := m.vocab, m.draft.vocab, 0
	for id := range int32(min(ours.Size(), theirs.Size())) {
		if !bytes.Equal(ours.Piece(id), theirs.Piece(id)) {
			differ++
		}
	}
	differ += max(ours.Size(), theirs.Size()) - min(ours.Size(), theirs.Size())
	if differ > ours.Size()/100 {
		return fmt.Errorf("the draft model has another vocabulary, with %d tokens that differ; use a small model of the same family", differ)
	}
	return nil
}
