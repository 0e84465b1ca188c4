package ollama

import (
	"slices"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

func readGenerate(x *dialect.Exchange) (*dialect.Job, error) {
	r, a := readOptions(x), newAnswer(x, generateMembers)
	text, suffix, system, raw := x.Text("prompt"), x.Text("suffix"), x.Text("system"), x.Flag("raw", false)
	earlier := dialect.ReadTokens[[]int32](x.Fields, "context", "an array of tokens")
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
	*prompt = following(x.Model.Tokenizer, earlier, *prompt)
	if len(*prompt) > x.Model.Context {
		return nil, dialect.BadField(dialect.ContextExceeded, "context", "with the prompt it has %d tokens, but the model's holds %d; shorten it", len(*prompt), x.Model.Context)
	}
	x.Used.Prompt, a.context = len(*prompt), slices.Clone(*prompt)
	if shows { // the context comes back without the images, so it leaves out their tokens
		chat.Messages[len(chat.Messages)-1].Images = nil
		words, err := x.Model.Template.Encode(chat)
		if err != nil {
			return nil, err
		}
		a.context = following(x.Model.Tokenizer, earlier, words)
	}
	return j, nil
}

// following puts a prompt, without its start token, after an earlier text, if there is one.
func following(vocab *engine.Tokenizer, earlier, prompt []int32) []int32 {
	if len(earlier) == 0 {
		return prompt
	}
	return slices.Concat(earlier, prompt[len(vocab.Encode("", nil)):])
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
