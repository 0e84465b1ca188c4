package sample

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	nan = float32(math.NaN())
	inf = float32(math.Inf(1))
)

func mustNew(t testing.TB, p Params) *Sampler {
	t.Helper()
	s, err := New(p)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustNext(t testing.TB, s *Sampler, logits []float32, history []int32) int32 {
	t.Helper()
	id, err := s.Next(logits, history)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func normalLogits(seed uint64, n int, spread float64) []float32 {
	random := rand.New(rand.NewPCG(seed, 7))
	logits := make([]float32, n)
	for i := range logits {
		logits[i] = float32(random.NormFloat64() * spread)
	}
	return logits
}

// reference gives each token's probability the slow way, with a full sort.
func reference(p Params, logits []float32) []float64 {
	ids := make([]int, len(logits))
	for i := range ids {
		ids[i] = i
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(logits[b], logits[a]) })
	softmax := func(temperature float32) []float64 {
		probs, total := make([]float64, len(logits)), 0.0
		for _, id := range ids {
			probs[id] = math.Exp((float64(logits[id]) - float64(logits[ids[0]])) / float64(temperature))
			total += probs[id]
		}
		for id := range probs {
			probs[id] /= total
		}
		return probs
	}
	if p.TopK > 0 {
		ids = ids[:min(p.TopK, len(ids))]
	}
	probs, sum := softmax(1), 0.0
	for i, id := range ids {
		if p.TopP > 0 && p.TopP < 1 && sum >= float64(p.TopP) || probs[id] < float64(p.MinP)*probs[ids[0]] {
			ids = ids[:i]
			break
		}
		sum += probs[id]
	}
	return softmax(p.Temperature)
}

var mixes = []Params{
	{Temperature: 1},
	{Temperature: 0.5},
	{Temperature: 3},
	{Temperature: 1, TopK: 5},
	{Temperature: 1, TopP: 0.8},
	{Temperature: 1, MinP: 0.1},
	{Temperature: 4, TopP: 0.6},
	{Temperature: 4, MinP: 0.2},
	{Temperature: 2, TopK: 8, TopP: 0.7},
	{Temperature: 2, TopP: 0.7, MinP: 0.1},
	{Temperature: 0.8, TopK: 40, TopP: 0.95, MinP: 0.05},
}

func TestDistribution(t *testing.T) {
	const draws = 20000
	logits := normalLogits(3, 50, 1.2)
	for i, p := range mixes {
		p.Seed = uint64(i + 1)
		s, counts := mustNew(t, p), make([]float64, len(logits))
		for range draws {
			counts[mustNext(t, s, logits, nil)]++
		}
		chi2, cells := 0.0, 0.0
		for id, prob := range reference(p, logits) {
			if prob == 0 && counts[id] > 0 {
				t.Errorf("%+v drew token %d, which is filtered out", p, id)
			}
			if want := prob * draws; want >= 5 {
				chi2 += (counts[id] - want) * (counts[id] - want) / want
				cells++
			}
		}
		if limit := cells + 4*math.Sqrt(2*cells); cells < 2 || chi2 > limit {
			t.Errorf("%+v: chi-squared is %.1f over %v cells, past %.1f", p, chi2, cells, limit)
		}
	}
}

func TestFirstDrawOfNeighbouringSeeds(t *testing.T) {
	const seeds = 4000
	ones := 0.0
	for seed := range uint64(seeds) {
		ones += float64(mustNext(t, mustNew(t, Params{Temperature: 1, Seed: seed + 1}), []float32{0, 0}, nil))
	}
	if math.Abs(ones-seeds/2) > 4*math.Sqrt(seeds)/2 {
		t.Errorf("a fair coin came up %v times in %d", ones, seeds)
	}
}

func TestFiltersAgreeWithAFullSort(t *testing.T) {
	for seed := range uint64(30) {
		logits := normalLogits(seed, 1+int(seed*seed*3), 2)
		switch seed % 3 {
		case 1:
			slices.Sort(logits)
		case 2:
			for i := range logits { // many ties
				logits[i] = float32(math.Round(float64(logits[i])))
			}
		}
		for _, p := range append([]Params{{Temperature: 1, TopK: 700}, {Temperature: 1, MinP: 1}}, mixes...) {
			s := mustNew(t, p)
			_, top := argmax(logits)
			s.filter(logits, top)
			total, got := s.pool.weigh(top, p.Temperature), make([]float64, len(logits))
			for _, c := range s.pool.tokens {
				got[c.id] = float64(c.weight) / total
			}
			for id, want := range reference(p, logits) {
				if math.Abs(got[id]-want) > 1e-6*want+1e-12 {
					t.Fatalf("seed %d, %+v: token %d has probability %g, want %g", seed, p, id, got[id], want)
				}
			}
		}
	}
}

func TestSeed(t *testing.T) {
	logits := normalLogits(1, 100, 1)
	run := func(seed uint64) (ids []int32) {
		s := mustNew(t, Params{Temperature: 1, Seed: seed})
		for range 50 {
			ids = append(ids, mustNext(t, s, logits, ids))
		}
		return ids
	}
	if first, again := run(5), run(5); !slices.Equal(first, again) || slices.Equal(first, run(6)) {
		t.Error("the seed does not decide the tokens")
	}
	if first, again := run(0), run(0); slices.Equal(first, again) {
		t.Error("two runs without a seed gave the same tokens")
	}
}

func TestForcedChoices(t *testing.T) {
	old := append([]int32{0}, slices.Repeat([]int32{2}, 64)...)
	for _, c := range []struct {
		name    string
		params  Params
		logits  []float32
		history []int32
		want    int32
	}{
		{"greedy tie", Params{}, []float32{1, 3, 3}, nil, 1},
		{"top-k tie", Params{Temperature: 1, TopK: 1}, []float32{1, 3, 3}, nil, 1},
		{"tiny top-p", Params{Temperature: 9, TopP: 1e-30}, []float32{1, 3, 2}, nil, 1},
		{"tiny temperature", Params{Temperature: 1e-44}, []float32{1, 3, 2.999}, nil, 1},
		{"huge settings", Params{Temperature: 3e38, TopK: math.MaxInt, RepeatPenalty: 2, RepeatWindow: math.MaxInt}, []float32{-inf, 1, nan}, old, 1},
		{"huge logits", Params{Temperature: 1, TopP: 0.5}, []float32{-3e38, 3e38}, nil, 1},
		{"NaN first", Params{}, []float32{nan, -5, nan}, nil, 1},
		{"infinite logit", Params{Temperature: 1}, []float32{1, inf, 2}, nil, 1},
		{"penalty divides", Params{RepeatPenalty: 2}, []float32{3, 2}, []int32{0}, 1},
		{"penalty multiplies negatives", Params{RepeatPenalty: 2}, []float32{-2, -3}, []int32{0}, 1},
		{"penalty applies once", Params{RepeatPenalty: 2}, []float32{5, 2}, []int32{0, 9, 0, -1, 0}, 0},
		{"penalty before top-k", Params{Temperature: 1, TopK: 1, RepeatPenalty: 2}, []float32{3, 2}, []int32{0}, 1},
		{"past the default window", Params{RepeatPenalty: 2}, []float32{3, 2, 0}, old, 0},
		{"inside a wider window", Params{RepeatPenalty: 2, RepeatWindow: 65}, []float32{3, 2, 0}, old, 1},
	} {
		c.params.Seed = 1
		s := mustNew(t, c.params)
		for range 20 {
			if got := mustNext(t, s, slices.Clone(c.logits), c.history); got != c.want {
				t.Fatalf("%s: got token %d, want %d", c.name, got, c.want)
			}
		}
	}
}

func TestNoUsableLogit(t *testing.T) {
	for _, logits := range [][]float32{nil, {nan, nan}, {-inf, nan}} {
		for _, p := range []Params{{}, {Temperature: 1, TopP: 0.9}} {
			if id, err := mustNew(t, p).Next(logits, nil); err == nil {
				t.Errorf("%+v picked %d from %v", p, id, logits)
			}
		}
	}
}

func TestBadParamsAreNamed(t *testing.T) {
	for name, cases := range map[string][]Params{
		"temperature":    {{Temperature: -1}, {Temperature: nan}, {Temperature: inf}},
		"top-p":          {{TopP: -0.1}, {TopP: 1.1}, {TopP: nan}},
		"min-p":          {{MinP: -0.1}, {MinP: 2}, {MinP: nan}},
		"repeat penalty": {{RepeatPenalty: -1}, {RepeatPenalty: nan}, {RepeatPenalty: inf}},
		"top-k":          {{TopK: -1}},
		"repeat window":  {{RepeatWindow: -1}},
	} {
		for _, p := range cases {
			if _, err := New(p); err == nil || !strings.HasPrefix(err.Error(), name) {
				t.Errorf("%+v: got %v, want an error about %s", p, err, name)
			}
		}
	}
}

func TestNoAllocationOnceWarm(t *testing.T) {
	peaked, flat := normalLogits(1, 5000, 50), normalLogits(2, 5000, 0.1)
	history := make([]int32, 100)
	for _, p := range mixes {
		p.RepeatPenalty = 1.1
		s := mustNew(t, p)
		logits, seen := peaked, history[:1]
		// AllocsPerRun warms up with one call, here the one that needs least room.
		if n := testing.AllocsPerRun(1, func() {
			mustNext(t, s, logits, seen)
			logits, seen = flat, history
		}); n > 0 {
			t.Errorf("%+v: %v allocations", p, n)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	logits := normalLogits(1, 150000, 3)
	for _, p := range []Params{{}, mixes[len(mixes)-1], {Temperature: 1, MinP: 0.05}, {Temperature: 1}, {Temperature: 1, TopP: 0.95}} {
		b.Run(fmt.Sprintf("temp=%v,k=%v,p=%v,min=%v", p.Temperature, p.TopK, p.TopP, p.MinP), func(b *testing.B) {
			s := mustNew(b, p)
			for b.Loop() {
				mustNext(b, s, logits, nil)
			}
		})
	}
}

func TestBiasAndPenaltiesOnGeneratedTokens(t *testing.T) {
	for name, c := range map[string]struct {
		params Params
		want   []int32
	}{
		"bias":      {Params{Bias: map[int32]float32{0: -100, 2: 1.5, 99: 5}}, []int32{2, 2, 2, 2, 2}},
		"presence":  {Params{PresencePenalty: 1.5}, []int32{0, 1, 0, 0, 0}},
		"frequency": {Params{FrequencyPenalty: 0.7}, []int32{0, 0, 1, 0, 1}},
	} {
		s, err := New(c.params)
		var got []int32
		for err == nil && len(got) < len(c.want) {
			var id int32
			id, err = s.Next([]float32{3, 2, 1}, []int32{0, 0}) // the prompt does not count
			got = append(got, id)
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, c.want)
		}
	}
}

type allButFirst struct{}

func (allButFirst) Take(id int32) bool { return id > 0 }

func (allButFirst) Mask(logits []float32) error {
	logits[0] = float32(math.Inf(-1))
	return nil
}

func TestConstraintKeepsProportions(t *testing.T) {
	s, err := New(Params{Temperature: 1, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	s.Constrain(allButFirst{})
	const draws = 20000
	var counts [3]float64
	for range draws {
		id, err := s.Next([]float32{2, float32(math.Log(3)), 0}, nil)
		counts[id]++
		if err != nil {
			t.Fatal(err)
		}
	}
	if counts[0] > 0 || math.Abs(counts[1]/draws-0.75) > 0.015 {
		t.Errorf("drew %v, want 0 : 3 : 1", counts)
	}
}

func TestSuppressedTokensAreNeverDrawn(t *testing.T) {
	for _, p := range []Params{{}, {Temperature: 1, TopK: 1}} {
		s, err := New(p)
		if err != nil {
			t.Fatal(err)
		}
		s.Suppress([]int32{1, 2})
		if id, err := s.Next([]float32{0, 9, 8, 1}, nil); id != 3 || err != nil || s.Candidates() != 3 {
			t.Errorf("%+v: drew %d, %v, and asks for %d candidates", p, id, err, s.Candidates())
		}
	}
}
