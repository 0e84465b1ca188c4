package llamacpp

import (
	"math"
	"strings"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

var usualSampling = engine.Request{Temperature: 0.8, TopK: 40, TopP: 0.95, MinP: 0.05}

func readInfill(x *dialect.Exchange) (*dialect.Job, error) {
	r := dialect.ReadSampling(x.Fields, x.Model, usualSampling)
	r.MaxTokens = dialect.ReadLimit(x.Fields, math.MaxInt32, 0, "max_tokens", "n_predict")
	x.Require("input_prefix", "input_suffix")
	gap := &engine.Gap{Before: x.Text("input_prefix") + x.Text("prompt"), After: x.Text("input_suffix")}
	for _, file := range x.Objects("input_extra") {
		file.Require("text")
		gap.Files = append(gap.Files, engine.File{Name: file.Text("filename"), Text: file.Text("text")})
	}
	x.Unsupported("json_schema", "use /v1/completions")
	x.Ignore("cache_prompt")
	if err := x.Finish(); err != nil {
		return nil, err
	}
	prompt, err := x.Model.Tokenizer.EncodeGap(gap, x.Model.Context)
	if err != nil {
		return nil, dialect.GapError(err, "input_prefix", "input_suffix")
	}
	j := newJob(x)
	// Editors ask for no tokens to have a prompt cached.
	j.PromptOnly, j.Caches = r.MaxTokens == 0, r.MaxTokens == 0
	return j, x.Add(j, r, prompt, "input_prefix")
}

func newJob(x *dialect.Exchange) *dialect.Job {
	var unsent strings.Builder
	var last engine.Token
	token := func(_ int, t engine.Token) {
		last = t
		if !x.Out.On {
			unsent.WriteString(t.Text)
		} else if t.Text != "" {
			x.Out.Send(object{"content": t.Text, "stop": false})
		}
	}
	end := func() object {
		answer := object{
			"content": unsent.String(), "stop": true, "stop_type": stopType(last), "stopping_word": last.Stop, "model": x.Model.Name,
			"tokens_evaluated": x.Used.Prompt, "tokens_cached": x.Used.Reused, "tokens_predicted": x.Used.Generated, "truncated": false,
		}
		x.Out.Send(answer)
		return answer
	}
	return &dialect.Job{Token: token, End: end}
}

func stopType(last engine.Token) string {
	switch {
	case dialect.CutShort(last.Finish):
		return "limit"
	case last.Stop != "":
		return "word"
	}
	return "eos"
}
