package nn

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A headRun is a share of a head, ready to run.
type headRun struct {
	*Decoder // of its own layers
	frozen   bool
	norm     backend.Vector // the model's last
	trail    trail
	// Its layers read embedded and before, and set final and after.
	embedded, before, final, after backend.Rows
	outputs                        []crop // the smallest first
	firstToken                     int    // of those
	zeros                          []float32
}

// A crop is the first rows of a share's output matrix.
type crop struct {
	rows    int
	weights backend.Matrix
}

const (
	cropSteps = 32
	leastCrop = 64 // rows
)

func cropsOf(m backend.Matrix, rows int) (crops []crop) {
	croppable, ok := m.(backend.Croppable)
	for n := leastCrop; ok && n < rows; n += backend.Stride(rows / cropSteps) {
		crops = append(crops, crop{n, croppable.FirstRows(n)})
	}
	return append(crops, crop{rows, m})
}

func (h *headRun) start(d *Decoder) {
	h.Settings, h.lanes, h.zeros = d.Settings, d.lanes, make([]float32, d.x.Width)
}

// tellHead gives the head the tokens that a lane has kept, and then keeps only those that
// get logits.
func (d *Decoder) tellHead(ctx context.Context, l *lane) error {
	h, own := d.head, &d.head.lanes[0]
	if l.rows == 0 {
		return nil
	}
	own.first, own.rows, own.spans = l.first, l.rows, own.spans[:0]
	if d.model.Streams > 0 {
		l.Copy(l.of(h.after), l.of(d.x))
	} else {
		l.RMSNorm(l.of(h.after), l.of(d.x), h.norm, d.model.Output.Norm.Epsilon)
	}
	for i := range l.spans {
		s := &l.spans[i]
		s.Seen = 0
		if !h.frozen {
			h.recall(l, s.row, s.State, s.Position)
			l.Copy(h.before.Slice(s.row+1, s.Count-1), h.after.Slice(s.row, s.Count-1))
			own.spans = append(own.spans, span{Segment{State: s.State, Position: s.Position, Count: s.Count}, s.row, s.inBatch})
		}
		h.trail.record(l, s, h.after)
	}
	l.keepOutputs(d.carried[:1], nil)
	if h.frozen {
		return nil
	}
	return h.run(ctx)
}

// recall sets a row of before to the hidden state that comes before a position.
func (h *headRun) recall(l *lane, row int, s *state.Sequence, position int) {
	if position == 0 {
		l.Write(h.before.Slice(row, 1), h.zeros)
		return
	}
	l.Copy(h.before.Slice(row, 1), h.trail.at(s, position-1))
}

func (h *headRun) run(ctx context.Context) error {
	for p := range h.phases {
		if err := h.advance(ctx, &h.lanes[0], &h.phases[p], false); err != nil {
			return err
		}
	}
	return nil
}

// A Guess asks for the token after the one at a position. The model has been fed the
// tokens before First, the head has guessed after the others, and the state has room.
type Guess struct {
	State           *state.Sequence
	First, Position int
	Seen            int // positions of the head's own cache, up to this one
}

// Guess is Forward through the head alone, with a token for each guess. Other stages than
// the last do nothing. Only the first vocab tokens are candidates, so a share may return
// only the start of its part of the logits.
func (d *Decoder) Guess(ctx context.Context, input []float32, guesses []Guess, vocab int) (backend.HostRows, error) {
	h := d.head
	if h == nil {
		return backend.HostRows{}, nil
	}
	l := &h.lanes[0]
	l.first, l.rows, l.spans, h.positions = 0, len(guesses), l.spans[:0], h.positions[:0]
	l.Begin()
	l.Write(l.of(h.embedded), input[l.rows*d.model.layout().embedding:])
	for i, g := range guesses {
		turned, lastSeen := g.Position, g.Position
		if h.frozen {
			turned, lastSeen = g.First, g.First-1
		}
		h.positions = append(h.positions, turned)
		l.spans = append(l.spans, span{Segment{State: g.State, Position: lastSeen, Count: 1, Outputs: 1, Seen: g.Seen}, i, i})
		h.recall(l, i, g.State, g.Position)
	}
	d.model.seek(h.rotations, h.positions, input)
	if err := h.run(ctx); err != nil {
		return backend.HostRows{}, err
	}
	for i, g := range guesses {
		l.Copy(h.trail.at(g.State, g.Position), h.after.Slice(i, 1))
	}
	output := h.cropFor(vocab)
	logits := backend.Rows{At: d.logits.At, N: l.rows, Width: output.rows}
	l.Project(l.of(h.final), backend.Products{{Dst: logits, Weights: output.weights}})
	return l.Result(ctx, logits)
}

func (h *headRun) cropFor(vocab int) crop {
	for _, c := range h.outputs {
		if h.firstToken+c.rows >= vocab {
			return c
		}
	}
	return h.outputs[len(h.outputs)-1]
}
