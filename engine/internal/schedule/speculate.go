package schedule

import (
	"context"
	"slices"

	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A step over a few tokens takes little longer than over one, and no more rounds
// on the network. So a predictor feeds guesses after the newest token. If the
// sampler then draws the token that was guessed, its logits are there already.
// The sampler sees just what it would without guesses, so the text is the same.

const (
	// MostGuesses go in one step.
	MostGuesses = 15
	// A lookup matches from so many of the last tokens down to so few.
	longestMatch, shortestMatch = 4, 2
)

// Speculation is how a Predictor guesses.
type Speculation struct {
	Most   int        // guesses in a step, or 0 for none
	Draft  *Scheduler // or nil, to look them up in the text
	Tokens int        // in the tokenizer
}

// A Predictor gives the logits after a text that grows by a token at a time.
type Predictor struct {
	sequence *Sequence
	Speculation
	// Reused is how many of the first tokens were cached already.
	Reused int

	rows    []float32 // after the newest token fed, and after each guess
	fed     []int32   // the last request
	guesses []int32   // its end
	right   int       // how many of them have been drawn
	reach   int       // how many to try next

	drafting  *Sequence
	drafted   []int32 // the tokens of that sequence
	draftRows []float32
}

// NewPredictor returns one that shares caches with those of the same salt. Only the
// keep largest logits matter, or all for 0.
func (sc *Scheduler) NewPredictor(ctx context.Context, keep int, salt string, how Speculation) *Predictor {
	p := &Predictor{sequence: sc.Begin(ctx), Speculation: how, reach: min(how.Most, 3)}
	p.sequence.Keep = keep
	p.sequence.share(salt)
	if how.Draft != nil {
		p.drafting = how.Draft.Begin(ctx)
		p.drafting.Keep = 1
		p.drafting.share(salt)
	}
	return p
}

// End frees its sequences.
func (p *Predictor) End() {
	if p.drafting != nil {
		p.drafting.End()
	}
	p.sequence.End()
}

// Free drops the logits, and with them the guesses that are left.
func (p *Predictor) Free() {
	p.rows, p.draftRows, p.guesses, p.right = nil, nil, nil, 0
}

func (p *Predictor) allocate() {
	p.rows = make([]float32, (1+p.Most)*p.sequence.scheduler.vocab)
	if p.drafting != nil {
		p.draftRows = make([]float32, p.Draft.vocab)
	}
}

// After returns the logits after history, which the caller may overwrite.
func (p *Predictor) After(history []int32) ([]float32, error) {
	sc, vocab := p.sequence.scheduler, p.sequence.scheduler.vocab
	if p.rows == nil {
		p.allocate()
	}
	row := func() []float32 { return p.rows[p.right*vocab:][:vocab] }
	if p.right < len(p.guesses) && p.guesses[p.right] == history[len(history)-1] {
		p.right++
		return row(), nil
	}
	switch {
	case len(p.guesses) == 0:
	case p.right == len(p.guesses):
		p.reach = min(p.Most, p.reach+2)
	default:
		p.reach = max(p.right+1, p.reach/2)
	}
	first := min(p.sequence.length, len(history)-1)
	p.fed = append(p.fed[:0], history[first:]...)
	known := len(p.fed)
	if p.Most > 0 {
		p.fed = p.guess(p.fed, history)
	}
	p.guesses, p.right = p.fed[known:], 0
	if err := p.sequence.rewrite(first, p.fed, len(p.guesses), p.rows[:(1+len(p.guesses))*vocab]); err != nil {
		return nil, err
	}
	if first == 0 {
		sc.mu.Lock()
		p.Reused = p.sequence.entry.Reused
		sc.mu.Unlock()
	}
	return row(), nil
}

// guess appends what may follow history.
func (p *Predictor) guess(to, history []int32) []int32 {
	sc := p.sequence.scheduler
	sc.mu.Lock()
	// A step that is full of other sequences has no time to spare.
	n := min(p.reach, (MostGuesses+1)/max(1, sc.table.Active())-1, sc.context-len(history))
	sc.mu.Unlock()
	switch {
	case n <= 0:
		return to
	case p.drafting == nil:
		return append(to, lookUp(history, n)...)
	case int(slices.Max(history)) >= len(p.draftRows):
		return to
	}
	first := min(batch.CommonPrefix(p.drafted, history), len(history)-1)
	p.drafted = append(p.drafted[:first], history[first:]...)
	// A draft that has failed only stops guessing.
	for guessed := range n {
		if p.drafting.rewrite(first, p.drafted[first:], guessed, p.draftRows) != nil {
			p.drafting.End()
			p.drafting = nil
			break
		}
		usable := p.draftRows[:min(len(p.draftRows), p.Tokens)]
		best := int32(max(0, slices.Index(usable, slices.Max(usable))))
		first, p.drafted, to = len(p.drafted), append(p.drafted, best), append(to, best)
	}
	p.drafted = p.drafted[:first]
	return to
}

// lookUp returns up to n tokens that followed the end of a text when it last occurred.
func lookUp(text []int32, n int) []int32 {
	longest, at := shortestMatch-1, len(text)
	for end := len(text) - 1; end > 0 && longest < longestMatch; end-- {
		same := 0
		for same < min(end, longestMatch) && text[end-1-same] == text[len(text)-1-same] {
			same++
		}
		if same > longest {
			longest, at = same, end
		}
	}
	return text[at:min(at+n, len(text))]
}
