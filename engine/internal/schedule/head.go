package schedule

import (
	"slices"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
)

// A Head guesses with the model's own draft head. Each guess is a short step on the
// text's own sequence, which only the last stage computes.
type Head struct{}

// Begin implements [Source].
func (Head) Begin(target *Sequence, _ string) Guesser {
	return &headGuesser{target: target, answer: make(chan Guess, 1)}
}

// RunsAhead implements [Source]. A head starts from the model's newest hidden state.
func (Head) RunsAhead() bool { return false }

type headGuesser struct {
	target *Sequence
	asked  batch.Guess
	answer chan Guess // one of no confidence is none
}

func (h *headGuesser) Behind([]int32) int { return 1 }
func (h *headGuesser) End()               {}

func (h *headGuesser) Guess(text []int32, sure int) (Guess, bool) {
	s, sc := h.target, h.target.scheduler
	g := batch.Guess{Token: text[len(text)-1], First: sure - 1, Position: len(text) - 1, Vocab: h.asked.Vocab, Keep: stage.Candidates}
	shape := sc.model.Head()
	switch {
	case shape == nil || s.ctx.Err() != nil:
		return Guess{}, false
	case g.Position == g.First:
		stages := sc.model.Status().Plan.Stages
		g.Vocab = vocabFor(text, sc.vocab, len(stages[len(stages)-1]), shape.OutputCost)
	case g.First != h.asked.First || g.Position != h.asked.Position+1:
		return Guess{}, false
	}
	sc.update(s, func() {
		h.asked = g
		if sc.recovering || sc.refusal != nil {
			h.answer <- Guess{}
			return
		}
		sc.heads.waiting = append(sc.heads.waiting, h)
	})
	select {
	case guess := <-h.answer:
		return guess, guess.Confidence > 0
	case <-s.ctx.Done():
		return Guess{}, false
	}
}

const (
	vocabParts, leastParts = 32, 4
	usualAcceptance        = 0.7
	// The longer of these ends of a text shows rare tokens, and the shorter a change of language.
	recentTokens, latestTokens = 512, 24
)

// vocabFor returns how many of the first tokens are worth a guess's time. Most of that
// goes into the output matrix, and tokenizers give the commonest tokens the lowest ids.
// The recent text shows what a smaller part would miss. The ranks have a run of the
// matrix each, and all of it would take outputCost steps.
func vocabFor(text []int32, vocab, ranks int, outputCost float64) int {
	parts := 0
	for _, tokens := range [...]int{recentTokens, latestTokens} {
		parts = max(parts, partsFor(text[max(0, len(text)-tokens):], vocab, ranks, outputCost))
	}
	return (parts*vocab + vocabParts - 1) / vocabParts
}

func partsFor(recent []int32, vocab, ranks int, outputCost float64) int {
	var counts [vocabParts]int
	for _, id := range recent {
		counts[int(max(0, id))*vocabParts/vocab]++ // an image's are negative
	}
	best, bestGain, covered := vocabParts, usualAcceptance-outputCost, 0
	for i, count := range counts {
		covered += count
		gain := usualAcceptance*float64(covered)/float64(len(recent)) - outputCost*min(1, float64(ranks*(i+1))/vocabParts)
		if i+1 >= leastParts && gain > bestGain {
			best, bestGain = i+1, gain
		}
	}
	return best
}

// A headQueue is the guesses that have been asked for. The scheduler's mutex guards it.
type headQueue struct {
	waiting []*headGuesser
	issued  []*headGuesser // in the order of their ops
}

// drop answers them all with no guess.
func (q *headQueue) drop() {
	for _, h := range slices.Concat(q.waiting, q.issued) {
		h.answer <- Guess{}
	}
	*q = headQueue{}
}

// formGuesses makes a step of those that wait, if it can. The mutex is held.
func (sc *Scheduler) formGuesses(step *batch.Step[*Sequence]) bool {
	q := &sc.heads
	if len(q.waiting) == 0 {
		return false
	}
	step.Empty()
	for _, h := range q.waiting {
		if len(step.Tokens) < backend.MaxBatch && sc.model.Head() != nil && sc.table.Guess(step, &h.target.entry, h.asked) {
			q.issued = append(q.issued, h)
		} else {
			h.answer <- Guess{}
		}
	}
	q.waiting = slices.Delete(q.waiting, 0, len(q.waiting))
	return len(step.Ops) > 0
}

// landGuess hands out the next row of a reply. The mutex is held.
func (sc *Scheduler) landGuess(f *flight) {
	if len(sc.heads.issued) == 0 { // they have been refused
		return
	}
	h := sc.heads.issued[0]
	sc.heads.issued = slices.Delete(sc.heads.issued, 0, 1)
	token, confidence := sc.model.Worker().NextGuess(&f.reply)
	if s := h.target; s.ctx.Err() == nil {
		sc.expect(s, leastGather)
	}
	h.answer <- Guess{token, confidence}
}
