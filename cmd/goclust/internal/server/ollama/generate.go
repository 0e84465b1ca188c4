package ollama

import (
	"slices"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

func readGenerate(x *dialect.Exchange) (*dialect.Job, error) {
	r, a := readOptions(x), newAnswer(x, generateMembers)
	text, suffix, system, raw := x.Text("prompt"), x.Text("suffix"), x.Text("system"), x.Flag("raw", false)
	earlier, _ := dialect.Read[[]int32](x.Fields, "context", "an array of tokens")
	x.CheckTokens("context", earlier)
	if raw && (system != "" || len(earlier) > 0) {
		x.Invalid("raw", "this cannot be combined with system or context")
	}
	messages := []engine.Message{{Role: "user", Content: text}}
	readImages(x.Fields, &messages[0])
	shows := messages[0].Images != nil
	if shows && (raw || suffix != "") {
		x.Invalid("images", "these cannot be combined with raw or suffix")
	}
	if system != "" {
		messages = slices.Insert(messages, 0, engine.Message{Role: "system", Content: system})
	}
	chat, j := newChat(x.Fields, messages), a.job()
	var err error
	switch {
	case text == "" && suffix == "" && !shows:
		return onlyLoad(x, a)
	case raw || suffix != "" || x.Model.Template == nil && system == "" && !shows:
		err = continueText(x, j, r, chat.Schema, text, suffix)
	default:
		err = x.Converse(j, r, chat, "prompt")
	}
	if err != nil || raw {
		return j, err
	}
	prompt := &j.Requests[0].Tokens
	if len(earlier) > 0 {
		start := x.Model.Tokenizer.Encode("", nil)
		*prompt = slices.Concat(earlier, (*prompt)[len(start):])
	}
	if len(*prompt) > x.Model.Context {
		return nil, dialect.BadField(dialect.ContextExceeded, "context", "with the prompt it has %d tokens, but the model's holds %d; shorten it", len(*prompt), x.Model.Context)
	}
	x.Used.Prompt, a.context = len(*prompt), slices.Clone(*prompt)
	return j, nil
}

func continueText(x *dialect.Exchange, j *dialect.Job, r engine.Request, schema []byte, text, suffix string) error {
	if r.IgnoreEnd && schema != nil {
		x.Invalid("format", "this cannot be combined with ignore_eos")
	}
	if err := x.FinishText(&r, schema); err != nil {
		return err
	}
	prompt, err := x.Encode(text, suffix, "prompt")
	if err != nil {
		return err
	}
	return x.Add(j, r, prompt, "prompt")
}
