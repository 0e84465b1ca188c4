package schedule

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/schedule/pace"
)

// A step over a few tokens takes little longer than over one, and no more rounds
// on the network. So a predictor feeds guesses after the newest token. If the
// sampler then draws the token that was guessed, its logits are there already.
// The sampler sees just what it would without guesses, so the text is the same.

// MostGuesses of a text are unchecked at once.
const MostGuesses = pace.MostGuesses

// Speculation is how a Predictor guesses.
type Speculation struct {
	Most   int    // guesses that are unchecked at once, or 0 for none
	Source Source // beside [Lookup], or nil
	// Always has it guess all that it may, whatever the cost. That is for tests.
	Always bool

	Sampled bool // the text's tokens are drawn at random
	Limit   int  // on its new tokens, or 0
}

// A Predictor gives the logits after a text that grows by a token at a time. It does what
// its pacer says.
type Predictor struct {
	Speculation
	// Reused is how many of the first tokens were cached already.
	Reused int

	scheduler *Scheduler
	sequence  *Sequence
	guesser   Guesser // or nil
	declined  bool    // it has had no guess since the newest token
	began     time.Time
	see       func(image int) ([]float32, error) // or nil

	text   []int32 // the sure tokens, and then the guesses
	sure   int
	prompt int // of those

	// The scheduler's mutex guards these.
	pacer  *pace.Pacer
	rows   rowRing
	held   int       // rows
	ownRow []float32 // while it holds none
}

// NewPredictor returns one that shares caches with those of the same salt. Only the
// keep largest logits matter, or all for 0.
func (sc *Scheduler) NewPredictor(ctx context.Context, keep int, salt string, how Speculation) *Predictor {
	p := &Predictor{Speculation: how, scheduler: sc, sequence: sc.Begin(ctx), began: time.Now(), rows: make(rowRing, 1+MostGuesses)}
	p.sequence.Keep, p.sequence.guesses = keep, true
	p.sequence.share(salt)
	settings := pace.Settings{Sampled: how.Sampled, Limit: how.Limit, Always: how.Always}
	if how.Source != nil && how.Most > 0 {
		p.guesser, settings.Rooted = how.Source.Begin(p.sequence, salt), !how.Source.RunsAhead()
	}
	p.pacer = sc.learnt.NewPacer(settings)
	return p
}

// End frees its sequences.
func (p *Predictor) End() {
	if p.guesser != nil {
		p.guesser.End()
	}
	p.scheduler.update(nil, func() {
		p.pacer.End()
		p.forget()
	})
	p.sequence.End()
}

// Free drops the logits, and with them the guesses that are left.
func (p *Predictor) Free() {
	p.scheduler.update(nil, func() {
		p.forget()
		p.ownRow = nil
	})
}

// forget drops the guesses and all that is asked for, with the mutex held.
func (p *Predictor) forget() {
	p.pacer.Forget()
	p.sequence.withdraw()
	p.text = p.text[:p.sure]
	for i := range p.rows {
		p.giveBack(&p.rows[i])
	}
}

// After returns the logits after history, which the caller may overwrite until its next
// call. Each history but the first is one token longer than the last.
func (p *Predictor) After(history []int32) ([]float32, error) {
	if p.sure > 0 {
		p.takeIn(history)
	} else if err := p.begin(history); err != nil {
		return nil, err
	}
	for {
		if err := p.supply(); err != nil {
			return nil, err
		}
		row, mayAct, err := p.look()
		switch {
		case row != nil:
			return row, nil
		case err != nil:
		case mayAct && p.sure == p.prompt:
			err = p.readPrompt(p.guesser.(skimmer))
		case mayAct:
			err = p.act()
		default:
			err = p.sequence.await()
		}
		if err != nil {
			return nil, err
		}
	}
}

// takeIn holds the newest token against the guesses.
func (p *Predictor) takeIn(history []int32) {
	sc, newest := p.scheduler, history[p.sure]
	var match Guess
	var matches bool
	if p.Most > 0 {
		match, matches = Lookup(history[:p.sure])
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if matches {
		p.pacer.LookedUp(float64(match.Confidence), match.Token == newest)
	}
	p.pacer.Drew(len(p.text) > p.sure && p.text[p.sure] == newest)
	p.giveBack(p.rows.at(p.sure - 1))
	if guesses, _ := p.pacer.Guesses(); guesses == 0 && !p.pacer.Fed() {
		p.forget()
		p.text = append(p.text, newest)
	}
	p.sure, p.declined = p.sure+1, false
}

// look returns the logits after the newest token if they are there, and else whether
// there may be something to do for them or after them.
func (p *Predictor) look() (row []float32, mayAct bool, err error) {
	sc, s := p.scheduler, p.sequence
	sc.mu.Lock()
	defer sc.mu.Unlock()
	switch {
	case s.crowded:
		s.crowded = false
		p.forget()
		return nil, true, nil
	case !p.pacer.Fed():
		return nil, true, nil
	case s.entry.Has(p.sure - 1):
		p.Reused = s.entry.Reused
		return *p.rows.at(p.sure - 1), false, nil
	}
	// Guessing beside rank 0's own part of a step would only slow both.
	return nil, s.streams && !s.leaving, s.failure
}
