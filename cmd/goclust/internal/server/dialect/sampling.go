package dialect

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/goclust/goclust/engine"
)

const (
	maxStops     = 64
	maxStopBytes = 1024
)

// Unfiltered is the usual sampling of OpenAI and Anthropic.
var Unfiltered = engine.Request{Temperature: 1}

// ReadSampling takes the fields of all APIs, which spell them alike. Those that are
// absent come from the model's recommendations, or else from usual.
func ReadSampling(f Fields, m *Model, usual engine.Request) engine.Request {
	r := usual
	m.Recommend(&r)
	single := func(value *float32, name string, least, most float64) {
		*value = float32(f.Number(name, float64(*value), least, most))
	}
	single(&r.Temperature, "temperature", 0, 2)
	single(&r.PresencePenalty, "presence_penalty", -2, 2)
	single(&r.FrequencyPenalty, "frequency_penalty", -2, 2)
	single(&r.MinP, "min_p", 0, 1)
	single(&r.RepeatPenalty, "repetition_penalty", 0, 100)
	single(&r.RepeatPenalty, "repeat_penalty", 0, 100)
	r.TopK = max(0, f.Integer("top_k", r.TopK, -1, math.MaxInt32))
	if f.Has("top_p") {
		single(&r.TopP, "top_p", 0, 1)
		if r.TopP == 0 { // the engine reads that as no filter, and the APIs as the narrowest
			r.TopK = 1
		}
	}
	r.Stop = ReadStops(f, "stop", r.Stop)
	r.LogitBias, r.Seed = readBias(f, m.Tokenizer.Size()), readSeed(f)
	r.IgnoreEnd = f.Flag("ignore_eos", false)
	refuseConstraints(f)
	return r
}

// refuseConstraints refuses the fields of other servers without which an answer would be wrong.
func refuseConstraints(f Fields) {
	for _, name := range []string{"grammar", "guided_grammar", "guided_regex", "guided_choice", "structured_outputs", "regex", "ebnf"} {
		f.Unsupported(name, "use response_format", `""`, "{}")
	}
	for _, name := range []string{"allowed_token_ids", "bad_words"} {
		f.Unsupported(name, "use logit_bias", "[]")
	}
	f.Unsupported("stop_token_ids", "use stop", "[]")
	f.Unsupported("min_tokens", "use ignore_eos with max_tokens", "0")
	f.Unsupported("truncate_prompt_tokens", "shorten the prompt")
	f.Unsupported("lora", "merge the adapter into the model", "[]")
}

// ReadLimit takes the most tokens of an answer, under any of its names, of which the last counts.
func ReadLimit(f Fields, byDefault, least int, names ...string) int {
	for _, name := range names {
		if value := string(f.unread[name]); value == "-1" || value == "-2" { // llama.cpp's and Ollama's words for no limit
			f.Ignore(name)
			byDefault = math.MaxInt32
		}
		byDefault = f.Integer(name, byDefault, least, math.MaxInt32)
	}
	return byDefault
}

// ReadStops takes the strings that end an answer.
func ReadStops(f Fields, name string, byDefault []string) []string {
	if f.Peek(name) == '"' {
		f.unread[name] = slices.Concat([]byte("["), f.unread[name], []byte("]"))
	}
	stops, given := Read[[]string](f, name, "a string or an array of them")
	if !given {
		return byDefault
	}
	if len(stops) > maxStops || slices.ContainsFunc(stops, func(s string) bool { return len(s) > maxStopBytes }) {
		f.Invalid(name, "give at most %d, of at most %d bytes each", maxStops, maxStopBytes)
	}
	return stops
}

func readBias(f Fields, vocabulary int) map[int32]float32 {
	bias, _ := Read[map[int32]float32](f, "logit_bias", "an object of token ids and numbers")
	for id, amount := range bias {
		if id < 0 || int(id) >= vocabulary || amount < -100 || amount > 100 {
			f.Invalid("logit_bias", "token %d has %v; ids are from 0 to %d, and biases from -100 to 100", id, amount, vocabulary-1)
		}
	}
	return bias
}

// readSeed returns the engine's seed, for which 0 means a random one.
func readSeed(f Fields) uint64 {
	text, ok := Read[json.Number](f, "seed", "an integer")
	if !ok {
		return 0
	}
	seed, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		f.Invalid("seed", "%.40s is not an integer of 64 bits", text)
	}
	switch seed {
	case -1: // as llama.cpp and Ollama have it
		return 0
	case 0:
		return 1 << 62
	}
	return uint64(seed)
}

// CheckTokens fails on a field that holds what is no token of the model.
func (x *Exchange) CheckTokens(name string, tokens []int32) {
	size := x.Model.Tokenizer.Size()
	if slices.ContainsFunc(tokens, func(id int32) bool { return id < 0 || int(id) >= size }) {
		x.Invalid(name, "each token must be from 0 to %d", size-1)
	}
}
