package delta

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomHead returns a head whose keys lean one way, as a model's do, so that
// tokens interfere. Each token's log decay is between zero and -strength.
func randomHead(r *rand.Rand, keyDim, valueDim, n int, strength float32) *Head {
	h := &Head{
		KeyDim: keyDim, ValueDim: valueDim, N: n,
		Q: randomRows(r, n, keyDim), K: randomRows(r, n, keyDim),
		V: randomRows(r, n, valueDim), Out: randomRows(r, n, valueDim),
		LogDecay: randomRows(r, n, 1), Beta: randomRows(r, n, 1),
	}
	lean := 3 * r.Float32()
	for t := range n {
		for _, row := range [][]float32{h.Q.row(t, keyDim), h.K.row(t, keyDim)} {
			var squares float32
			for i := range row {
				row[i] += lean
				squares += row[i] * row[i]
			}
			for i := range row {
				row[i] /= float32(math.Sqrt(float64(squares)))
			}
		}
		h.LogDecay.row(t, 1)[0] = -strength * float32(math.Pow(r.Float64(), 3))
		h.Beta.row(t, 1)[0] = r.Float32()
	}
	return h
}

// part returns n of the head's tokens.
func (h *Head) part(first, n int) *Head {
	p := *h
	p.N = n
	for _, rows := range []*Rows{&p.Out, &p.Q, &p.K, &p.V, &p.LogDecay, &p.Beta} {
		rows.Data = rows.Data[first*rows.Stride:]
	}
	return &p
}

// reference runs the rule from the empty state, as it is written.
func reference(h *Head) [][]float64 {
	q, k, v := widened(h.Q, h.N, h.KeyDim), widened(h.K, h.N, h.KeyDim), widened(h.V, h.N, h.ValueDim)
	out := make([][]float64, h.N)
	state := make([]float64, h.KeyDim*h.ValueDim)
	for t := range out {
		decay, beta := math.Exp(float64(h.LogDecay.row(t, 1)[0])), float64(h.Beta.row(t, 1)[0])
		out[t] = make([]float64, h.ValueDim)
		for j := range h.ValueDim {
			column := state[j*h.KeyDim:][:h.KeyDim]
			recalled := 0.0
			for i := range column {
				column[i] *= decay
				recalled += column[i] * k[t][i]
			}
			for i := range column {
				column[i] += k[t][i] * beta * (v[t][j] - recalled)
				out[t][j] += column[i] * q[t][i]
			}
		}
	}
	return out
}

func TestAdvanceMatchesFloat64(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for trial := range 60 {
		keyDim, valueDim := 2+2*r.IntN(36), 2+2*r.IntN(36)
		if trial%12 == 0 {
			keyDim, valueDim = 128, 128
		}
		strength := []float32{0, 0.1, 3, 100, 1e30}[trial%5]
		h := randomHead(r, keyDim, valueDim, 1+r.IntN(90), strength)
		want := reference(h)
		for _, k := range All() {
			name := fmt.Sprintf("%s, %d×%d, decay %g", k.Name, keyDim, valueDim, strength)
			copy(h.Out.Data, nans(len(h.Out.Data)))
			state := make([]float32, StateFloats(keyDim, valueDim))
			for first := 0; first < h.N; {
				p := h.part(first, r.IntN(h.N-first+1))
				advanceEveryWay(t, name, k, state, p)
				first += p.N
			}
			checkRows(t, name, h.Out, want, 5e-6)
		}
	}
}

// advanceEveryWay advances a state in place, and checks that a copy made with
// no outputs comes to the same.
func advanceEveryWay(t *testing.T, name string, k *Kernels, state []float32, h *Head) {
	t.Helper()
	silent := *h
	silent.Out, silent.Q = Rows{}, Rows{}
	before, other := slices.Clone(state), nans(len(state))
	k.Advance(other, state, &silent, nans(ScratchFloats(h.KeyDim, h.ValueDim)))
	if !slices.Equal(state, before) {
		t.Fatalf("%s: %d tokens changed the state that they were to read", name, h.N)
	}
	k.Advance(state, state, h, nans(ScratchFloats(h.KeyDim, h.ValueDim)))
	if !slices.Equal(state, other) {
		t.Fatalf("%s: %d tokens leave another state in place than in a copy", name, h.N)
	}
}

func TestBitsDoNotDependOnHowTokensAreDivided(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(5, 6))
	// The panels take over the scale never, now and then, and at most tokens.
	for _, strength := range []float32{0.1, 20, 1000} {
		h := randomHead(r, 64, 40, 50, strength)
		for _, k := range All() {
			run := func(size int) []float32 {
				state := make([]float32, StateFloats(h.KeyDim, h.ValueDim))
				for first := 0; first < h.N; first += size {
					k.Advance(state, state, h.part(first, min(size, h.N-first)), nans(ScratchFloats(h.KeyDim, h.ValueDim)))
				}
				for i := range h.N {
					state = append(state, h.Out.row(i, h.ValueDim)...)
				}
				return state
			}
			want := run(1)
			for _, size := range []int{2, 3, 8, chunkSize, chunkSize + 1, h.N} {
				if !slices.Equal(run(size), want) {
					t.Errorf("%s, decay %g: %d tokens at once differ from one at a time", k.Name, strength, size)
				}
			}
		}
	}
}

func TestNothingAllocates(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	h := randomHead(r, 24, 24, 11, 1)
	state, scratch := make([]float32, StateFloats(24, 24)), make([]float32, ScratchFloats(24, 24))
	history, weights := randomRows(r, 3, 24), randomRows(r, 4, 24)
	for _, k := range All() {
		allocations := testing.AllocsPerRun(3, func() {
			local := *h
			k.Convolve(h.Out, h.V, history, &Filter{Channels: 24, Taps: 4, Weights: weights}, h.N)
			k.Advance(state, state, &local, scratch)
		})
		if allocations > 0 {
			t.Errorf("%s: %g allocations", k.Name, allocations)
		}
	}
}
