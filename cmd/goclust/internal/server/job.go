package server

import "github.com/goclust/goclust/engine"

// A job is what one request asks of the model.
type job struct {
	requests            []engine.Request // one for each choice
	choices             int              // for each prompt
	promptOnly          bool             // it wants no tokens
	stream, streamUsage bool
	shape               shape

	promptTokens, reusedTokens, generatedTokens int
}

// A shape writes choices in the form of one endpoint.
type shape interface {
	names() (idPrefix, whole, chunk string)
	whole(index int, tokens []engine.Token) object
	chunks(index int, t engine.Token) []object
}

func (j *job) usage() object {
	return object{
		"prompt_tokens": j.promptTokens, "completion_tokens": j.generatedTokens, "total_tokens": j.promptTokens + j.generatedTokens,
		"prompt_tokens_details": object{"cached_tokens": j.reusedTokens},
	}
}

// add gives a job the choices for one prompt.
func (j *job) add(s sampling, tokens []int32, param string) error {
	if len(tokens) == 0 {
		return badField("invalid_value", param, "the prompt is empty, and this model has no start token; give it some text")
	}
	j.stream, j.streamUsage, j.choices, j.promptTokens = s.stream, s.usage, s.choices, j.promptTokens+len(tokens)
	s.Tokens = tokens
	for range s.choices {
		j.requests = append(j.requests, s.Request)
		if s.Seed != 0 {
			s.Seed += 0x9e3779b97f4a7c15 // far from the seeds that clients pick
		}
	}
	return nil
}
