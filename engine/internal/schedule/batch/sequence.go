package batch

import "github.com/goclust/goclust/engine/internal/nn/state"

// A Sequence is one text.
type Sequence[T any] struct {
	Owner T
	// Shares says that it may use the caches of other sequences with its Salt,
	// and they its own.
	Shares bool
	Salt   string
	// Reused is how many tokens of its first request were cached already.
	Reused int
	Images []Image // in order

	cache
	turn
	tokens   []int32
	request  Request
	asking   bool // has a request that is not yet answered
	issued   bool // all of that request is in steps
	answered bool // ever
	missed   int  // steps since its answer
	// The logits from output on are in no step yet, and those from due on have not landed.
	output, due int
	epoch       int  // requests that it has withdrawn
	extended    bool // the request has grown since it was made
	ahead       int  // if not 0, where the steps that may be withdrawn begin

	lacking bool // it waits for the vectors of an image
	lacked  int

	// snapshotAt, unless 0, is a position worth a snapshot that it has yet to leave.
	snapshotAt int
	parting    bool // another text has parted from it there
	// lastSnapshot is where it took one, or began from another's cache.
	lastSnapshot int
}

// A cache is the state that the ranks hold of the first tokens of a text.
type cache struct {
	id     int32
	state  *state.Sequence // nil if they hold none
	cached int             // tokens
	// settled is how many of those were computed before the step being formed,
	// and fed says that the step holds more.
	settled int
	fed     bool
	// headFrom is where a draft head's own cache begins to have no gaps.
	headFrom int
}

// A Request asks for logits after the last Outputs of some tokens.
type Request struct {
	// First is the index from which Tokens replace the sequence's.
	First   int
	Tokens  []int32
	Outputs int
	Keep    int // how many of the largest logits matter, or 0 for all
	// Tentative is how many of the text's last tokens a later request may replace.
	// It may replace more, but a model that cannot go back then computes some again.
	Tentative int
}

// Len returns the number of tokens.
func (s *Sequence[T]) Len() int { return len(s.tokens) }

// Tentative returns how many of those were guesses when it last asked.
func (s *Sequence[T]) Tentative() int { return s.request.Tentative }

// Ask makes a request, in place of one that has no answer yet.
func (s *Sequence[T]) Ask(r Request) {
	s.Withdraw()
	s.tokens, s.cached = append(s.tokens[:r.First], r.Tokens...), min(s.cached, r.First)
	r.Tokens = nil
	s.request, s.asking, s.issued, s.extended, s.missed = r, true, false, false, 0
	s.output, s.due = len(s.tokens)-r.Outputs, len(s.tokens)-r.Outputs
}

// Answer records that the last feed of the request is complete.
func (s *Sequence[T]) Answer() { s.asking, s.answered, s.due, s.ahead = false, true, len(s.tokens), 0 }

// Asking reports whether a request awaits its answer.
func (s *Sequence[T]) Asking() bool { return s.asking }

// Has reports whether the logits after a position of the last request have landed.
func (s *Sequence[T]) Has(position int) bool { return position < s.due }

func (s *Sequence[T]) waits() bool { return s.asking && !s.issued && !s.lacking }

func (s *Sequence[T]) remaining() int { return len(s.tokens) - s.cached }

// toCompute returns the tokens that its request needs in all, or those that are left if it has lost its cache.
func (s *Sequence[T]) toCompute() int {
	return max(s.remaining(), len(s.tokens)-max(s.Reused, s.request.First))
}

// sharesWith guards every comparison of two texts. Whatever depends on one, be
// it only a time, tells the owner of each about the other.
func (s *Sequence[T]) sharesWith(salt string) bool { return s.Shares && s.Salt == salt }
