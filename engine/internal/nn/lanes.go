package nn

import (
	"context"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// On a slow link a batch runs as two lanes, so that the ranks sum one half of
// it while they compute the other.

// leastToOverlap is the tokens that make two lanes worth reading the weights twice.
const leastToOverlap = 32

// A lane is consecutive rows of a batch, and the device that computes them.
type lane struct {
	backend.Device
	elementwise backend.Elementwise
	recurrent   backend.Recurrent

	ctx         context.Context
	first, rows int
	spans       []span
	ahead       []float32 // see [Model.lookingAhead]; then it is the only lane
}

// A span is a lane's part of a segment.
type span struct {
	Segment
	row     int // where its tokens are now
	inBatch int // where they began
}

func (l *lane) of(r backend.Rows) backend.Rows { return r.Slice(l.first, l.rows) }

func (s *span) of(r backend.Rows) backend.Rows { return r.Slice(s.row, s.Count) }

func (s *span) pages(kind state.Kind) backend.Span {
	return backend.Span{Pages: s.State.Pages(kind), Position: s.Position, Row: s.inBatch}
}

func (l *lane) run(ctx context.Context, steps []func(*lane)) {
	l.ctx = ctx
	for _, step := range steps {
		if l.rows > 0 {
			step(l)
		}
	}
}

// keepOutputs drops the tokens that get no logits and that no head sees, and moves the others together.
func (l *lane) keepOutputs(carried, live []backend.Rows) {
	kept := l.spans[:0]
	l.rows = 0
	for _, s := range l.spans {
		wanted := min(s.Count, max(s.Outputs, s.Seen))
		if wanted == 0 {
			continue
		}
		skipped, to := s.Count-wanted, l.first+l.rows
		s.Position, s.Count, s.row, s.inBatch = s.Position+skipped, wanted, s.row+skipped, s.inBatch+skipped
		if s.row != to {
			l.move(carried, &s, to)
			l.move(live, &s, to)
		}
		s.row = to
		l.rows += s.Count
		kept = append(kept, s)
	}
	l.spans = kept
}

func (l *lane) move(all []backend.Rows, s *span, to int) {
	for _, r := range all {
		l.Copy(r.Slice(to, s.Count), s.of(r))
	}
}

// formLanes also lists the positions of the batch's tokens.
func (d *Decoder) formLanes(segments []Segment) []lane {
	d.positions = d.positions[:0]
	for _, s := range segments {
		for i := range s.Count {
			d.positions = append(d.positions, s.Position+i)
		}
	}
	n, cut, lanes := len(d.positions), len(d.positions), d.lanes[:1]
	if d.Overlap && n >= leastToOverlap && lanes[0].ahead == nil {
		cut, lanes = n/2&^7, d.lanes[:]
	}
	d.lanes[0].first, d.lanes[0].rows = 0, cut
	d.lanes[1].first, d.lanes[1].rows = cut, n-cut
	for i := range lanes {
		l, end := &lanes[i], 0
		l.spans = l.spans[:0]
		for _, s := range segments {
			end += s.Count
			if lo, hi := max(end-s.Count, l.first), min(end, l.first+l.rows); lo < hi {
				part := Segment{s.State, d.positions[lo], hi - lo, max(0, hi-max(lo, end-s.Outputs)), max(0, hi-max(lo, end-s.Seen))}
				l.spans = append(l.spans, span{part, lo, lo})
			}
		}
	}
	return lanes
}
