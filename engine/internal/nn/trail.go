package nn

import (
	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A trail is the hidden states that a sequence keeps for a head: at least the one before
// each position from which it can resume. So a head's cache has at each position only
// what follows from the tokens up to there, and is shared and rewound with the model's.
type trail struct {
	kind          state.Kind
	offset, width int
	rows          int // in a unit
}

// ringRows cover all that a recurrent state can take back, and as many guesses.
const ringRows = 2*backend.MaxRewind + 1

// keepTrail claims room in the kind of state that goes back least far.
func (b *builder) keepTrail() trail {
	t := trail{kind: state.Full, width: b.model.residualWidth(), rows: backend.PageTokens}
	switch recurrent, window := b.model.forgets(); {
	case recurrent:
		t.kind, t.rows = state.Recurrent, ringRows
	case window:
		t.kind = state.Window
	}
	b.layer = len(b.model.Layers) - 1
	t.offset = b.keep(t.kind, Whole, t.rows*t.rowBytes())
	b.layer = outsideLayers
	return t
}

// forgets looks at all the layers, and not only at those of a share.
func (m *Model) forgets() (recurrent, window bool) {
	for _, layer := range m.Layers {
		recurrent = recurrent || mixerOf[DeltaNet](layer).KeyHeads > 0 || mixerOf[Mamba](layer).Heads > 0 || mixerOf[ShortConv](layer).Taps > 0
		window = window || layer.Attention().Window > 1 || mixerOf[CompressedAttention](layer).Window > 1
	}
	return recurrent, window
}

func (t trail) rowBytes() int { return 4 * backend.Stride(t.width) }

// at returns the row of a position.
func (t trail) at(s *state.Sequence, position int) backend.Rows {
	unit := position / backend.PageTokens
	if t.kind == state.Recurrent {
		unit = 0
	}
	return backend.Rows{At: s.Pages(t.kind)[unit].At + backend.Address(t.offset+position%t.rows*t.rowBytes()), N: 1, Width: t.width}
}

// record keeps the hidden states of a span, as far as a later step may want them.
func (t trail) record(l *lane, s *span, hidden backend.Rows) {
	first := 0
	if t.kind == state.Recurrent {
		first = max(0, s.Count-t.rows)
	}
	for i := first; i < s.Count; i++ {
		l.Copy(t.at(s.State, s.Position+i), hidden.Slice(s.row+i, 1))
	}
}
