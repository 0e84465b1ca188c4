package batch

import (
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/nn/state"
)

// A Guess asks the model's draft head for the token after one at Position. The model has
// been fed the tokens before First, and the head has guessed after the others.
type Guess struct {
	Token           int32
	First, Position int
	Vocab, Keep     int // how many of the first tokens it chooses from, and of the best matter
}

// Guess adds one to a step that has no feeds. It reports false if the sequence's cache
// has gone, or if only a running sequence could make room.
func (t *Table[T]) Guess(step *Step[T], s *Sequence[T], g Guess) bool {
	if s.state == nil || g.First > s.cached || g.First < max(1, s.state.Earliest()) {
		return false
	}
	for !t.budget.Holds(t.pool.Used().Plus(s.state.NeedToReserve(g.First, g.Position))) {
		if len(t.kept) == 0 {
			return false
		}
		t.evictKept()
	}
	_ = s.state.Reserve(g.First, g.Position) // empty units take no memory
	step.Ops = append(append(step.Ops, t.ops...), state.Op{
		Kind: state.Guess, Cache: s.id, Position: int32(g.Position), Count: 1, Firm: int32(g.First), Outputs: 1, Keep: int32(g.Keep), Vocab: int32(g.Vocab),
		Seen: int32(g.Position + 1 - min(s.headFrom, g.First)),
	})
	step.Tokens, t.ops = append(step.Tokens, g.Token), t.ops[:0]
	s.inlay(step, interval.One(g.Position))
	return true
}

// A head is told of the end of a prompt, within these bounds.
const leastTold, mostTold = 64, 512

// tellHead returns how many of a sequence's next n tokens the head is told of. It always
// hears of those that get logits.
func (t *Table[T]) tellHead(s *Sequence[T], n, outputs int) int {
	if t.ForHead == 0 {
		return 0
	}
	prompt, end := len(s.tokens)-max(s.request.First, s.Reused), s.cached+n
	told := min(mostTold, max(leastTold, int(t.ForHead*float64(prompt))))
	seen := min(n, max(outputs, end-(len(s.tokens)-told)))
	// The first token after a gap lacks the hidden state before it.
	s.headFrom = min(s.headFrom, s.cached+1)
	if seen < n {
		s.headFrom = end - seen + 1
	}
	return seen
}
