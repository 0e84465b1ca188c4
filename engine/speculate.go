package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A step over a few tokens takes little longer than over one, and no more rounds
// on the network. So a predictor feeds guesses after the newest token. If the
// sampler then draws the token that was guessed, its logits are there already.
// The sampler sees just what it would without guesses, so the text is the same.

const (
	mostGuesses  = 15
	draftGuesses = 6
	// A lookup matches from so many of the last tokens down to so few.
	longestMatch, shortestMatch = 4, 2
)

// A predictor gives the logits after a text that grows by a token at a time.
type predictor struct {
	*sequence
	model  *Model
	reused int

	rows    []float32 // after the newest token fed, and after each guess
	fed     []int32   // the last request
	guesses []int32   // its end
	right   int       // how many of them have been drawn
	most    int
	reach   int // how many to try next

	drafting  *sequence
	drafted   []int32 // the tokens of that sequence
	draftRows []float32
}

func (m *Model) newPredictor(ctx context.Context, prompt []int32, keep int, salt string) (*predictor, error) {
	s, err := m.begin(ctx, prompt)
	if err != nil {
		return nil, err
	}
	s.keep = keep
	s.share(salt)
	p := &predictor{sequence: s, model: m, most: m.opts.Speculate}
	if m.draft != nil {
		p.most = cmp.Or(p.most, draftGuesses)
		// Any token will do to begin with. A draft that has failed only stops guessing.
		if p.drafting, _ = m.draft.begin(ctx, []int32{0}); p.drafting != nil {
			p.drafting.keep = 1
			p.drafting.share(salt)
		}
	}
	p.reach = min(p.most, 3)
	return p, nil
}

func (p *predictor) end() {
	if p.drafting != nil {
		p.drafting.end()
	}
	p.sequence.end()
}

// free drops the logits, and with them the guesses that are left.
func (p *predictor) free() {
	p.rows, p.draftRows, p.guesses, p.right = nil, nil, nil, 0
}

func (p *predictor) allocate() {
	p.rows = make([]float32, (1+p.most)*p.model.file.Params.Vocab)
	if p.drafting != nil {
		p.draftRows = make([]float32, p.model.draft.file.Params.Vocab)
	}
}

// after returns the logits after history, which the caller may overwrite.
func (p *predictor) after(history []int32) ([]float32, error) {
	m, vocab := p.model, p.model.file.Params.Vocab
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
		p.reach = min(p.most, p.reach+2)
	default:
		p.reach = max(p.right+1, p.reach/2)
	}
	first := min(p.length, len(history)-1)
	p.fed = append(p.fed[:0], history[first:]...)
	known := len(p.fed)
	if p.most > 0 {
		p.fed = p.guess(p.fed, history)
	}
	p.guesses, p.right = p.fed[known:], 0
	if err := p.rewrite(first, p.fed, p.rows[:(1+len(p.guesses))*vocab]); err != nil {
		return nil, err
	}
	if first == 0 {
		m.mu.Lock()
		p.reused = p.entry.Reused
		m.mu.Unlock()
	}
	return row(), nil
}

// guess appends what may follow history.
func (p *predictor) guess(to, history []int32) []int32 {
	m := p.model
	m.mu.Lock()
	// A step that is full of other sequences has no time to spare.
	n := min(p.reach, (mostGuesses+1)/max(1, m.leader.table.Active())-1, m.info.Context-len(history))
	m.mu.Unlock()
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
	for range n {
		if p.drafting.rewrite(first, p.drafted[first:], p.draftRows) != nil {
			p.drafting.end()
			p.drafting = nil
			break
		}
		usable := p.draftRows[:min(len(p.draftRows), m.vocab.Size())]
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
