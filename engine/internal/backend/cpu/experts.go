package cpu

import (
	"math"
	"slices"

	"github.com/goclust/goclust/engine/internal/interval"
)

// FeedForward is the matrices of one gated network.
type FeedForward struct{ Gate, Up, Down *Matrix }

// A Mixture describes a rank's part of a mixture of experts, in every layer.
type Mixture struct {
	Held      interval.Range // the experts that this rank has, or has a slice of
	Active    int            // experts for each token
	Normalise bool           // their weights add up to 1
	GELU      bool
	// These are room for a batch, to work in.
	Gathered, Hidden, Sum Rows

	routed [][]Visit // for each expert held
	chosen []int
}

// A Visit is a token's to one expert.
type Visit struct {
	Token  int
	Weight float32
}

// Mix sends each token of x to the experts that its scores favour, and sets dst,
// which may be x, to the weighted sum of what this rank's experts make of it.
func (d *Device) Mix(m *Mixture, experts []FeedForward, dst, x, scores Rows) {
	m.Route(scores)
	sum := m.Sum.First(x.N)
	clear(sum.Data)
	for i, e := range experts {
		visits := m.routed[i]
		if len(visits) == 0 {
			continue
		}
		rows, hidden := m.Gathered.First(len(visits)), m.Hidden.First(len(visits))
		for row, v := range visits {
			copy(rows.Row(row), x.Row(v.Token))
		}
		d.Gate(hidden, rows, e.Gate, e.Up, m.GELU)
		d.Project(hidden, Product{rows, e.Down})
		for row, v := range visits {
			to := sum.Row(v.Token)
			for j, y := range rows.Row(row)[:len(to)] {
				to[j] += v.Weight * y
			}
		}
	}
	copy(dst.Data, sum.Data)
}

// Route lists the tokens of each expert held. It overwrites scores.
func (m *Mixture) Route(scores Rows) [][]Visit {
	m.routed = resize(m.routed, m.Held.Len())
	for i := range m.routed {
		m.routed[i] = m.routed[i][:0]
	}
	for token := range scores.N {
		row := scores.Row(token)
		m.chosen = m.chosen[:0]
		for range m.Active {
			best := -1
			for e, score := range row {
				if (best < 0 || score > row[best]) && !slices.Contains(m.chosen, e) {
					best = e
				}
			}
			m.chosen = append(m.chosen, best)
		}
		top, total := row[m.chosen[0]], float32(0)
		for e := range row {
			if !m.Normalise || slices.Contains(m.chosen, e) {
				row[e] = float32(math.Exp(float64(row[e] - top)))
				total += row[e]
			}
		}
		for _, e := range m.chosen {
			if i := e - m.Held.Lo; i >= 0 && i < len(m.routed) {
				m.routed[i] = append(m.routed[i], Visit{token, row[e] / total})
			}
		}
	}
	return m.routed
}
