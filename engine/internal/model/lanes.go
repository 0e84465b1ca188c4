package model

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/backend/device"
	"github.com/goclust/goclust/ranks"
)

// On a slow link a batch runs as two lanes, so that the ranks sum one half of
// it while they compute the other.

// leastToOverlap is the tokens that make two lanes worth reading the weights twice.
const leastToOverlap = 32

// Sum replaces x by its sum over the ranks of a stage. If it is sparse, many of
// each rank's rows are zero.
type Sum func(ctx context.Context, x device.Rows, sparse bool) error

// A lane is consecutive rows of a batch.
type lane struct {
	first, rows int
	spans       []span
	owed        bool      // h holds, or is about to, a sum that x lacks
	norm        []float32 // to apply to that sum, if any
}

type span struct {
	device.Span
	count, outputs int
}

func (l *lane) of(r device.Rows) device.Rows { return r.Slice(l.first, l.rows) }

type sums struct {
	Waited time.Duration // for other ranks, in all
	Alone  bool          // the stage has no other rank, so Sum reads nothing

	sum      Sum
	overlap  bool
	twoLanes bool
	underWay *lane
	done     chan error
}

// formLanes also lists the positions of the batch's tokens.
func (m *Decoder) formLanes(segments []Segment) []lane {
	m.positions = m.positions[:0]
	for _, s := range segments {
		for i := range s.Count {
			m.positions = append(m.positions, s.Position+i)
		}
	}
	n, cut, lanes := len(m.positions), len(m.positions), m.lanes[:1]
	m.twoLanes = m.overlap && n >= leastToOverlap
	if m.twoLanes {
		cut, lanes = n/2&^7, m.lanes[:]
	}
	m.lanes[0] = lane{rows: cut, spans: m.lanes[0].spans[:0]}
	m.lanes[1] = lane{first: cut, rows: n - cut, spans: m.lanes[1].spans[:0]}
	row := 0
	for _, s := range segments {
		end := row + s.Count
		for i := range lanes {
			l := &lanes[i]
			if lo, hi := max(row, l.first), min(end, l.first+l.rows); lo < hi {
				at := device.Span{Cache: s.Cache, Position: m.positions[lo], Row: lo}
				l.spans = append(l.spans, span{at, hi - lo, max(0, hi-max(lo, end-s.Outputs))})
			}
		}
		row = end
	}
	return lanes
}

// startSum begins to sum a lane's h over the ranks.
func (m *Decoder) startSum(ctx context.Context, l *lane, norm []float32, sparse bool) error {
	if !m.Alone {
		if err := m.device.Finish(ctx); err != nil {
			return err
		}
	}
	if err := m.awaitSum(); err != nil || l.rows == 0 {
		return err
	}
	l.owed, l.norm = true, norm
	h := l.of(m.h)
	if m.twoLanes {
		m.underWay = l
		go m.sumAside(ctx, h, sparse)
		return nil
	}
	start := time.Now()
	err := m.sum(ctx, h, sparse)
	m.Waited += time.Since(start)
	return err
}

func (s *sums) sumAside(ctx context.Context, h device.Rows, sparse bool) {
	s.done <- s.sum(ranks.WithoutSpin(ctx), h, sparse)
}

func (s *sums) awaitSum() error {
	if s.underWay == nil {
		return nil
	}
	start := time.Now()
	err := <-s.done
	s.underWay, s.Waited = nil, s.Waited+time.Since(start)
	return err
}

// addSum adds a lane's last sum to its x.
func (m *Decoder) addSum(l *lane) error {
	if m.underWay == l {
		if err := m.awaitSum(); err != nil {
			return err
		}
	}
	if l.owed {
		h := l.of(m.h)
		if l.norm != nil {
			m.device.RMSNorm(h, h, l.norm, m.params.NormEps)
		}
		m.device.Add(l.of(m.x), h)
		l.owed = false
	}
	return nil
}
