package layout

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomPattern returns runs of bytes, repeated and joined, which may lie before 0.
func randomPattern(random *rand.Rand, depth int) model {
	if depth == 0 {
		return whole(1+random.IntN(4), 1)
	}
	m := model{width: 1}
	add := func(part model, by int) {
		for _, i := range part.indices {
			m.indices = append(m.indices, i+by)
		}
	}
	if unit := randomPattern(random, depth-1); random.IntN(2) == 0 {
		extent := unit.End - unit.Start
		count, stride := 1+random.IntN(40/depth/depth+2), []int{extent, extent + 3, random.IntN(9), 60}[random.IntN(4)]*(1-2*random.IntN(2))
		for i := range count {
			add(unit, i*stride)
		}
		m.Selection, m.history = must(Repeat(unit.Selection, count, stride)), fmt.Sprintf("repeat(%s, %d, %d)", unit.history, count, stride)
	} else {
		var j Joiner
		for range 1 + random.IntN(4) {
			by := random.IntN(400) - 200
			add(unit, by)
			j.Add(unit.Shifted(by))
			m.history += fmt.Sprintf("{%s at %d}", unit.history, by)
			if random.IntN(2) == 0 {
				unit = randomPattern(random, random.IntN(depth))
			}
		}
		m.Selection = must(j.Selection())
	}
	return m
}

// placedPattern returns a random pattern of elements, from the start of an array.
func placedPattern(random *rand.Rand, width int) model {
	m := randomPattern(random, 1+random.IntN(3))
	for i := range m.indices {
		m.indices[i] -= m.Start
	}
	m.Selection, m.width = must(Elements{m.End - m.Start, width}.Pattern(m.Shifted(-m.Start))), width
	return m
}

func TestPatternsMoveTheElementsThatTheyName(t *testing.T) {
	t.Parallel()
	kinds := make(map[kind]int)
	for seed := range 600 {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		m := placedPattern(random, []int{1, 1, 3, 8}[seed%4])
		memory := make([]byte, m.End)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(memory)
		views := []model{m, m.narrowed(t, random)}
		checkMoves(t, random, memory, views, kinds)
		checkOverlaps(t, memory, views)
		copied, packed := make([]byte, m.End), make([]byte, m.Size())
		Copy(copied, m.Layout, memory, m.Layout)
		Copy(packed, nil, copied, m.Layout)
		if !bytes.Equal(packed, m.packed(memory)) {
			t.Fatalf("%s is copied wrongly", m.history)
		}
	}
	if min(kinds[repeated], kinds[listed], kinds[joined]) < 20 {
		t.Errorf("too few of some kind: %v", kinds)
	}
}

// These are far too large to list.
func TestRegularPatternsNeedNoList(t *testing.T) {
	t.Parallel()
	const n = 1 << 28
	column := must(Repeat(Selection{End: 8}, n, -8*n))
	var blocks Joiner
	blocks.Add(must(Repeat(column, n/2, 8)).Shifted(8 * 7))
	blocks.Add(must(Repeat(column, 7, 8)))
	for _, s := range []Selection{must(Repeat(column, n, 8)), must(blocks.Selection())} {
		if encoded := s.Layout.Append(nil); len(encoded) > 80 || s.Layout.Repeats() {
			t.Errorf("the columns take %d bytes, or repeat", len(encoded))
		}
	}
}

func TestAChainOfJoinsCanBeSent(t *testing.T) {
	t.Parallel()
	chain, link := Selection{}, must(Repeat(Selection{End: 1}, 5, 2))
	for i := range 2 * maxDepth {
		var j Joiner
		j.Add(chain)
		j.Add(link.Shifted(10*i + i%3/2))
		chain = must(j.Selection())
	}
	decoded, err := Decode(chain.Layout.Append(nil))
	if err != nil || !slices.Equal(chain.sortedRuns(), Selection{Layout: decoded}.sortedRuns()) {
		t.Errorf("it arrives changed: %v", err)
	}
}

func TestPatternsOutOfRangeAreRefused(t *testing.T) {
	t.Parallel()
	one := Selection{End: 1}
	join := func(parts ...Selection) (Selection, error) {
		var j Joiner
		for _, part := range parts {
			j.Add(part)
		}
		return j.Selection()
	}
	failure := func(_ Selection, err error) error { return err }
	huge := must(Repeat(one, MaxSize, 0))
	for i, err := range []error{
		failure(Repeat(one, 2, math.MinInt)), failure(Repeat(one.Shifted(math.MaxInt), 2, 2)), failure(Repeat(one, 3, -MaxSize)),
		failure(join(one.Shifted(math.MaxInt), one)), failure(join(one.Shifted(MaxSize-1), one.Shifted(-5))), failure(join(huge, one)),
		failure(Elements{4, 8}.Pattern(one.Shifted(-1))), failure(Elements{4, 8}.Pattern(one.Shifted(4))), failure(Elements{4, 8}.Pattern(huge)),
	} {
		if err == nil {
			t.Errorf("case %d passes", i)
		}
	}
}
