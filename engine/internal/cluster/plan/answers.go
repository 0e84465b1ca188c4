package plan

import "github.com/goclust/goclust/engine/internal/backend"

const (
	// usualAnswers have room at once, unless a request names a number.
	usualAnswers = 16
	// MaxAnswers is the most that run at once: a step has a token of each.
	MaxAnswers = backend.MaxBatch
	// guessedRows bounds the guessed tokens in a step, of all answers together.
	guessedRows = 16
	// samplingBytes is the most that drawing a token takes for each logit: a copy
	// for logprobs, and two lists of candidates where there is no top-k.
	samplingBytes = 4 + 2*12
	// answerShare of the spare memory goes to more answers.
	answerShare = 0.1
)

// StepRows returns the rows of logits that a step has room for.
func StepRows(answers int) int { return min(backend.MaxBatch, answers+guessedRows) }

// logitBytes returns the memory of a rank's logits for so many answers at once.
func (p *planner) logitBytes(s *Share, answers int) float64 {
	// A rank computes and packs its part of a step's.
	bytes := 2 * 4 * StepRows(answers) * s.Vocab.Len()
	if s.Embeds {
		// Rank 0 receives them all, and each answer keeps its own.
		bytes += (4*StepRows(answers) + answers*(4*(1+p.ExtraRows)+samplingBytes)) * p.Shape.Vocab
	}
	return float64(bytes)
}

func (p *planner) mostAnswers(shares []Share) int {
	more := make([]float64, len(shares))
	for i, s := range shares {
		more[i] = answerShare * (s.FreeBytes - p.need(s))
	}
	return p.answersWithin(shares, more)
}

// answersWithin gives some bytes on each rank to more answers, unless the request
// has named their number.
func (p *planner) answersWithin(shares []Share, more []float64) int {
	most := p.answers
	if p.Answers == 0 {
		most = MaxAnswers
	}
	for i := range shares {
		s := &shares[i]
		room := p.logitBytes(s, p.answers) + more[i]
		for most > p.answers && p.logitBytes(s, most) > room {
			most--
		}
	}
	return most
}
