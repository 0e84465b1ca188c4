package schedule

import (
	"context"
	"slices"

	"github.com/goclust/goclust/engine/internal/cluster/stage"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
	"github.com/goclust/goclust/engine/internal/schedule/pace"
)

// A Draft guesses with a small model that has the same vocabulary. Reading a long prompt
// may cost it more than its guesses save, so it sees only a text's first token and its end
// until it is told to read all.
type Draft struct {
	Model  *Scheduler
	Tokens int // in the tokenizer
}

// Begin implements [Source].
func (d Draft) Begin(target *Sequence, salt string) Guesser {
	return &drafter{Draft: d, ctx: target.ctx, salt: salt, cached: -1}
}

// RunsAhead implements [Source].
func (Draft) RunsAhead() bool { return true }

type drafter struct {
	Draft
	ctx     context.Context
	salt    string
	failed  bool
	readAll bool // in the next guess

	sequence *Sequence // or nil
	fed      []int32   // the text so far, with what it has skipped
	skipped  int       // tokens after the first
	cached   int       // how much of the text its model has kept from other sequences, or -1 until asked
	tokens   []int32
}

// resumes returns from where its sequence could go on with a text, if from anywhere.
func (d *drafter) resumes(text []int32) (first int, ok bool) {
	first = min(batch.CommonPrefix(d.fed, text), len(text)-1)
	return first, d.sequence != nil && first > d.skipped && len(text)-d.skipped <= d.Model.Context()
}

func (d *drafter) Behind(text []int32) int {
	if d.failed {
		return 0
	}
	if first, ok := d.resumes(text); ok {
		return min(len(text)-first, pace.Skimmed)
	}
	return min(d.Unread(text), len(text), pace.Skimmed)
}

func (d *drafter) Unread(text []int32) int {
	first, ok := d.resumes(text)
	switch {
	case len(text) > d.Model.Context():
		return pace.Skimmed // which is all that it can do
	case ok && d.skipped == 0:
		return len(text) - first
	case d.cached < 0:
		d.cached = d.Model.reusable(text, d.salt)
	}
	return max(1, len(text)-d.cached)
}

func (d *drafter) ReadAll() { d.readAll = true }

func (d *drafter) Guess(text []int32, sure int) (Guess, bool) {
	whole := len(text) <= d.Model.Context() && (d.readAll || d.Unread(text) <= d.Behind(text))
	first, ok := d.resumes(text)
	if !ok || whole && d.skipped > 0 || !whole && len(text)-first > pace.Skimmed {
		first = 0
		d.begin(text, whole)
	}
	d.readAll, d.fed = false, append(d.fed[:first], text[first:]...)
	r := batch.Request{Outputs: 1, Tentative: len(text) - sure}
	if first == 0 {
		d.tokens = append(append(d.tokens[:0], text[0]), text[1+d.skipped:]...)
	} else {
		r.First, d.tokens = first-d.skipped, append(d.tokens[:0], text[first:]...)
	}
	for i, id := range d.tokens {
		d.tokens[i] = max(0, id) // a draft sees no images
	}
	r.Tokens = d.tokens
	// A draft that has failed only stops guessing.
	d.failed = int(slices.Max(r.Tokens)) >= d.Model.vocab || d.sequence.rewrite(r, nil) != nil
	if d.failed {
		d.End()
		return Guess{}, false
	}
	guess := d.sequence.likeliest
	return guess, guess.Confidence > 0 && int(guess.Token) < d.Tokens
}

// begin starts a new sequence, which may find the beginning of a whole text cached.
func (d *drafter) begin(text []int32, whole bool) {
	d.End()
	d.sequence, d.skipped, d.cached = d.Model.Begin(d.ctx), 0, -1
	d.sequence.Keep = stage.Candidates
	if whole {
		d.sequence.share(d.salt)
	} else {
		d.skipped = max(0, len(text)-pace.Skimmed)
	}
}

func (d *drafter) End() {
	if d.sequence != nil {
		d.sequence.End()
		d.sequence = nil
	}
}
