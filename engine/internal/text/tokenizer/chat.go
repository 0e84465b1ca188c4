package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goclust/goclust/engine/internal/format/gguf"
	"github.com/goclust/goclust/engine/internal/format/modelfile"
)

// Chat is what a model's files say about conversations.
type Chat struct {
	Template     string // Jinja, or the name of a format; empty if there is none
	ToolTemplate string // for conversations with tools, if that is another
	BOS, EOS     string // as a template spells them
	Err          error  // why the templates could not be read, which matters only to a chat
}

// Chat returns the model's chat templates.
func (t *Tokenizer) Chat() Chat { return t.chat }

func (l tokenList) spelling(id int32) string {
	if !l.has(int64(id)) {
		return ""
	}
	return strings.Clone(l.spellings[id])
}

func chatFromGGUF(f *gguf.File, list tokenList, bos, eos string) Chat {
	const key = "tokenizer.chat_template"
	template, err := gguf.Optional(f.String, key, "")
	forTools, errTools := gguf.Optional(f.String, key+".tool_use", "")
	switch arch := architecture(f); {
	case template == "" && f.IsOllamaGemma3():
		template = "gemma" // Ollama keeps its templates outside the file
	case template == "" && arch == "mistral3", template == "mistral-v7-tekken": // llama.cpp's name for later ones too
		template = list.mistralChat(f.Has("mistral3.attention.temperature_scale") || f.Has("mistral3.rope.scaling_beta"))
	case template == "":
		template = list.impliedChat(arch == "deepseek4")
	}
	return Chat{strings.Clone(template), strings.Clone(forTools), bos, eos, cmp.Or(err, errTools)}
}

// impliedChat names the template of a family whose makers publish code in its place.
func (l tokenList) impliedChat(deepSeekV4 bool) string {
	switch hasDSML := slices.Contains(l.spellings, "｜DSML｜"); {
	case hasDSML && deepSeekV4:
		return "deepseek-v4"
	case hasDSML:
		return "deepseek-v3.2"
	case slices.Contains(l.spellings, "<|return|>") && slices.Contains(l.spellings, "<|channel|>"):
		return "gpt-oss"
	}
	return ""
}

func (l tokenList) mistralChat(ministral3 bool) string {
	switch {
	case ministral3 || slices.Contains(l.spellings, "[THINK]"):
		return "mistral-v13"
	case slices.Contains(l.spellings, "[ARGS]"):
		return "mistral-v11"
	}
	return "mistral-v7-tekken"
}

func (f *folder) impliedChat(list tokenList) string {
	if f.ranked != nil {
		return f.ranked.chat
	}
	return list.impliedChat(f.model.Type == "deepseek_v4")
}

// chat prefers templates in files of their own to tokenizer_config.json, as transformers does.
func (f *folder) chat(dir string) Chat {
	c := Chat{BOS: f.config.BOS.Content, EOS: f.config.EOS.Content}
	if text, err := modelfile.ReadText(filepath.Join(dir, templateName), maxConfigFile); !errors.Is(err, fs.ErrNotExist) {
		forTools, errTools := modelfile.ReadText(filepath.Join(dir, toolsName), maxConfigFile)
		if errors.Is(errTools, fs.ErrNotExist) {
			errTools = nil
		}
		c.Template, c.ToolTemplate, c.Err = string(text), string(forTools), cmp.Or(err, errTools)
		return c
	}
	if f.config.Chat == nil || json.Unmarshal(f.config.Chat, &c.Template) == nil {
		return c
	}
	var several []struct{ Name, Template string }
	if json.Unmarshal(f.config.Chat, &several) != nil {
		c.Err = damaged("chat_template in tokenizer_config.json is neither a string nor a list of named ones")
	}
	for _, one := range several {
		switch one.Name {
		case "default":
			c.Template = one.Template
		case "tool_use":
			c.ToolTemplate = one.Template
		}
	}
	return c
}

// A Rendering is the output of a chat template.
type Rendering interface {
	String() string
	// Untrusted reports whether any of these bytes came from outside the template.
	Untrusted(start, end int) bool
}

// EncodeRendering returns the ids of a prompt, with exactly one BOS if the model
// wants one. Only the template's own text can spell a control token, or an
// added token for which reserved is true.
func (t *Tokenizer) EncodeRendering(r Rendering, reserved func(spelling string) bool) []int32 {
	text := r.String()
	return t.encode(text, true, func(token *addedToken, rest string) bool {
		start := len(text) - len(rest)
		return !r.Untrusted(start, start+len(token.spelling)) || !token.control && !reserved(token.spelling)
	})
}
