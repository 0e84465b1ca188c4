package server

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/goclust/goclust/engine"
)

const (
	maxChoices   = 128
	maxStops     = 16
	maxStopBytes = 1024
)

// sampling holds the fields that both kinds of completion have.
type sampling struct {
	engine.Request
	choices       int
	stream, usage bool
}

func readSampling(f fields, m *loaded) sampling {
	f.text("model") // there is only one, and the answer names it
	single := func(name string, byDefault, least, most float64) float32 {
		return float32(f.number(name, byDefault, least, most))
	}
	s := sampling{choices: f.integer("n", 1, 1, maxChoices), stream: f.flag("stream", false)}
	s.Temperature, s.TopP = single("temperature", 1, 0, 2), single("top_p", 1, 0, 1)
	s.PresencePenalty, s.FrequencyPenalty = single("presence_penalty", 0, -2, 2), single("frequency_penalty", 0, -2, 2)
	s.Stop, s.LogitBias, s.Seed = readStops(f), readBias(f, m.Tokenizer().Size()), readSeed(f)

	// These are not OpenAI's, but llama.cpp's and vLLM's.
	s.TopK, s.MinP = max(0, f.integer("top_k", 0, -1, math.MaxInt32)), single("min_p", 0, 0, 1)
	s.RepeatPenalty = single("repeat_penalty", f.number("repetition_penalty", 1, 0, 100), 0, 100)
	s.IgnoreEnd = f.flag("ignore_eos", false)

	if s.TopP == 0 { // the engine reads that as no filter, and the API as the narrowest
		s.TopK = 1
	}
	options := f.object("stream_options")
	s.usage = options.flag("include_usage", false)
	options.passOverUnread()
	refuseConstraints(f)
	return s
}

// refuseConstraints refuses the fields of other servers without which an answer would be wrong.
func refuseConstraints(f fields) {
	for _, name := range []string{"grammar", "guided_grammar", "guided_regex", "guided_choice", "structured_outputs", "regex", "ebnf"} {
		f.unsupported(name, "use response_format", `""`, "{}")
	}
	for _, name := range []string{"allowed_token_ids", "bad_words"} {
		f.unsupported(name, "use logit_bias", "[]")
	}
	f.unsupported("stop_token_ids", "use stop", "[]")
	f.unsupported("min_tokens", "use ignore_eos with max_tokens", "0")
	f.unsupported("truncate_prompt_tokens", "shorten the prompt")
	f.unsupported("lora", "merge the adapter into the model", "[]")
}

// readLimit takes the most tokens of an answer, under any of its names, of which the last counts.
func readLimit(f fields, byDefault, least int, names ...string) int {
	for _, name := range names {
		if string(f.unread[name]) == "-1" { // llama.cpp's and Ollama's word for no limit
			f.ignore(name)
			byDefault = math.MaxInt32
		}
		byDefault = f.integer(name, byDefault, least, math.MaxInt32)
	}
	return byDefault
}

func readStops(f fields) []string {
	if f.peek("stop") == '"' {
		f.unread["stop"] = slices.Concat([]byte("["), f.unread["stop"], []byte("]"))
	}
	stops, _ := read[[]string](f, "stop", "a string or an array of them")
	if len(stops) > maxStops || slices.ContainsFunc(stops, func(s string) bool { return len(s) > maxStopBytes }) {
		f.invalid("stop", "give at most %d, of at most %d bytes each", maxStops, maxStopBytes)
	}
	return stops
}

func readBias(f fields, vocabulary int) map[int32]float32 {
	bias, _ := read[map[int32]float32](f, "logit_bias", "an object of token ids and numbers")
	for id, amount := range bias {
		if id < 0 || int(id) >= vocabulary || amount < -100 || amount > 100 {
			f.invalid("logit_bias", "token %d has %v; ids are from 0 to %d, and biases from -100 to 100", id, amount, vocabulary-1)
		}
	}
	return bias
}

// readSeed returns the engine's seed, for which 0 means a random one.
func readSeed(f fields) uint64 {
	text, ok := read[json.Number](f, "seed", "an integer")
	if !ok {
		return 0
	}
	seed, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		f.invalid("seed", "%.40s is not an integer of 64 bits", text)
	}
	if seed == 0 {
		return 1 << 62
	}
	return uint64(seed)
}
