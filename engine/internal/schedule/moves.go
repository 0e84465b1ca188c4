package schedule

import (
	"time"

	"github.com/goclust/goclust/engine/internal/schedule/batch"
	"github.com/goclust/goclust/engine/internal/schedule/pace"
)

// begin asks for the logits after the prompt. Its step has no guesses, which would delay the first token.
func (p *Predictor) begin(prompt []int32) error {
	sc, s := p.scheduler, p.sequence
	p.text, p.sure, p.prompt = append(p.text, prompt...), len(prompt), len(prompt)
	batch.Mark(p.text, s.entry.Images)
	_, skims := p.guesser.(skimmer)
	sc.mu.Lock()
	decoding, prompts := sc.table.Load()
	s.streams = skims && sc.learnt.Steps.Later > 0 && decoding == 0 && !prompts && p.pacer.ReadsPrompt()
	p.pacer.Next(0, pace.Load{Clients: 1, Groups: 1}, pace.Offer{})
	p.take(p.sure - 1)
	sc.mu.Unlock()
	return s.ask(batch.Request{Tokens: p.text, Outputs: 1}, p.rows)
}

// readPrompt has the draft read a little more of it, while the later stages are at work.
func (p *Predictor) readPrompt(draft skimmer) error {
	const atOnce = 16 // tokens, for which the first one may have to wait
	unread := draft.Unread(p.text)
	if p.declined || unread == 1 {
		return p.sequence.await()
	}
	tokens, start := min(unread, atOnce), time.Now()
	part := p.text[:p.sure-unread+tokens]
	draft.ReadAll()
	_, ok := p.guesser.Guess(part, len(part))
	took := time.Since(start).Seconds()
	p.declined = !ok || draft.Unread(p.text) >= unread
	if p.declined {
		return nil
	}
	p.scheduler.mu.Lock()
	defer p.scheduler.mu.Unlock()
	p.pacer.Timed(tokens, took)
	return nil
}

// act makes the pacer's next move.
func (p *Predictor) act() error {
	sc, s := p.scheduler, p.sequence
	var offer pace.Offer
	var match Guess
	if p.Most > 0 {
		offer, match = p.offer()
	}

	sc.mu.Lock()
	load, fed := pace.Load{Clients: 1, Groups: 1}, p.pacer.Fed()
	if p.Most > 0 {
		load = p.load()
	}
	_, sent := p.pacer.Guesses()
	move := p.pacer.Next(time.Since(p.began).Seconds(), load, offer)
	first, end := p.sure+sent, p.sure+sent+move.Guesses
	if !fed {
		first--
	}
	switch {
	case move.Kind == pace.Send:
		for position := first; position < end; position++ {
			p.take(position)
		}
		s.streams = load.Ahead && load.Most > 0 && !p.pacer.Rooted
	case move.Kind == pace.Guess && move.Source == pace.Lookup:
		p.pacer.Guessed(pace.Lookup, float64(match.Confidence))
		p.text = append(p.text, match.Token)
	case move.Kind == pace.Guess:
		sc.expectLater(s, move.Seconds)
	}
	sc.mu.Unlock()

	switch {
	case move.Kind == pace.Wait:
		return s.await()
	case move.Kind == pace.Send && fed:
		return s.askMore(p.text[first:end], end-p.sure, p.rows)
	case move.Kind == pace.Send:
		return s.ask(batch.Request{First: first, Tokens: p.text[first:end], Outputs: end - first, Tentative: end - p.sure}, p.rows)
	case move.Source == pace.Model:
		p.guess(move.ReadAll)
	}
	return nil
}

func (p *Predictor) offer() (offer pace.Offer, match Guess) {
	if found, ok := Lookup(p.text); ok {
		offer.Match, match = float64(found.Confidence), found
	}
	if p.guesser == nil || p.declined {
		return offer, match
	}
	offer.Behind = p.guesser.Behind(p.text)
	if s, ok := p.guesser.(skimmer); ok {
		offer.Unread = s.Unread(p.text)
	}
	return offer, match
}

// load is called with the mutex held.
func (p *Predictor) load() pace.Load {
	sc := p.scheduler
	decoding, prompts := sc.table.Load()
	load := pace.Load{Clients: max(1, decoding), Groups: sc.table.Groups}
	// A step has only so many rows of logits, and one with a prompt has no time to spare.
	if !prompts || p.Always {
		load.Most = max(0, min(p.Most, (MostGuesses+1)/load.Clients-1, sc.context-p.sure, p.mayBorrow()))
	}
	// Other clients fill a pipeline better than guesses do.
	load.Ahead = sc.learnt.Steps.Later > 0 && (load.Clients == 1 || p.Always)
	return load
}

// guess has the guesser add one.
func (p *Predictor) guess(readAll bool) {
	tokens := p.guesser.Behind(p.text)
	if s, ok := p.guesser.(skimmer); ok && readAll {
		tokens = s.Unread(p.text)
		s.ReadAll()
	}
	start := time.Now()
	guess, ok := p.guesser.Guess(p.text, p.sure)
	took := time.Since(start).Seconds()

	p.scheduler.mu.Lock()
	defer p.scheduler.mu.Unlock()
	if !ok {
		p.declined = true
		p.pacer.Timed(0, took)
		return
	}
	p.pacer.Timed(tokens, took)
	p.pacer.Guessed(pace.Model, float64(guess.Confidence))
	p.text = append(p.text, guess.Token)
}
